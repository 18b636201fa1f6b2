"""The Manage-Execute-Audit loop.

Each step is chosen from the ledger alone, so a resumed run goes on exactly where it stood.
"""

from collections.abc import Callable

from longdesk.agent import briefs, events, manager
from longdesk.agent.auditing import take_audit
from longdesk.agent.cast import Cast
from longdesk.agent.decision import Decision
from longdesk.agent.execution import end_cut_execution, execute
from longdesk.agent.manager.rules import CHANGE_COURSE_AFTER, GIVE_UP_AFTER, vet_decision
from longdesk.agent.workspace.workspace import Workspace
from longdesk.core.contract import Contract
from longdesk.core.errors import BudgetExhausted


class Loop:
    def __init__(
        self, cast: Cast, workspace: Workspace, await_answer: Callable[[events.Asked], bool]
    ) -> None:
        """`await_answer` returns true once a message has come, or false if nobody is there."""
        self.cast, self.workspace, self.await_answer = cast, workspace, await_answer
        self.ledger, self.record = cast.ledger, cast.journal.append

    def run(self) -> events.RunEnded:
        while True:
            self.cast.control.check_stop()
            self.cast.control.while_paused()
            self.cast.control.take_messages()
            with self.workspace.computer.link.watch(self.cast.control.check_stop):
                if ending := self.step():
                    return ending

    def step(self) -> events.RunEnded | None:
        ledger = self.ledger
        if ledger.rollback_to is not None:
            self.workspace.roll_back(ledger.rollback_to)
        elif ledger.unaudited:
            self.audit(closing=ledger.unaudited.contract.last and not ledger.unplanned_message)
        elif ledger.final_audit and (verdict := ledger.final_audit.verdict):
            return events.RunEnded(status="done", reply=verdict.answer.strip() or verdict.summary)
        elif ledger.question:
            if not self.await_answer(ledger.question):
                return events.RunEnded(status="waiting", reply=ledger.question.question)
        else:
            self.workspace.prepare()
            return self.carry_out(ledger.plan) if ledger.plan else self.plan()
        return None

    def plan(self) -> events.RunEnded | None:
        ledger = self.ledger
        if len(ledger.fruitless) > GIVE_UP_AFTER:
            return self._stalled()
        self.workspace.expire_evidence()
        brief = briefs.write(
            "manager",
            ledger,
            options=self.cast.options,
            change_course_after=CHANGE_COURSE_AFTER,
            give_up_after=GIVE_UP_AFTER,
        )
        tools = manager.manager_tools(ledger)
        outcome = self.cast.play(manager.ROLE, brief, tools, vet=lambda d: vet_decision(d, ledger))
        if outcome.result:
            self.record(events.Decided(decision=outcome.result))
        elif outcome.ending != "interrupted":
            self.record(events.Undecided(why=f"The manager did not decide: {outcome.detail}"))
        return None

    def carry_out(self, decision: Decision) -> events.RunEnded | None:
        match decision:
            case Decision(action="execute", contract=Contract() as contract):
                self.execute(contract)
            case Decision(action="done"):
                self.audit(closing=True)
            case Decision(action="ask"):
                self.record(
                    events.Asked(question=decision.message, choices=tuple(decision.choices))
                )
            case _:
                reply, reason = decision.message, decision.reason
                return events.RunEnded(status="blocked", reply=reply, reason=reason)
        return None

    def execute(self, contract: Contract) -> None:
        if len(self.ledger.rounds) >= (allowed := self.cast.options.max_rounds):
            raise BudgetExhausted(
                f"The run has used its {allowed} rounds. Resume it with a higher --max-rounds."
            )
        self.cast.check_budget()
        if self._needs_approval(contract) and not self.ledger.approved:
            warning = "This cannot be undone. " if contract.irreversible else ""
            question = f"{warning}May this step run? {contract.goal}"
            self.record(events.Asked(question=question, choices=("yes", "no"), approval=True))
            return
        self.workspace.checkpoint()
        execute(self.cast, self.workspace.computer, contract)

    def audit(self, *, closing: bool) -> None:
        """First all that needs no model, so that the auditor judges the machine as it then is."""
        workspace = self.workspace
        end_cut_execution(self.cast, workspace.computer)
        workspace.let_the_screen_settle()
        workspace.undo_damage()
        if closing and self.cast.options.checks:
            closing = workspace.checks_pass()
            workspace.undo_damage()
        workspace.record_changes()
        workspace.expire_evidence()
        if closing or self.ledger.unaudited:
            take_audit(self.cast, workspace, closing=closing)

    def _needs_approval(self, contract: Contract) -> bool:
        options = self.cast.options
        reaches_the_world = options.network or not self.workspace.machine.abilities.confined
        return options.approve_each or (contract.irreversible and reaches_the_world)

    def _stalled(self) -> events.RunEnded:
        tries, failures = len(self.ledger.fruitless), self.ledger.failures
        work = [failure for failure in failures if failure.tried != "deciding"] or failures
        cause = f" The last failure: {briefs.clip(work[-1].cause, 600)}" if work else ""
        reply = f"The task is not done: {tries} tries in a row made no progress.{cause}"
        return events.RunEnded(status="blocked", reply=reply, reason="stalled")
