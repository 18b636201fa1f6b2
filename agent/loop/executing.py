"""Has an executor carry out one contract."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from importlib import import_module
from types import ModuleType
from typing import Any

from longdesk.agent.backends.adapter import AgentAdapter
from longdesk.agent.journal import Journal, events
from longdesk.agent.ledger import Ledger
from longdesk.agent.loop import briefs
from longdesk.agent.loop.batches import Approval
from longdesk.agent.loop.episodes import EpisodeRunner, Outcome, cleaning_up
from longdesk.agent.loop.hosts import TellingRefusals
from longdesk.agent.loop.replay.memory import RowMemory
from longdesk.agent.loop.rows import row_marks
from longdesk.agent.workspace.background import tag_of
from longdesk.core.contract import Contract, Report
from longdesk.core.role import ExecutorName, R, Role, read_prompt, uses_screen
from longdesk.core.tool import Toolbox
from longdesk.executors.context import ExecutorContext
from longdesk.executors.progress import Held, Job, RowMark, summary
from longdesk.vm.computer import Computer

MAX_AUDITS = 4


def executor_of(name: ExecutorName) -> ModuleType:
    return import_module(f"longdesk.executors.{name}")


@dataclass
class Execution:
    episodes: EpisodeRunner
    journal: Journal
    ledger: Ledger
    computer: Computer
    memory: RowMemory | None
    """In a routine's run."""
    refused: Callable[[], list[str]] = list
    """Records the hosts that the machine was refused, and gives the new ones."""
    approval: Approval | None = None
    """If the user has been asked about this round."""
    claim: Report | None = None
    """What an executor said, although the execution did not finish."""

    def run(self, contract: Contract) -> None:
        self.begin(contract)
        executor = executor_of(contract.executor)
        tools = executor.TOOLS(self.context(contract.executor))
        self.end(self.play(executor.ROLE, self.brief(contract), tools))

    def begin(self, contract: Contract) -> None:
        number = len(self.ledger.rounds) + 1
        self.journal.append(events.ExecutionStarted(round=number, contract=contract))
        if contract.irreversible:
            self.journal.flush()

    def end(self, outcome: Outcome[Any]) -> None:
        report = outcome.result or self.claim
        self.journal.append(
            events.ExecutionEnded(ending=outcome.ending, detail=outcome.detail, report=report)
        )

    def context(self, executor: ExecutorName) -> ExecutorContext:
        return ExecutorContext(
            self.computer,
            tag_of(self.journal, len(self.ledger.rounds)),
            self.episodes.adapter(executor).vision,
            on_output=self._store_output,
            rows=row_marks(self.journal),
            on_row=self._store_row,
            claim_rows=self._claim_rows,
            scratch=self.journal.folder,
            check_stop=self.episodes.control.check_stop,
            writing=self.ledger.conventions.writing,
        )

    def brief(self, contract: Contract) -> str:
        ledger, numbers = self.ledger, contract.audits[-MAX_AUDITS:]
        return briefs.write(
            "executor",
            ledger,
            round=replace(ledger.rounds[-1], contract=contract),
            accounts=[briefs.write("round", ledger, number=number) for number in numbers],
            seconds=self.episodes.options.executor_timeout,
            tables=summary(row_marks(self.journal)),
        )

    def play(
        self, role: Role[R], brief: str, tools: Toolbox, player: AgentAdapter | None = None
    ) -> Outcome[R]:
        """By the role's model, unless another `player` is given."""
        if self.memory and not player:
            self.memory.loosen()
        tools = tools if player else TellingRefusals(tools, self.refused)
        only_picture = uses_screen(role.name) and not self.computer.has_windows
        system = "vnc" if only_picture else self.computer.system
        prompt = read_prompt(executor_of(role.name).__name__, system=system)
        role, steps = replace(role, prompt=prompt), 0
        if self.ledger.rounds[-1].episodes:  # A round's steps are numbered straight through.
            for entry in self.journal.latest("tool_called"):
                steps = entry.event.model_dump()["step"]
        return self.episodes.play(role, brief, tools, self.computer, adapter=player, steps=steps)

    def _claim_rows(self, job: Job) -> Mapping[str, Held]:
        if self.approval:
            self.approval.check(job)
        return self.memory.claim(job) if self.memory else {}

    def _store_output(self, text: str) -> None:
        self.journal.append(events.ToolOutput(episode=self.ledger.spending.episodes, text=text))

    def _store_row(self, mark: RowMark) -> None:
        if self.memory:
            self.memory.mark(mark)
        episode = self.ledger.spending.episodes
        self.journal.append(events.RowProgress(episode=episode, **asdict(mark)))
        if self.ledger.rounds[-1].contract.irreversible and mark.state == "begun":
            self.journal.flush()


def end_cut_execution(journal: Journal, ledger: Ledger, computer: Computer) -> None:
    """An execution that a stop, a fault or a kill cut short is ended here, never taken up again."""
    if (round := ledger.unaudited) and round.ending is None:
        with cleaning_up(journal):
            if computer.has_shell:
                computer.shell.end_processes(tag_of(journal, round.number))
        journal.append(events.ExecutionEnded(ending="interrupted", detail="it was interrupted"))
