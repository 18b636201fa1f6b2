"""Folds a journal's events into the state of the task."""

from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, Field

from longdesk.agent import events
from longdesk.agent.decision import Decision, Requirement
from longdesk.agent.journal import Journal
from longdesk.agent.ledger.changes import NetChanges
from longdesk.agent.ledger.judging import Judgement
from longdesk.agent.ledger.records import Record, Rewording, Standing
from longdesk.agent.ledger.rounds import Audit, Failure, Round
from longdesk.core.audit import Observation
from longdesk.core.role import RoleName
from longdesk.core.usage import Usage

TRANSCRIPT = {"tool_called", "tool_output", "tool_returned", "notice"}
KINDS = {kind.model_fields["kind"].default for kind in get_args(get_args(events.Event)[0])}
PREFIXES = {"fact": "fact", "artifact": "file", "violation": "violation"}


class Message(BaseModel):
    text: str
    question: str = ""
    """What it answers."""


class Ledger(BaseModel):
    task: str = ""
    messages: list[Message] = Field(default_factory=list)
    options: dict[str, Any] = Field(default_factory=dict)
    machine: events.MachineStarted | None = None
    began: float = 0.0
    """When the run first had its disk, by the guest's clock."""
    archives: dict[str, events.InputsAdded] = Field(default_factory=dict)
    inputs: dict[str, events.InputsDelivered] = Field(default_factory=dict)
    inputs_since: dict[str, int | None] = Field(default_factory=dict)
    """By archive, the first checkpoint that holds it. None while it is yet to be delivered."""
    protected: dict[str, str] = Field(default_factory=dict)

    records: dict[str, Record] = Field(default_factory=dict)
    rounds: list[Round] = Field(default_factory=list)
    audits: list[Audit] = Field(default_factory=list)
    failures: list[Failure] = Field(default_factory=list)
    changes: dict[int, list[events.FileChange]] = Field(default_factory=dict)
    """By round."""
    unsure_changes: dict[int, list[events.FileChange]] = Field(default_factory=dict)
    net_changes: NetChanges = Field(default_factory=NetChanges)
    unmeasured: bool = False
    """An execution may have changed files since they were last scanned."""
    checks: dict[str, events.CheckRan] = Field(default_factory=dict)
    """Those run on the machine as it is now."""
    fresh_violations: set[str] = Field(default_factory=set)
    known_evidence: set[str] = Field(default_factory=set)
    """The paths and the readings that something has been proved on."""

    seen: dict[str, Observation] = Field(default_factory=dict)
    """The observations of the audit under way."""
    closing: bool = False
    volatile: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Paths that changed under an audit, with the keys of what was rewritten."""
    live_paths: set[str] = Field(default_factory=set)

    plan: Decision | None = None
    question: events.Asked | None = None
    question_is_shown: bool = False
    """The last that the user heard of the run was its question."""
    approved: bool = False
    rollback_to: int | None = None
    going_back: bool = False
    went_back_to: int | None = None
    """Set from a rollback until the next execution."""
    checkpoints: set[int] = Field(default_factory=set)
    news: list[str] = Field(default_factory=list)
    """What happened since the manager last decided."""
    unplanned_message: bool = False
    fruitless: list[str] = Field(default_factory=list)
    """What has been tried since the last progress."""
    final_audit: Audit | None = None
    """The closing audit that passed, until something voids it."""

    ended: events.RunEnded | None = None
    queued: bool = False
    paused: bool = False
    episodes: int = 0
    observations: int = 0
    usage: dict[RoleName, Usage] = Field(default_factory=dict)
    seconds: dict[RoleName, float] = Field(default_factory=dict)
    known_cost: float = 0.0

    @classmethod
    def replay(cls, journal: Journal) -> Self:
        ledger = cls()
        for entry in journal.entries(kinds=KINDS - TRANSCRIPT):
            ledger.apply(entry.event)
        return ledger

    @property
    def home(self) -> str:
        return self.machine.home if self.machine else "/"

    @property
    def moment(self) -> int:
        """The round that a change belongs to. After a rollback, that is the coming one."""
        return len(self.rounds) + (self.went_back_to is not None)

    @property
    def requirements(self) -> list[Record]:
        return [record for record in self.of_kind("requirement") if not record.withdrawn]

    @property
    def withdrawn_ids(self) -> list[str]:
        return [record.id for record in self.records.values() if record.withdrawn]

    @property
    def violations(self) -> list[Record]:
        return [record for record in self.of_kind("violation") if record.status != "completed"]

    @property
    def unaudited(self) -> Round | None:
        return self.rounds[-1] if self.rounds and not self.rounds[-1].audited else None

    @property
    def unpassed_checks(self) -> list[str]:
        passed = {command for command, check in self.checks.items() if check.passed}
        return [command for command in self.options.get("checks", ()) if command not in passed]

    @property
    def beyond_rollback(self) -> list[str]:
        """A violation until an audit finds it undone, and an event that may have gone out."""
        sent = any(round.networked for round in self.rounds)
        happened = [record for record in self.records.values() if record.happened and sent]
        return [record.id for record in (*self.violations, *happened)]

    @property
    def total_usage(self) -> Usage:
        return sum(self.usage.values(), Usage())

    def of_kind(self, kind: str) -> list[Record]:
        return [record for record in list(self.records.values()) if record.kind == kind]

    def record_for(
        self, kind: Literal["fact", "artifact", "violation"], text: str, path: str = ""
    ) -> Record:
        """The same fact or file, stated again, is the same record."""
        others = self.of_kind(kind)
        for record in others:
            if record.path == path if path else same_words(record.text, text):
                record.text = text
                return record
        number = len(others) + 1
        while (id := f"{PREFIXES[kind]}{number}") in self.records:
            number += 1
        self.records[id] = Record(id=id, kind=kind, text=text, path=path)
        return self.records[id]

    def net_changes_after(self, round: int) -> NetChanges:
        lineage = [round]
        while lineage[-1]:
            lineage.append(self.rounds[lineage[-1] - 1].follows)
        net = NetChanges()
        for number in reversed(lineage):
            net.add(self.changes.get(number, ()))
        return net

    def apply(self, event: events.Event) -> None:
        if handler := getattr(self, f"_on_{event.kind}", None):
            handler(event)

    # The run and its user

    def _on_run_created(self, event: events.RunCreated) -> None:
        self.task = event.task

    def _on_configured(self, event: events.Configured) -> None:
        self.options = event.options
        if self.unpassed_checks:
            self.final_audit = None

    def _on_queued(self, event: events.Queued) -> None:
        self.queued, self.ended = True, None

    def _on_run_started(self, event: events.RunStarted) -> None:
        self.queued, self.paused, self.ended = False, False, None
        self.question_is_shown = False

    def _on_run_ended(self, event: events.RunEnded) -> None:
        self.queued, self.paused, self.ended = False, False, event
        self.question_is_shown = event.status == "waiting"
        self.unmeasured &= not event.measured
        if event.status == "blocked":
            self.plan, self.fruitless = None, []
            self.news.append("The run ended as blocked, and the user has resumed it.")

    def _on_paused(self, event: events.Paused) -> None:
        self.paused = event.paused

    def _on_user_said(self, event: events.UserSaid) -> None:
        question = self.question.question if self.question else ""
        self.messages.append(Message(text=event.text, question=question))
        if self.question and self.question.approval:
            self.news.append(
                "The user did not approve your last contract with a plain yes, so it was not run. "
                "If they still want it, give it again, and they will be asked again."
            )
        self.news.append("The user has written. Bring the requirements in line with their words.")
        self.plan, self.question, self.approved, self.final_audit = None, None, False, None
        self.fruitless, self.fresh_violations, self.unplanned_message = [], set(), True
        self._call_off_rollback()

    def _on_person_took_over(self, event: events.PersonTookOver) -> None:
        self._unsettle("a person used the machine")
        self._drop_unasked_plan()
        self._call_off_rollback()
        self.fruitless, self.fresh_violations = [], set()
        self.news.append("A person used the machine's mouse and keyboard. Anything may differ.")

    def _on_inputs_added(self, event: events.InputsAdded) -> None:
        self.inputs_since[event.archive], self.final_audit = None, None
        self.inputs.pop(event.archive, None)
        self.archives.pop(event.archive, None)
        self.archives[event.archive] = event

    def _on_inputs_delivered(self, event: events.InputsDelivered) -> None:
        self.inputs[event.archive] = event
        self.inputs_since[event.archive] = self.moment + (self.moment in self.checkpoints)

    def _on_protected(self, event: events.Protected) -> None:
        self.protected[event.root] = event.manifest

    def _on_machine_started(self, event: events.MachineStarted) -> None:
        if self.machine:
            self._unsettle("the machine was restarted")
            self._drop_unasked_plan()
            kept = "its files are gone" if event.new_disk else "files are kept"
            self.news.append(f"The machine was restarted: {kept}, windows may be gone.")
        if event.changed_meanwhile:
            names = ", ".join(map(repr, event.changed_meanwhile))
            self.news.append(f"While the run was not running, something else changed {names}.")
        self.began = self.began or event.clock
        if event.new_disk:
            self.began, self.net_changes, self.changes = event.clock, NetChanges(), {}
            self.inputs_since = dict.fromkeys(self.inputs_since)
        self.checkpoints -= set(event.lost_checkpoints)
        if self.rollback_to in event.lost_checkpoints:
            self.rollback_to, self.going_back, self.plan = None, False, None
            self.news.append("The run could not go back: that checkpoint is gone.")
        self.machine = event

    # Plan

    def _on_decided(self, event: events.Decided) -> None:
        decision = event.decision
        for requirement in decision.requirements:
            self._propose(requirement)
        for withdrawal in decision.withdraw:
            record = self.records.get(withdrawal.id)
            if record and record.kind == "requirement":
                record.withdrawn = withdrawal.reason
        self.plan, self.approved, self.final_audit = decision, False, None
        self.rollback_to, self.news, self.unplanned_message = decision.rollback_to, [], False

    def _propose(self, proposed: Requirement) -> None:
        new = Record(id=proposed.id, kind="requirement", text=proposed.text, event=proposed.event)
        record = self.records.setdefault(proposed.id, new)
        if record.kind != "requirement":
            return
        record.withdrawn = ""
        if (record.text, record.event) != (new.text, new.event) and not record.happened:
            record.rewordings.append(Rewording(earlier=record.text, reason=proposed.reason))
            record.text, record.event, record.history = new.text, new.event, new.history

    def _on_undecided(self, event: events.Undecided) -> None:
        self._fail("deciding", event.why)
        self.fruitless.append("")

    def _on_asked(self, event: events.Asked) -> None:
        self.question = event
        if not event.approval:
            self.plan = None

    def _on_approved(self, event: events.Approved) -> None:
        self.question, self.approved = None, self.plan is not None

    def _on_checkpointed(self, event: events.Checkpointed) -> None:
        self.checkpoints.add(event.after_round)
        self.going_back = event.going_back

    def _on_rolled_back(self, event: events.RolledBack) -> None:
        self.rollback_to, self.going_back, self.went_back_to = None, False, event.to_round
        self.machine = self.machine and self.machine.model_copy(update={"unsaved": ()})
        why = f"the run went back to the state after round {event.to_round}"
        for record in self.records.values():
            then = record.as_of(event.to_round)
            if record.happened if event.lasting is None else record.id in event.lasting:
                continue
            if then is None:
                record.set(self.moment, "completed", why)  # A violation that came later.
            elif then is not record.history[-1]:
                record.set(self.moment, then.status, then.note or why, then.proof)
        self.fresh_violations = set()
        self._unsettle(why)
        self.net_changes = self.net_changes_after(event.to_round)
        for archive, since in self.inputs_since.items():
            if since is None or since > event.to_round:
                self.inputs_since[archive] = None
        self._fail(f"the rounds after round {event.to_round}", why)

    # Execute

    def _on_execution_started(self, event: events.ExecutionStarted) -> None:
        follows = len(self.rounds) if self.went_back_to is None else self.went_back_to
        networked = bool(self.options.get("network"))
        self.rounds.append(
            Round(number=event.round, contract=event.contract, follows=follows, networked=networked)
        )
        self.unmeasured = True
        self.plan, self.approved, self.went_back_to = None, False, None
        self.fresh_violations = set()
        self._unsettle(f"round {event.round} ran")

    def _on_execution_ended(self, event: events.ExecutionEnded) -> None:
        round = self.rounds[-1]
        round.ending, round.detail, round.report = event.ending, event.detail, event.report

    def _on_files_changed(self, event: events.FilesChanged) -> None:
        self.changes.setdefault(self.moment, []).extend(event.changes)
        self.unsure_changes.setdefault(self.moment, []).extend(event.unsure)
        self.net_changes.add(event.changes)

    def _on_damage_undone(self, event: events.DamageUndone) -> None:
        harm = f"Protected paths were damaged: {', '.join(event.paths[:10])}"
        if self.unaudited:
            self.unaudited.undone += event.paths
        self.final_audit = None
        violation = self.record_for("violation", harm)
        if event.failed:
            violation.history = [Standing(round=self.moment, note=event.failed)]
            self.fresh_violations.add(violation.id)
        else:
            undone = Standing(round=self.moment, status="completed", note="undone by the harness")
            violation.history = [undone]
        self._fail("keeping to the protected paths", f"{harm}. {violation.note}")

    def _on_evidence_expired(self, event: events.EvidenceExpired) -> None:
        for id, cause in event.causes.items():
            if id in self.records and self.records[id].can_expire:
                self.records[id].set(self.moment, "untrusted", cause)
                self.final_audit = None

    def _on_check_ran(self, event: events.CheckRan) -> None:
        self.checks[event.command] = event
        if not event.passed:
            self.final_audit = None
            if self.plan and self.plan.action == "done":
                self.plan = None
                self.fruitless.append("done")

    # Audit

    def _on_audit_started(self, event: events.AuditStarted) -> None:
        self.closing, self.seen, self.final_audit = event.closing, {}, None

    def _on_observed(self, event: events.Observed) -> None:
        self.observations += 1
        self.seen[event.observation.id] = event.observation

    def _on_audit_disturbed(self, event: events.AuditDisturbed) -> None:
        self.seen = {}
        for path, keys in event.volatile.items():
            self.volatile[path] = tuple(sorted({*self.volatile.get(path, ()), *keys}))

    def _on_audited(self, event: events.Audited) -> None:
        round, verdict = self.unaudited, event.verdict
        audit = Audit(
            round=len(self.rounds), closing=self.closing, verdict=verdict, failure=event.failure
        )
        if verdict:
            Judgement(self, audit, verdict, event).apply()
        self.audits.append(audit)
        tried = round.contract.goal if round else "done"
        self.fruitless = [] if audit.progress else [*self.fruitless, tried]
        if not audit.passed or (round and round.ending != "finished"):
            self._fail(tried, _cause(audit, round))
        if round:
            round.audited = True
        if audit.closing and audit.passed:
            prints = [each for seen in self.seen.values() for each in seen.fingerprints]
            prints += [each for id in audit.proved for each in self.records[id].proof.fingerprints]
            audit.files = {each.path: each.digest for each in prints if each.kind == "file"}
            self.final_audit = audit
        self.live_paths |= {fingerprint.path for fingerprint in event.live.values()}
        self.volatile = {key: keys for key, keys in self.volatile.items() if key in self.live_paths}
        self.plan, self.seen, self.closing, self.unmeasured = None, {}, False, False

    # Spending

    def _on_episode_started(self, event: events.EpisodeStarted) -> None:
        self.episodes = event.episode
        if event.role in ("gui", "cli") and self.unaudited:
            self.unaudited.episode = event.episode

    def _on_model_replied(self, event: events.ModelReplied) -> None:
        self.usage[event.role] = self.usage.get(event.role, Usage()) + event.usage
        self.known_cost += event.usage.cost_usd or 0

    def _on_episode_finished(self, event: events.EpisodeFinished) -> None:
        self.seconds[event.role] = self.seconds.get(event.role, 0) + event.seconds

    def _unsettle(self, why: str) -> None:
        """The machine may no longer be as it was seen."""
        self.final_audit, self.checks, self.seen = None, {}, {}
        for record in self.records.values():
            if record.can_expire and record.proof.fleeting:
                note = f"it was seen on the screen or in a command's output, and since then {why}"
                record.set(self.moment, "untrusted", note)

    def _drop_unasked_plan(self) -> None:
        if not (self.approved or self.question):
            self.plan = None

    def _call_off_rollback(self) -> None:
        """It was part of a plan that no longer holds. One that has begun is finished."""
        if self.rollback_to is not None and not self.going_back:
            self.rollback_to, self.plan = None, None
            self.news.append("The rollback that you decided on was not made.")

    def _fail(self, tried: str, cause: str) -> None:
        self.failures.append(Failure(round=len(self.rounds), tried=tried, cause=cause))


def same_words(one: str, other: str) -> bool:
    return one.casefold().split() == other.casefold().split()


def _cause(audit: Audit, round: Round | None) -> str:
    parts = [f"The executor did not finish: {round.detail}."] if round and round.detail else []
    parts.append(audit.verdict.summary if audit.verdict else f"No verdict: {audit.failure}.")
    return " ".join([*parts, *(f"Not done: {objection}." for objection in audit.objections[:3])])
