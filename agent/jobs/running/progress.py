"""What a batch shows on standard error while it runs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import rich.progress
from rich.console import Console
from rich.text import Text

from longdesk.agent.backends.prices import assumption
from longdesk.agent.jobs.results import tables
from longdesk.agent.jobs.results.result import JobResult
from longdesk.agent.jobs.running.job import Job
from longdesk.core.text import one_line, printable

COLOURS = {"good": "green", "warn": "yellow", "bad": "red", "neutral": "dim"}


class Progress:
    """A line for each job, and under them a bar if this is a terminal."""

    def __init__(self, *, two_sides: bool = False) -> None:
        self._two_sides = two_sides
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
        """Lasts as long as the batch. `scored` and `usd` are from before it was resumed."""
        if scored:
            self._console.print(f"Already scored: {len(scored)} of {total}.")
        self._passed = sum(result.passed for result in scored)
        self._bar.update(
            self._task, total=total, completed=len(scored), passed=self._passed, usd=usd
        )
        with self._bar:
            yield

    def started(self, job: Job, run_id: str) -> None:
        name = tables.label(job.result(state="unfinished")) + self._side(job.settings.baseline)
        self._console.print(Text(f"start  {name}  run {run_id}", "dim"))

    def spent(self, usd: float) -> None:
        self._bar.update(self._task, usd=usd)

    def assuming(self, spec: str) -> None:
        self._console.print(Text(printable(assumption(spec)), "yellow"))

    def finished(self, result: JobResult, baseline: bool) -> None:
        self._passed += result.passed
        self._errors += result.state == "error" and not result.refused
        advance = int(result.state != "unfinished")
        self._bar.update(
            self._task, advance=advance, passed=self._passed, errors=self._errors, refresh=True
        )
        mark = "" if result.refused else "error" if result.error else tables.points(result.score)
        colour = COLOURS[tables.tone(result)]
        said = "refused: " * result.refused + one_line(result.error or tables.outcome(result), 300)
        self._console.print(
            Text.assemble(
                (f"{mark:>5}", colour), f"  {tables.label(result)}{self._side(baseline)}  {said}"
            )
        )

    def _side(self, baseline: bool) -> str:
        return (" (baseline)" if baseline else " (loop)") * self._two_sides
