"""Batches on a terminal. Results go to standard output, and all else to standard error."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import rich.table
import typer
from pydantic import BaseModel
from rich import box
from rich.console import Console
from rich.text import Text

from longdesk.agent import notices
from longdesk.agent.cli.results import print_json
from longdesk.agent.jobs.results import tables
from longdesk.agent.jobs.results.summary import Comparison, Summary
from longdesk.agent.jobs.running.batch import FAILURES_IN_A_ROW, Halt
from longdesk.agent.jobs.running.bench import SIDES, Report
from longdesk.agent.jobs.running.checking import CheckReport
from longdesk.agent.loop.control import Operator
from longdesk.agent.notices.wording import Notice
from longdesk.core.errors import UsageError
from longdesk.core.text import printable

Model = TypeVar("Model", bound=BaseModel)
PIPE_WIDTH = 200
FALSE_DONE = "\nFalse done: runs that said done but scored 0, of all that said done."
ENDINGS: dict[Halt, tuple[int, str]] = {
    "stopped": (130, "Stopped. The same command resumes the batch."),
    "cap": (5, "The batch has reached its cap. Resume it with a higher --max-cost."),
    "failing": (
        1,
        f"The machine or the model failed {FAILURES_IN_A_ROW} jobs in a row, so no more were "
        "started. The same command resumes the batch.",
    ),
}


def operator(agreed: bool) -> Operator:
    def confirm(question: str) -> bool:
        return agreed or (sys.stdin.isatty() and typer.confirm(printable(question), err=True))

    return Operator(notify=_say, confirm=confirm)


def show(result: Model, as_json: bool, as_text: Callable[[Model], None]) -> None:
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        as_text(result)


def print_summary(summary: Summary) -> None:
    print(printable(summary.title))
    _print_table(tables.scores_table(summary))
    _print_table(tables.spending_table(summary))
    _print_table(tables.usage_table(summary))
    _print_causes(summary)
    print(FALSE_DONE)
    for note in tables.summary_notes(summary):
        print(printable(note))
    print(printable(f"Page: {Path(summary.folder, 'summary.html')}"))


def print_bench(report: Report) -> None:
    print(printable(report.loop.model))
    if comparison := report.comparison:
        _print_table(tables.comparison_table(comparison, SIDES))
        _print_table(tables.changes_table(comparison, SIDES))
        print("", *tables.comparison_notes(comparison, SIDES), sep="\n")
    else:
        print("No task has been finished by both sides yet.")
    for name, side in zip(SIDES, (report.baseline, report.loop), strict=True):
        _print_causes(side, f"{name}. ")
    print(FALSE_DONE)
    print(f"Spent in all: {tables.dollars(report.spent_usd)}.")
    print(printable(f"Results: {Path(report.loop.folder).parent}"))
    for origin in report.origins[-1:]:
        print(printable(f"To reproduce them: {origin.command}"))


def agree(forecast: Sequence[str], operator: Operator) -> None:
    _say("\n".join(forecast))
    if not operator.confirm("Start?"):
        raise UsageError("Nothing was started. --yes starts it without asking.")


def tell(urls: Sequence[str], *sides: Summary) -> None:
    """One notice for the batch, and none for each of its runs."""
    scored, jobs = sum(it.total.scored for it in sides), sum(it.total.jobs for it in sides)
    title = f"longdesk: a batch has ended with {scored} of {jobs} jobs scored"
    where = " and ".join(side.folder for side in sides)
    notices.send(urls, Notice(title, f"Its results are in {where}.", kind="info"))


def explain_ending(halt: Halt | None, *sides: Summary) -> int:
    """Says why jobs are left, if any are, and returns the exit code."""
    totals = [side.total for side in sides]
    if halt and any(total.unfinished for total in totals):
        code, text = ENDINGS[halt]
        if halt == "cap" and any(total.cost_usd is None for total in totals):
            text += " A cautious price was assumed where none is known. --price states one."
        _say(text)
        return code
    return 0 if all(total.scored == total.jobs for total in totals) else 1


def print_check(report: CheckReport) -> None:
    for task in report.tasks:
        if task.obstacles:
            print(printable(f"{task.domain}/{task.id}: {'; '.join(task.obstacles)}"))
    where = ", ".join(f"{count} on {machine}" for machine, count in report.machines.items())
    count = f"{report.can_run} of {len(report.tasks)} tasks can run{where and f': {where}'}."
    print(printable("\n".join([count, *report.notes])))


def print_comparison(comparison: Comparison) -> None:
    for name, side in (("First: ", comparison.first), ("Second:", comparison.second)):
        print(printable(f"{name} {side.folder} ({side.title})"))
    _print_table(tables.comparison_table(comparison))
    _print_table(tables.changes_table(comparison))
    print("", *tables.comparison_notes(comparison), sep="\n")


def _print_causes(summary: Summary, side: str = "") -> None:
    for table in (tables.errors_table(summary), tables.refusals_table(summary)):
        print(f"\n{side}{table.title}\n" if table.rows else "", end="")
        for task, *stage, cause in table.rows:
            print(printable(f"{task}{''.join(f' ({it})' for it in stage)}: {cause}"))


def _print_table(table: tables.Table) -> None:
    if not table.rows:
        return
    drawn = rich.table.Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1)
    )
    for index, name in enumerate(table.header):
        words = index < table.words
        drawn.add_column(name, justify="left" if words else "right", overflow="fold")
    for row in table.rows:
        drawn.add_row(*(Text(printable(str(cell))) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else PIPE_WIDTH)
    console.print(Text(f"\n{table.title}", "bold"), drawn)


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
