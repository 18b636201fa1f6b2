"""The Manage-Execute-Audit loop."""

from collections.abc import Callable

from longdesk.agent.journal import events
from longdesk.agent.loop import briefs, manager
from longdesk.agent.loop.auditing import take_audit
from longdesk.agent.loop.episodes import Cast
from longdesk.agent.loop.executing import end_cut_execution, execute
from longdesk.agent.loop.manager.rules import CHANGE_COURSE_AFTER, GIVE_UP_AFTER, vet_decision
from longdesk.agent.loop.moves import Audit, AwaitAnswer, Execute, GoBack, Plan, next_move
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
        """A round is plan, execute, audit. Each records what it did, and so moves the ledger on."""
        match next_move(self.ledger):
            case Plan():
                self.plan()
            case Execute(contract):
                self.execute(contract)
            case Audit(closing):
                self.audit(closing=closing)
            case GoBack(to_round):
                self.workspace.roll_back(to_round)
            case events.Asked() as question:
                self.cast.control.ask(question)
            case AwaitAnswer(question):
                if not self.await_answer(question):
                    return events.RunEnded(status="waiting", reply=question.question)
            case events.RunEnded() as ending:
                return ending
        return None

    def plan(self) -> None:
        ledger = self.ledger
        self.workspace.prepare()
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

    def execute(self, contract: Contract) -> None:
        self.workspace.prepare()
        if len(self.ledger.rounds) >= (allowed := self.cast.options.max_rounds):
            raise BudgetExhausted(
                f"The run has used its {allowed} rounds. Resume it with a higher --max-rounds."
            )
        self.cast.check_budget()
        if self._needs_approval(contract) and not self.ledger.agenda.approved:
            warning = "This cannot be undone. " if contract.irreversible else ""
            question = f"{warning}May this step run? {contract.goal}"
            asked = events.Asked(question=question, choices=("yes", "no"), approval=True)
            self.cast.control.ask(asked)
            return
        self.workspace.checkpoint()
        execute(self.cast, self.workspace.computer, contract)

    def audit(self, *, closing: bool) -> None:
        """First all that needs no model, so that the auditor judges the machine as it then is."""
        workspace = self.workspace
        if not self.ledger.unaudited:  # New inputs wait until a round's own changes are measured.
            workspace.prepare()
        end_cut_execution(self.cast, workspace.computer)
        workspace.let_the_screen_settle()
        workspace.undo_damage()
        workspace.record_changes()
        if closing:
            workspace.let_jobs_finish(self.cast.control.check_stop)
            closing = workspace.checks_pass()
        workspace.expire_evidence()
        if closing or self.ledger.unaudited:
            take_audit(self.cast, workspace, closing=closing)

    def _needs_approval(self, contract: Contract) -> bool:
        options = self.cast.options
        reaches_the_world = options.network or not self.workspace.machine.abilities.confined
        return options.approve_each or (contract.irreversible and reaches_the_world)
