"""Who plays each role, and the playing of one episode within the run's budget."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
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
from longdesk.core.errors import BudgetExhausted, Interruption, LongdeskError, MachineError
from longdesk.core.role import EXECUTORS, R, Role, RoleName
from longdesk.core.tool import Image, Toolbox
from longdesk.vm.link import GuestFault, Link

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


@dataclass(frozen=True)
class Cast:
    journal: Journal
    ledger: Ledger
    options: RunOptions
    control: Control
    adapters: Adapters

    def adapter(self, role: RoleName) -> AgentAdapter:
        audits = self.ledger.audits
        struggling = role in EXECUTORS and audits and not audits[-1].passed
        escalate = struggling and self.options.escalates
        return self.adapters[self.options.choice("escalation" if escalate else role)]

    def check_budget(self) -> None:
        meter, options = self._meter, self.options
        meter.catch_up(self.journal)
        if meter.usd >= options.max_cost:
            spent = "may have spent" if meter.assumed_for else "has spent"
            raise BudgetExhausted(
                f"The run {spent} ${meter.usd:.2f} of its ${options.max_cost:g}. "
                "Resume it with a higher --max-cost."
                + "".join(f" {assumption(spec)}" for spec in meter.assumed_for)
            )
        if (tokens := self.ledger.spending.total.tokens) >= options.max_tokens:
            raise BudgetExhausted(
                f"The run has used {tokens:,} of its {options.max_tokens:,} tokens. "
                "Resume it with a higher --max-tokens."
            )

    def play(
        self,
        role: Role[R],
        brief: str,
        toolbox: Toolbox,
        link: Link | None = None,
        vet: Callable[[R], None] = lambda result: None,
    ) -> Outcome[R]:
        """One episode, in a fresh context. Only what ends the whole run is raised."""
        adapter, number, began = (
            self.adapter(role.name),
            self.ledger.spending.episodes + 1,
            time.monotonic(),
        )
        outcome: Outcome[R] = Outcome(None, "interrupted", "the run was interrupted")
        try:
            episode = self._open(role, brief, toolbox, adapter, vet)
            outcome = _drive(adapter, episode, link)
        finally:
            with self.cleaning_up():
                toolbox.close(finished=outcome.result is not None)
            if self.ledger.spending.episodes == number:
                self.journal.append(
                    events.EpisodeFinished(
                        episode=number,
                        role=role.name,
                        ending=outcome.ending,
                        detail=outcome.detail,
                        seconds=time.monotonic() - began,
                    )
                )
        return outcome

    @contextmanager
    def cleaning_up(self) -> Iterator[None]:
        """A clean-up that fails is told of, but hides neither a stop nor the work to be audited."""
        try:
            yield
        except MachineError as error:
            self.journal.append(events.Notice(text=f"Could not clean up: {error}"))

    @cached_property
    def _meter(self) -> Meter:
        return Meter(self.options)

    def _before_request(self) -> None:
        self.control.rest()
        self.check_budget()

    def _open(
        self,
        role: Role[R],
        brief: str,
        toolbox: Toolbox,
        adapter: AgentAdapter,
        vet: Callable[[R], None],
    ) -> Episode[R]:
        journal, control, takeovers = self.journal, self.control, self.control.takeovers
        content = [brief, *toolbox.opening()]
        number = self.ledger.spending.episodes + 1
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
            self.options.timeout(role.name),
            control.check_stop,
            self._before_request,
            lambda: control.before_action(takeovers),
        )
        spec, price = adapter.choice.spec, self.options.price(adapter.choice.spec)
        return MeteredEpisode(
            role, content, toolbox, budget, journal, number=number, vet=vet, spec=spec, price=price
        )


def _drive(adapter: AgentAdapter, episode: Episode[R], link: Link | None) -> Outcome[R]:
    try:
        if link:
            with link.watch(episode.check):
                adapter.run(episode)
        else:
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
