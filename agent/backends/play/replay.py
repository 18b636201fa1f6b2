"""Plays a recording again, for as long as the run goes as it went then."""

from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

from longdesk.agent.backends.adapter import AgentAdapter
from longdesk.agent.backends.play.recording import Turn, paths_shown, read_recording
from longdesk.agent.episode import Episode, EpisodeEnded
from longdesk.agent.journal import events
from longdesk.core.errors import ProviderError, UsageError
from longdesk.core.usage import Usage


class Replay(AgentAdapter):
    @cached_property
    def _episodes(self) -> list[list[Turn]]:
        if not self.choice.model:
            raise UsageError("Name the recording too, as in replay:recording.jsonl.")
        turns = read_recording(Path(self.choice.model).expanduser())
        return [list(group) for _, group in groupby(turns, lambda it: (it.episode, it.role))]

    def check(self) -> None:
        _ = self._episodes

    def run(self, episode: Episode[Any]) -> None:
        for turn in self._turns_for(episode):
            episode.sleep(turn.pause)
            episode.before_request()
            episode.replied(Usage(requests=1))
            results = episode.call([call.request for call in turn.calls])
            for call, result in zip(turn.calls, results, strict=True):
                if result.is_error and not call.failed:
                    raise _diverged(turn, f"{call.tool} failed: {result.text[:200]}")
            if episode.finished:
                seen = paths_shown(episode)
                if changed := [path for path in turn.saw if seen.get(path) != turn.saw[path]]:
                    episode.result = None
                    raise _diverged(turn, f"its verdict was on other contents of {changed[0]}")
                return
        raise EpisodeEnded("interrupted", "its recording ends without a closing call")

    def _turns_for(self, episode: Episode[Any]) -> list[Turn]:
        """The place in the recording comes from the journal, so that a resumed run finds it."""
        role = episode.role.name
        played = sum(
            (event.role, event.model) == (role, self.choice.spec) and event.episode < episode.number
            for event in episode.journal.of_type(events.EpisodeStarted)
        )
        recorded = [turns for turns in self._episodes if turns[0].role == role]
        if played >= len(recorded):
            raise ProviderError(f"The recording has no more episodes for the {role} role.")
        return recorded[played]


def _diverged(turn: Turn, how: str) -> ProviderError:
    return ProviderError(
        f"The run went another way than its recording in episode {turn.episode}: {how}"
    )
