"""What counts against a cost cap, whatever a backend knows of its tokens and their price."""

from dataclasses import dataclass
from typing import Any

from longdesk.agent.backends.adapter import ModelChoice
from longdesk.agent.backends.prices import CAUTIOUS, assumption
from longdesk.agent.backends.tokens import estimate_request
from longdesk.agent.episode import Episode
from longdesk.agent.journal import Journal, events
from longdesk.agent.settings import RunOptions
from longdesk.core.usage import Usage

FREE_BACKENDS = ("manual", "replay")


@dataclass(frozen=True)
class Cost:
    usd: float
    assumed_for: str = ""
    """The model, if its price is unknown."""


class Meter:
    """Adds up a run's replies. A price that is stated on resuming also holds for earlier ones."""

    def __init__(self, options: RunOptions) -> None:
        self.usd = 0.0
        self.assumed_for: list[str] = []
        self._options, self._spec, self._seen = options, "", 0
        self._told: set[str] = set()

    def catch_up(self, journal: Journal) -> None:
        for entry in journal.entries(self._seen, ["episode_started", "model_replied"]):
            self._seen = entry.seq
            self.hear(entry.event)

    def hear(self, event: events.Event) -> Cost | None:
        if isinstance(event, events.EpisodeStarted):
            self._spec = event.model
        if not isinstance(event, events.ModelReplied) or _is_free(self._spec):
            return None
        cost = self._cost(event.usage)
        self.usd += cost.usd
        if cost.assumed_for and cost.assumed_for not in self.assumed_for:
            self.assumed_for.append(cost.assumed_for)
        return cost

    def billed(self, spec: str, episode: Episode[Any], usage: Usage, text: str) -> Usage:
        """Completes what a backend reports: tokens that nobody counted, and a stated price."""
        if _is_free(spec):
            return usage
        cost = usage.cost_usd if "cost_usd" in usage.model_fields_set else None
        if not usage.prompt_tokens:
            # A reply is recorded before its calls are made, so they count one late.
            guess = estimate_request(episode, [text, *episode.last_calls])
            written = usage.output_tokens or guess.output_tokens
            counts = {"input_tokens": guess.input_tokens, "output_tokens": written}
            usage = usage.model_copy(update=counts)
        if price := self._options.price(spec):
            cost = price.of(usage)
        elif cost is None and spec not in self._told:
            self._told.add(spec)
            notice = events.Notice(text=episode.journal.cleaned(assumption(spec)))
            if notice not in episode.journal.of_type(events.Notice):
                episode.journal.append(notice)
        return usage.model_copy(update={"cost_usd": cost})

    def _cost(self, usage: Usage) -> Cost:
        if usage.cost_usd is not None:
            return Cost(usage.cost_usd)
        if stated := self._options.price(self._spec):
            return Cost(stated.of(usage))
        return Cost(CAUTIOUS.of(usage), assumed_for=self._spec)


def _is_free(spec: str) -> bool:
    return ModelChoice(spec).backend in FREE_BACKENDS
