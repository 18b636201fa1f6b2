"""Runs one episode of a role on its model, within the run's budget."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Generic

from longdesk.agent.backends.adapter import AgentAdapter, ModelChoice
from longdesk.agent.backends.prices import assumption
from longdesk.agent.backends.registry import load_adapter
from longdesk.agent.episode import Budget, Episode, EpisodeEnded
from longdesk.agent.journal import Journal, events
from longdesk.agent.ledger import Ledger
from longdesk.agent.loop.control import Control
from longdesk.agent.loop.metering import Meter, MeteredEpisode
from longdesk.agent.settings import RunOptions
from longdesk.core.errors import (
    BudgetExhausted,
    GuestFault,
    Interruption,
    LongdeskError,
    MachineError,
)
from longdesk.core.role import EXECUTORS, R, Role, RoleName
from longdesk.core.tool import Image, Toolbox
from longdesk.vm.computer import Computer

Adapters = dict[ModelChoice, AgentAdapter]


def load_adapters(options: RunOptions) -> Adapters:
    """Raises `UsageError` for a backend that cannot work."""
    adapters = {choice: load_adapter(choice) for choice in options.choices()}
    for adapter in adapters.values():
        adapter.check()
    return adapters


@dataclass(frozen=True)
class Outcome(Generic[R]):
    result: R | None
    ending: events.Ending
    detail: str = ""


class EpisodeRunner:
    def __init__(
        self,
        journal: Journal,
        ledger: Ledger,
        options: RunOptions,
        control: Control,
        adapters: Adapters,
    ) -> None:
        self._journal, self._ledger, self._options, self._control = (
            journal,
            ledger,
            options,
            control,
        )
        self._adapters, self._meter = adapters, Meter(options)

    def adapter(self, role: RoleName) -> AgentAdapter:
        audits = self._ledger.audits
        struggling = role in EXECUTORS and audits and not audits[-1].passed
        escalate = struggling and self._options.escalates
        return self._adapters[self._options.choice("escalation" if escalate else role)]

    def check_budget(self) -> None:
        meter, options = self._meter, self._options
        meter.catch_up(self._journal)
        if meter.usd >= options.max_cost:
            spent = "may have spent" if meter.assumed_for else "has spent"
            raise BudgetExhausted(
                f"The run {spent} ${meter.usd:.2f} of its ${options.max_cost:g}. "
                "Resume it with a higher --max-cost."
                + "".join(f" {assumption(spec)}" for spec in meter.assumed_for)
            )
        if (tokens := self._ledger.spending.total.tokens) >= options.max_tokens:
            raise BudgetExhausted(
                f"The run has used {tokens:,} of its {options.max_tokens:,} tokens. "
                "Resume it with a higher --max-tokens."
            )

    def play(
        self,
        role: Role[R],
        brief: str,
        toolbox: Toolbox,
        computer: Computer | None = None,
        vet: Callable[[R], None] = lambda result: None,
        seconds: float | None = None,
    ) -> Outcome[R]:
        """One episode, in a fresh context. Only what ends the whole run is raised."""
        adapter, number, began = (
            self.adapter(role.name),
            self._ledger.spending.episodes + 1,
            time.monotonic(),
        )
        outcome: Outcome[R] = Outcome(None, "interrupted", "the run was interrupted")
        try:
            episode = self._open(role, brief, toolbox, adapter, vet, seconds)
            outcome = _drive(adapter, episode, computer)
        finally:
            with cleaning_up(self._journal):
                toolbox.close(finished=outcome.result is not None)
            if self._ledger.spending.episodes == number:
                self._journal.append(
                    events.EpisodeFinished(
                        episode=number,
                        role=role.name,
                        ending=outcome.ending,
                        detail=outcome.detail,
                        seconds=time.monotonic() - began,
                    )
                )
        return outcome

    def _before_request(self) -> None:
        self._control.rest()
        self.check_budget()

    def _open(
        self,
        role: Role[R],
        brief: str,
        toolbox: Toolbox,
        adapter: AgentAdapter,
        vet: Callable[[R], None],
        seconds: float | None,
    ) -> Episode[R]:
        journal, control, takeovers = self._journal, self._control, self._control.takeovers
        content = [brief, *toolbox.opening()]
        number = self._ledger.spending.episodes + 1
        journal.append(
            events.EpisodeStarted(
                episode=number,
                role=role.name,
                model=adapter.choice.spec,
                coordinates=adapter.vision.coordinates,
                brief="\n\n".join(part for part in content if isinstance(part, str)),
                images=journal.store_images(part for part in content if isinstance(part, Image)),
            )
        )
        budget = Budget(
            seconds or self._options.timeout(role.name),
            control.check_stop,
            self._before_request,
            lambda: control.before_action(takeovers),
        )
        spec, price = adapter.choice.spec, self._options.price(adapter.choice.spec)
        return MeteredEpisode(
            role, content, toolbox, budget, journal, number=number, vet=vet, spec=spec, price=price
        )


@contextmanager
def cleaning_up(journal: Journal) -> Iterator[None]:
    """A clean-up that fails is told of, but hides neither a stop nor the work to be audited."""
    try:
        yield
    except MachineError as error:
        journal.notify(f"Could not clean up: {error}")


def _drive(adapter: AgentAdapter, episode: Episode[R], computer: Computer | None) -> Outcome[R]:
    try:
        with computer.watch(episode.check) if computer else nullcontext():
            adapter.run(episode)
    except EpisodeEnded as ended:
        return Outcome(None, ended.ending, str(ended))
    except GuestFault as fault:
        return Outcome(None, "crashed", str(fault))
    except (Interruption, LongdeskError, OSError):
        raise
    except Exception as error:  # noqa: BLE001  (a backend's bug ends its episode, not the run)
        return Outcome(None, "crashed", f"{type(error).__name__}: {error}")
    if episode.result is None:
        return Outcome(None, "invalid", f"it ended without calling {episode.role.closing_tool}")
    return Outcome(episode.result, "finished")
