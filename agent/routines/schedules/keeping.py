"""A schedule's account of its runs: what they cost, what they wrote, and which of them stay."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from longdesk.agent.delivery.applications import Application, applications, is_half_applied
from longdesk.agent.journal import FILE_NAME
from longdesk.agent.routines.schedules.schedule import UNFINISHED, Schedule, Turn
from longdesk.agent.runs import Run
from longdesk.agent.runs.run import RunBusy, RunOpen
from longdesk.agent.views import rows

#: A schedule remembers this many of the times that it was due.
MOST_HISTORY = 500
RECORDS = ("report.md", rows.FILE_NAME)


def run_of(turn: Turn, home: Path) -> Run:
    return Run(home / "runs" / turn.run)


def catch_up(schedule: Schedule, home: Path) -> None:
    """Also with ended runs, which their user may have resumed or deleted."""
    for turn in schedule.kept:
        with closing(run_of(turn, home)) as run:
            if not (run.folder / FILE_NAME).exists():
                turn.deleted = True
            elif (seq := run.journal.latest()[0].seq) != turn.seq or turn.status in UNFINISHED:
                _take_in(schedule, turn, run, seq)


def _take_in(schedule: Schedule, turn: Turn, run: Run, seq: int) -> None:
    from longdesk.agent.loop.metering import Meter  # The loop is slow to import.

    if seq == turn.seq and (turn.status != "running" or run.live):
        return
    meter = Meter(run.options)
    meter.catch_up(run.journal)
    schedule.spent_usd += meter.usd - turn.cost_usd
    turn.cost_usd, turn.seq, turn.status = meter.usd, seq, run.summary().status
    turn.started = bool(run.journal.latest("run_started"))


def written(schedule: Schedule, home: Path) -> set[str]:
    """The digest of each file that one of its runs has applied."""
    return {
        change.after.content
        for turn in schedule.kept
        for folder in applications(run_of(turn, home).folder)
        for change in Application(folder).changes
    }


def make_room(schedule: Schedule, home: Path, results: Path) -> bool:
    """Deletes old runs until one more may be kept. Their results and reports move to `results`."""
    for turn in schedule.kept:
        if len(schedule.kept) < schedule.terms.keep:
            break
        with suppress(RunBusy, RunOpen), closing(run_of(turn, home)) as run:
            with run.owned():
                if not _may_go(run):
                    continue
                _rescue(run, results / run.id)
            if not run.options.output:
                turn.results = str(results / run.id / "outputs")
            run.delete()
            turn.deleted = True
    shorten_history(schedule)
    return len(schedule.kept) < schedule.terms.keep


def shorten_history(schedule: Schedule) -> None:
    spare = [turn for turn in schedule.history[:-MOST_HISTORY] if turn.deleted or not turn.run]
    schedule.history = [turn for turn in schedule.history if turn not in spare]


def _may_go(run: Run) -> bool:
    """Not if its machine's disk holds the only copy of a result."""
    summary = run.summary()
    return not (summary.status in UNFINISHED or summary.undelivered or is_half_applied(run.folder))


def _rescue(run: Run, place: Path) -> None:
    place.mkdir(mode=0o700, parents=True, exist_ok=True)
    for source in _worth_keeping(run):
        shutil.move(source, place / source.name)


def _worth_keeping(run: Run) -> Iterator[Path]:
    """`applied` holds the user's originals that the run replaced."""
    for name in ("outputs", "applied", *RECORDS):
        if (path := run.folder / name).is_file() or (path.is_dir() and os.listdir(path)):
            yield path
