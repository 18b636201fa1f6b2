"""The state of a task: a pure function of its run's journal. Each part folds what concerns it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from longdesk.agent.journal import Journal, events
from longdesk.agent.ledger import done
from longdesk.agent.ledger.agenda import Agenda
from longdesk.agent.ledger.evidence import Evidence
from longdesk.agent.ledger.files import GuestFiles
from longdesk.agent.ledger.judging import Judgement
from longdesk.agent.ledger.reach import Reach
from longdesk.agent.ledger.records import Records
from longdesk.agent.ledger.rounds import Audit, Failure, Round
from longdesk.agent.ledger.routine import RoutineProgress
from longdesk.agent.ledger.status import Spending, Status
from longdesk.core.conventions import NEUTRAL, Conventions
from longdesk.core.role import EXECUTORS

TRANSCRIPT = {"tool_called", "tool_output", "tool_returned", "notice"}
USERS_WORDS = ("instructions", "output_schema")


class Message(NamedTuple):
    text: str
    question: str
    """What it answers."""


@dataclass
class Ledger:
    task: str = ""
    messages: list[Message] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    machine: events.MachineStarted | None = None
    machine_started_after: int = 0
    """The round."""
    rounds: list[Round] = field(default_factory=list)
    audits: list[Audit] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    checkpoints: set[int] = field(default_factory=set)
    went_back_to: int | None = None
    """Set from a rollback until the next execution."""
    web_cursor: str = ""
    records: Records = field(default_factory=Records)
    evidence: Evidence = field(default_factory=Evidence)
    files: GuestFiles = field(default_factory=GuestFiles)
    agenda: Agenda = field(default_factory=Agenda)
    reach: Reach = field(default_factory=Reach)
    routine: RoutineProgress = field(default_factory=RoutineProgress)
    status: Status = field(default_factory=Status)
    spending: Spending = field(default_factory=Spending)

    @classmethod
    def replay(cls, journal: Journal) -> Self:
        ledger = cls()
        for entry in journal.entries(kinds=events.KINDS.keys() - TRANSCRIPT):
            ledger.apply(entry.event)
        return ledger

    @property
    def home(self) -> str:
        return self.machine.home if self.machine else "/"

    @property
    def allowed(self) -> tuple[str, ...]:
        return self.reach.allowed

    @property
    def conventions(self) -> Conventions:
        return Conventions(self.options.get("timezone", "UTC"), self.options.get("locale", NEUTRAL))

    @property
    def moment(self) -> int:
        """The round that a change belongs to. After a rollback, that is the coming one."""
        return len(self.rounds) + (self.went_back_to is not None)

    @property
    def unaudited(self) -> Round | None:
        return self.rounds[-1] if self.rounds and not self.rounds[-1].audited else None

    @property
    def unpassed_checks(self) -> list[str]:
        passed = {command for command, check in self.evidence.checks.items() if check.passed}
        return [command for command in self.options.get("checks", ()) if command not in passed]

    @property
    def final_audit(self) -> Audit | None:
        return done.final_audit(self.audits, self.unpassed_checks)

    @property
    def beyond_rollback(self) -> tuple[str, ...]:
        """A violation until an audit finds it undone, and an event that may have gone out."""
        sent = any(round.networked for round in self.rounds)
        happened = [record for record in self.records.values() if record.happened and sent]
        return tuple(record.id for record in (*self.records.violations, *happened))

    def lineage(self, round: int) -> Iterator[int]:
        """The rounds that led to the state after this one, latest first."""
        yield round
        while round:
            yield (round := self.rounds[round - 1].follows)

    def apply(self, event: events.Event) -> None:
        if event.kind in TRANSCRIPT:
            return
        if self.audits and done.voids_done(event):
            self.audits[-1].void = True
        self.reach.apply(event)
        upheaval = self._advance(event)
        self.records.apply(event, self.moment)
        self.files.apply(event, self.moment, self.checkpoints)
        for part in (self.evidence, self.agenda, self.routine, self.status, self.spending):
            part.apply(event)
        if upheaval:
            self.evidence.forget()
            self.records.expire_fleeting(self.moment, upheaval)

    def _advance(self, event: events.Event) -> str:
        """Returns why the machine may no longer be as it was seen, if so."""
        match event:
            case events.RunCreated():
                self.task = event.task
            case events.Configured():
                self._configured(event.options)
            case events.UserSaid():
                asked = self.agenda.question
                self.messages.append(Message(event.text, asked.question if asked else ""))
            case events.PersonTookOver():
                return "a person used the machine"
            case events.MachineStarted():
                earlier, self.machine = self.machine, event
                self.machine_started_after = len(self.rounds)
                self.checkpoints -= set(event.lost_checkpoints)
                if earlier:
                    self.agenda.restarted(event)
                    return "the machine was restarted"
            case events.Undecided():
                self._fail("deciding", event.why)
            case events.Checkpointed():
                self.checkpoints.add(event.after_round)
            case events.RolledBack():
                self.went_back_to = event.to_round
                self.machine = self.machine and self.machine.model_copy(update={"unsaved": ()})
                self.files.net = self.files.net_after(self.lineage(event.to_round))
                self._fail(f"the rounds after round {event.to_round}", event.cause)
                return event.cause
            case events.ExecutionStarted():
                follows = len(self.rounds) if self.went_back_to is None else self.went_back_to
                networked, self.went_back_to = self.reach.networked, None
                self.rounds.append(Round(event.round, event.contract, follows, networked))
                return f"round {event.round} ran"
            case events.EpisodeStarted() if event.role in EXECUTORS and self.unaudited:
                self.unaudited.episodes.append(event.episode)
            case events.ExecutionEnded():
                round = self.rounds[-1]
                round.ending, round.detail, round.report = event.ending, event.detail, event.report
            case events.Submitted():
                self.web_cursor = event.cursor
                if self.unaudited:
                    self.unaudited.submissions |= {each.identity: each for each in event.entries}
                    self.unaudited.unrecorded += event.dropped
            case events.DamageUndone():
                if self.unaudited:
                    self.unaudited.undone += event.paths
                self._fail("keeping to the protected paths", f"{event.harm}. {event.outcome}")
            case events.Audited():
                self._audited(event)
        return ""

    def _configured(self, options: dict[str, Any]) -> None:
        earlier, self.options = self.options, options
        reworded = any((earlier.get(it) or "") != (options.get(it) or "") for it in USERS_WORDS)
        if reworded and self.audits:
            self.audits[-1].void = True
            self.agenda.news.append("The user has changed their instructions or answer's format.")

    def _audited(self, event: events.Audited) -> None:
        round = self.unaudited
        audit = Audit(len(self.rounds), self.evidence.closing, event.verdict, event.failure)
        if event.verdict:
            Judgement(self, audit, event.verdict, event).apply()
        self.audits.append(audit)
        tried = round.contract.goal if round else "done"
        self.agenda.fruitless = [] if audit.progress else [*self.agenda.fruitless, tried]
        if not audit.passed or (round and round.ending != "finished"):
            self._fail(tried, audit.cause_of_failure(round))
        if round:
            round.audited = True

    def _fail(self, tried: str, cause: str) -> None:
        self.failures.append(Failure(len(self.rounds), tried, cause))
