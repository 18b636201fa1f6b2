"""Batches on a terminal. Results go to standard output, and all else to standard error."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import rich.progress
import rich.table
import typer
from rich import box
from rich.console import Console
from rich.text import Text

from longdesk.agent.backends.prices import assumption
from longdesk.agent.cli.results import print_json
from longdesk.agent.jobs.results import tables
from longdesk.agent.jobs.results.summary import Comparison, Summary
from longdesk.agent.jobs.running.batch import FAILURES_IN_A_ROW, Halt, Progress
from longdesk.agent.jobs.running.checking import CheckReport
from longdesk.agent.jobs.running.job import Job, JobResult
from longdesk.agent.runner import Operator
from longdesk.core.text import one_line, printable

PIPE_WIDTH = 200
COLOURS = {"good": "green", "warn": "yellow", "bad": "red", "neutral": "dim"}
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


class BatchDisplay(Progress):
    """A line for each job, and under them a bar if this is a terminal."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, highlight=False, soft_wrap=True)
        self._bar = rich.progress.Progress(
            rich.progress.BarColumn(bar_width=24),
            rich.progress.MofNCompleteColumn(),
            "· passed {task.fields[passed]} · errors {task.fields[errors]}",
            "· ${task.fields[usd]:,.2f} ·",
            rich.progress.TimeElapsedColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("", passed=0, errors=0, usd=0.0)
        self._passed = self._errors = 0

    @contextmanager
    def showing(self, total: int, scored: Sequence[JobResult], usd: float) -> Iterator[None]:
        if scored:
            _say(f"Already scored: {len(scored)} of {total}.")
        self._passed = sum(result.passed for result in scored)
        self._bar.update(
            self._task, total=total, completed=len(scored), passed=self._passed, usd=usd
        )
        with self._bar:
            yield

    def started(self, job: Job, run_id: str) -> None:
        name = tables.label(JobResult.of(job, state="unfinished"))
        self._console.print(Text(f"start  {name}  run {run_id}", "dim"))

    def spent(self, usd: float) -> None:
        self._bar.update(self._task, usd=usd)

    def assuming(self, spec: str) -> None:
        self._console.print(Text(printable(assumption(spec)), "yellow"))

    def finished(self, result: JobResult) -> None:
        self._passed += result.passed
        self._errors += result.state == "error"
        advance = int(result.state != "unfinished")
        self._bar.update(
            self._task, advance=advance, passed=self._passed, errors=self._errors, refresh=True
        )
        mark = "error" if result.error else tables.points(result.score)
        colour = COLOURS[tables.tone(result)]
        said = one_line(result.error or tables.outcome(result), 300)
        self._console.print(
            Text.assemble((f"{mark:>5}", colour), f"  {tables.label(result)}  {said}")
        )


def show_summary(summary: Summary, *, as_json: bool) -> None:
    if as_json:
        print_json(summary.model_dump(mode="json"))
        return
    print(printable(summary.title))
    _show(tables.scores_table(summary))
    _show(tables.spending_table(summary))
    _show(tables.usage_table(summary))
    if (errors := tables.errors_table(summary)).rows:
        print(f"\n{errors.title}")
        for task, stage, cause in errors.rows:
            print(printable(f"{task} ({stage}): {cause}"))
    print("\nFalse done: runs that said done but scored 0, of all that said done.")
    for note in tables.summary_notes(summary):
        print(printable(note))
    print(printable(f"Page: {Path(summary.folder, 'summary.html')}"))


def explain_ending(summary: Summary, halt: Halt | None) -> int:
    """Says why jobs are left, if any are, and returns the exit code."""
    if halt and summary.total.unfinished:
        code, text = ENDINGS[halt]
        if halt == "cap" and summary.total.cost_usd is None:
            text += " A cautious price was assumed where none is known. --price states one."
        _say(text)
        return code
    return 0 if summary.total.scored == summary.total.jobs else 1


def show_check(report: CheckReport, *, as_json: bool) -> None:
    if as_json:
        print_json(report.model_dump(mode="json"))
        return
    for task in report.tasks:
        if task.obstacles:
            print(printable(f"{task.domain}/{task.id}: {'; '.join(task.obstacles)}"))
    count = f"{report.can_run} of {len(report.tasks)} tasks can run on {report.machine}."
    print(printable("\n".join([count, *report.notes])))


def show_comparison(comparison: Comparison, *, as_json: bool) -> None:
    if as_json:
        print_json(comparison.model_dump(mode="json"))
        return
    for name, side in (("First: ", comparison.first), ("Second:", comparison.second)):
        print(printable(f"{name} {side.folder} ({side.title})"))
    _show(tables.comparison_table(comparison))
    _show(tables.changes_table(comparison))
    print("", *tables.comparison_notes(comparison), sep="\n")


def _show(table: tables.Table) -> None:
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
