"""Fills a home with runs, routines, schedules and a batch, in a small or a large size."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks.dashboard.search import fill
from longdesk.agent import api
from longdesk.agent.jobs.results.folder import Manifest, Planned, ResultsFolder
from longdesk.agent.jobs.results.registry import known_batches, remember
from longdesk.agent.jobs.results.result import JobResult
from longdesk.agent.routines.api import save_routine
from longdesk.agent.routines.schedules import keeping
from longdesk.agent.routines.schedules.api import schedule_routine
from longdesk.agent.routines.schedules.schedule import Turn
from longdesk.agent.routines.schedules.store import ScheduleStore
from longdesk.agent.runs import RunStore
from tests.support.stories import Story

STEPS = 10
EDIT = "cd ~/Desktop/archive && find . -type f -exec sed -i s/draft/final/ {} +"
"""What the scripted executor is to run. It changes every file."""


class Size(NamedTuple):
    runs: int
    rounds: int
    files: int
    rows: int
    routines: int
    """As many schedules."""
    jobs: int


SMALL, LARGE = Size(5, 3, 10, 10, 2, 3), Size(2000, 250, 20_000, 100_000, 50, 1000)


@dataclass
class Stock:
    folder: Path
    """The input, whose `table.csv` has all the rows."""
    wide: str
    """A real run, which changed every file in it."""
    long: str
    """A run of many rounds."""
    picture: str
    batch: str

    @classmethod
    def of(cls, size: Size, home: Path) -> "Stock":
        fill(RunStore(), size.runs)
        folder = _archive(home / "archive", size)
        wide = api.run_task("Mark each note in the folder archive as final", [folder])
        assert wide.status == "done", wide.reply
        long, picture = _long_run(size.rounds)
        _routines(size, wide.id, long, folder)
        return cls(folder, wide.id, long, picture, _batch(home / "batch", size.jobs, long))


def _archive(folder: Path, size: Size) -> Path:
    for number in range(size.files - 1):
        (note := folder / f"box{number // 500}" / f"{number}.txt").parent.mkdir(0o700, True, True)
        note.write_text(f"Note {number}, draft\n")
    rows = (f"{number},{number * 7 % 1000},draft\n" for number in range(size.rows))
    (folder / "table.csv").write_text("Number,Amount,State\n" + "".join(rows))
    return folder


def _long_run(rounds: int) -> tuple[str, str]:
    story = Story(max_rounds=1000)
    picture = story.picture()
    with story.run.journal.transaction():
        for number in range(rounds):
            story.begin("gui" if number % 2 else "cli", goal=f"Do part {number}")
            for step in range(STEPS):
                if number % 2:
                    story.call("key", {"text": f"F{step + 1}"})
                    story.result(images=(picture,))
                else:
                    story.call("bash", {"command": f"sort notes.txt > {'part' * (step + 1)}.txt"})
                    story.result("exit code 0")
            story.claim(path=f"/home/user/part{number}.txt")
            story.audit(seen="A row of the sheet\n" * 80, closing=number == rounds - 1)
    story.end().close()
    return story.run.id, picture


def _routines(size: Size, wide: str, long: str, folder: Path) -> None:
    save_routine(long, "long")
    saved = Path(save_routine(wide, "wide").path)
    store, runs = ScheduleStore(), iter(RunStore().names()[2:])
    schedule_routine("wide", "monthly 1 03:00", name="monthly0", inputs=[folder])
    schedule = store.load("monthly0")
    for number in range(size.routines):
        shutil.copy(saved, saved.with_stem(f"copy{number}"))
        kept = (run for _, run in zip(range(schedule.terms.keep), runs, strict=False))
        schedule.name = f"monthly{number}"
        schedule.history = [Turn(due=1, began=1, run=run) for run in kept]
        keeping.catch_up(schedule, store.home)  # As the daemon does.
        store.save(schedule)


def _batch(path: Path, jobs: int, run: str) -> str:
    tasks = [Planned(domain=f"domain{number % 10}", id=f"job{number}") for number in range(jobs)]
    manifest = Manifest(agent="longdesk", model="scripted", settings={}, tasks=tasks)
    with ResultsFolder.hold(path, manifest) as results:
        for task in tasks:
            scored = {"state": "scored", "score": 1, "run": run * (task is tasks[-1])}
            results.record(JobResult(domain=task.domain, id=task.id, **scored))
    remember(path)
    return known_batches()[0].id
