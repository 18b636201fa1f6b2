"""One execution of a whole routine. Each stretch of steps, or of judgement, is an episode."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby
from typing import Any

from longdesk.agent.journal import events
from longdesk.agent.journal.routine import BoundRoutine, BoundStep
from longdesk.agent.loop.episodes import Outcome, cleaning_up
from longdesk.agent.loop.executing import Execution, executor_of
from longdesk.agent.loop.replay.planning import tables_at_hand
from longdesk.agent.loop.replay.stepping import Stepper
from longdesk.agent.loop.replay.whole import WholeSending
from longdesk.core.contract import Contract, Report
from longdesk.core.errors import ToolError
from longdesk.core.role import uses_screen
from longdesk.core.text import one_line
from longdesk.core.tool import Content, Toolbox

MOST_SHOWN, MOST_QUERIES = 6, 3
ONLY_THIS = "Do only this. The routine's later steps follow by themselves."


class StepReport(Report):
    """End your episode with an honest account of it. An auditor then checks the machine."""

    failed: bool = False
    """The goal is not reached, so the routine must not go on."""


class Lent(Toolbox):
    """A shell's directory and variables last through a part, as they did through its round."""

    def __init__(self, tools: Toolbox) -> None:
        super().__init__(tools.tools)
        self._tools = tools

    def opening(self) -> Content:
        return self._tools.opening()


class Replaying:
    def __init__(self, execution: Execution, routine: BoundRoutine) -> None:
        self._execution, self._routine, self._journal = execution, routine, execution.journal
        assert execution.memory
        self._whole = WholeSending(execution.memory.record)
        self._shown: list[int] = []
        self._reports: list[tuple[Sequence[int], Report]] = []

    def run(self, contract: Contract) -> None:
        self._execution.begin(contract)
        outcome = next((it for it in self._episodes(contract) if not it.result), None)
        if outcome:
            self._execution.end(outcome)
        else:
            self._execution.end(Outcome(self._report(), "finished"))

    def _step(self, number: int) -> BoundStep:
        return self._routine.steps[number - 1]

    def _episodes(self, contract: Contract) -> Iterator[Outcome[Any]]:
        machine = self._execution.ledger.machine
        try:
            if contract.on_screen and machine and not machine.screen:
                raise ToolError("this machine has no screen")
            if machine and not machine.shell and not contract.on_screen:
                raise ToolError("this machine has no shell")
            self._claim_rows()
        except ToolError as error:
            self._note([1], "surprised", str(error))
            yield Outcome(None, "surprised", str(error))
            return
        numbers = range(1, len(self._routine.steps) + 1)
        for _, part in groupby(numbers, lambda n: (self._step(n).part, self._step(n).executor)):
            yield from self._part(list(part), contract)

    def _claim_rows(self) -> None:
        """At once, so that whoever takes over before they are reached knows which are sent."""
        context = self._execution.context("gui")
        self._whole.claim()
        for job in tables_at_hand(self._routine, context).values():
            if "://" in job.site and "*" not in job.site:
                held = context.claim_rows(job)
                for row in (row for row in job.rows if row.key in held):
                    context.on_row(job.mark(row, *held[row.key][:2]))

    def _part(self, numbers: list[int], contract: Contract) -> list[Outcome[Any]]:
        name, outcomes = self._step(numbers[0]).executor, []
        make, shell = executor_of(name).TOOLS, None
        if self._step(numbers[0]).irreversible:
            self._whole.begin()
        with ExitStack() as stack:
            if not uses_screen(name):
                shell = make(self._execution.context(name))
                stack.callback(self._close, shell, numbers[-1])
            for has_tool, group in groupby(numbers, lambda number: bool(self._step(number).tool)):
                tools = Lent(shell) if shell else make(self._execution.context(name))
                stretch = list(group)
                outcomes.append(
                    self._replay(stretch, tools)
                    if has_tool
                    else self._judge(stretch, tools, contract)
                )
                if not outcomes[-1].result:
                    break
        return outcomes

    def _close(self, shell: Toolbox, last: int) -> None:
        replay = self._execution.ledger.routine
        with cleaning_up(self._journal):
            # What earlier steps have started stays up for whoever takes over from a surprise.
            shell.close(finished=replay.done >= last or bool(replay.surprise))

    def _replay(self, numbers: list[int], tools: Toolbox) -> Outcome[Any]:
        execution, name = self._execution, self._step(numbers[0]).executor
        stepper = Stepper(self._routine, numbers, tools, execution.episodes.adapter(name).vision)
        brief = f"Steps {numbers[0]} to {numbers[-1]} of the routine {self._routine.name}."
        outcome = execution.play(executor_of(name).ROLE, brief, tools, stepper)
        self._shown += stepper.shown
        return outcome

    def _judge(self, numbers: list[int], tools: Toolbox, whole: Contract) -> Outcome[Any]:
        steps = [self._step(number) for number in numbers]
        earlier = self._routine.steps[: numbers[0] - 1]
        done = [it.in_words for it in earlier if it.tool and it.part == steps[0].part][-MOST_SHOWN:]
        bounds = [f"Already done, and not to be done again: {one_line(it, 300)}" for it in done]
        bounds += [ONLY_THIS] * (numbers[-1] < len(self._routine.steps))
        contract = Contract(
            executor=steps[0].executor,
            goal="\n".join(dict.fromkeys(step.purpose for step in steps)).strip() or "Do the task",
            requirements=[],
            boundaries=[*whole.boundaries, *bounds],
            irreversible=any(step.irreversible for step in steps),
        )
        role = replace(executor_of(contract.executor).ROLE, result=StepReport)
        self._execution.episodes.check_budget()
        self._note(numbers, "begun")
        outcome = self._execution.play(role, self._execution.brief(contract), tools)
        if (report := outcome.result) is None:
            return outcome
        if report.failed:
            self._note(numbers[:1], "surprised", "its executor could not do it")
            summary = Report(**report.model_dump(exclude={"failed"}))
            self._execution.claim = summary
            return Outcome(None, "surprised", f"an executor could not do step {numbers[0]}")
        self._note(numbers, "done")
        self._shown += report.steps
        self._reports.append((numbers, report))
        return outcome

    def _note(self, numbers: Sequence[int], state: Any, note: str = "") -> None:
        total = len(self._routine.steps)
        for number in numbers:
            event = events.RoutineStep(number=number, total=total, state=state, note=note)
            self._journal.append(event)

    def _report(self) -> Report:
        routine, reports = self._routine, [report for _, report in self._reports]
        claims = (
            f"Step {numbers[0]}, by an executor: {it.summary}" for numbers, it in self._reports
        )
        queries = [*routine.queries, *(query for it in reports for query in it.queries)]
        return Report(
            summary=" ".join(["Every step went through.", *claims]),
            steps=self._shown[-MOST_SHOWN:],
            sources=[*routine.sources, *(path for it in reports for path in it.sources)],
            queries=queries[-MOST_QUERIES:],
        )
