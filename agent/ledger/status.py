"""Whose the run is, and what it has spent."""

from dataclasses import dataclass, field

from longdesk.agent.journal import events
from longdesk.core.role import RoleName
from longdesk.core.usage import Usage


@dataclass
class Status:
    ended: events.RunEnded | None = None
    queued: bool = False
    paused: bool = False
    question_is_shown: bool = False
    """The last that the user heard of the run was its question."""

    def apply(self, event: events.Event) -> None:
        match event:
            case events.Queued():
                self.queued, self.ended = True, None
            case events.Paused():
                self.paused = event.paused
            case events.RunStarted() | events.RunEnded():
                self.ended = event if isinstance(event, events.RunEnded) else None
                self.queued = self.paused = False
                self.question_is_shown = bool(self.ended and self.ended.status == "waiting")


@dataclass
class Spending:
    episodes: int = 0
    usage: dict[RoleName, Usage] = field(default_factory=dict)
    seconds: dict[RoleName, float] = field(default_factory=dict)

    @property
    def total(self) -> Usage:
        return sum(self.usage.values(), Usage())

    def apply(self, event: events.Event) -> None:
        match event:
            case events.EpisodeStarted():
                self.episodes = event.episode
            case events.ModelReplied():
                self.usage[event.role] = self.usage.get(event.role, Usage()) + event.usage
            case events.EpisodeFinished():
                self.seconds[event.role] = self.seconds.get(event.role, 0) + event.seconds
