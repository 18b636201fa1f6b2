"""What counts against a cost cap, whatever a backend knows of its tokens and their price."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from longdesk.agent.backends.adapter import ModelChoice
from longdesk.agent.backends.prices import CAUTIOUS, Price, assumption
from longdesk.agent.backends.tokens import call_text, estimate, estimate_setup
from longdesk.agent.episode import Episode
from longdesk.agent.journal import Journal, events
from longdesk.agent.settings import RunOptions
from longdesk.core.role import R
from longdesk.core.tool import ToolCall, ToolResult, content_of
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

    def _cost(self, usage: Usage) -> Cost:
        if usage.cost_usd is not None:
            return Cost(usage.cost_usd)
        if stated := self._options.price(self._spec):
            return Cost(stated.of(usage))
        return Cost(CAUTIOUS.of(usage), assumed_for=self._spec)


class MeteredEpisode(Episode[R]):
    """Completes what a backend reports: tokens that nobody counted, and a stated price."""

    def __init__(self, *arguments: Any, spec: str, price: Price | None, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._spec, self._price, self._told = spec, price, False
        self._history = estimate(self.brief)
        self._last_calls = 0
        """Their tokens. A reply is recorded before its calls are made, so they count one late."""

    def replied(self, usage: Usage, text: str = "") -> None:
        super().replied(usage if _is_free(self._spec) else self._completed(usage, text), text)

    def call(self, calls: Sequence[ToolCall]) -> list[ToolResult]:
        results = super().call(calls)
        self._last_calls += estimate([call_text(call) for call in calls])
        self._history += estimate(content_of(results))
        return results

    def _completed(self, usage: Usage, text: str) -> Usage:
        cost = usage.cost_usd if "cost_usd" in usage.model_fields_set else None
        written, self._last_calls = self._last_calls + estimate([text]), 0
        self._history += written
        if not usage.prompt_tokens:
            sent = estimate_setup(self) + self._history
            counts = {"input_tokens": sent, "output_tokens": usage.output_tokens or written}
            usage = usage.model_copy(update=counts)
        if self._price:
            cost = self._price.of(usage)
        elif cost is None and not self._told:
            self._tell_once(assumption(self._spec))
        return usage.model_copy(update={"cost_usd": cost})

    def _tell_once(self, text: str) -> None:
        notice, self._told = events.Notice(text=self.journal.cleaned(text)), True
        if all(entry.event != notice for entry in self.journal.entries(kinds=["notice"])):
            self.journal.append(notice)


def _is_free(spec: str) -> bool:
    return ModelChoice(spec).backend in FREE_BACKENDS
