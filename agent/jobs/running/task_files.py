"""Tasks in OSWorld's format, whoever wrote them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from longdesk.agent.jobs import builtin
from longdesk.agent.jobs.osworld import environment
from longdesk.agent.jobs.osworld.evaluator import UpstreamEvaluator
from longdesk.agent.jobs.running import prerequisites
from longdesk.agent.jobs.running.job import Job, JobSettings
from longdesk.agent.jobs.running.suites import FILES, Needs, Suite
from longdesk.agent.jobs.tasks.downloads import fetch_missing, missing_files
from longdesk.agent.jobs.tasks.evaluator import Evaluator, EvaluatorError, TaskInputs
from longdesk.agent.jobs.tasks.loading import SUITE, ListedTask, listed_tasks
from longdesk.agent.jobs.tasks.task import Task
from longdesk.core.errors import UsageError

OSWORLD_SCREEN = "1920x1080"  # Some of its tasks click at fixed places.
ELSEWHERE = {"timezone": "America/Los_Angeles"}  # A task that asks for UTC must not find it.


class TaskFiles(Suite):
    """Task files, folders and indexes in OSWorld's format, and task classes in Python.

    A class has `instruction`, `setup(setup_controller, use_proxy)` and `evaluate(env)`, which
    returns a number, or a `score` with `partial_scores`. It is its file's `get_task()`,
    `TASK_CLASS`, `Task` or only such class. In a JSON file, an unknown key in a step or the
    evaluator is refused unless it starts with `_`.
    """

    name = FILES
    extras: ClassVar[Mapping[str, str]] = {
        "judge": "the model that plays judges and simulated users",
        "assets": "your copy of OSWorld 2.0's assets",
    }

    def tasks(self, source: Path | None) -> Iterable[ListedTask]:
        if source is None:
            raise UsageError(f"Give the path of your copy of {self.name}.")
        return listed_tasks(source)

    def options(self, task: Task) -> dict[str, Any]:
        if not task.from_osworld:
            return task.conventions
        sets_zone = "timedatectl" in str(task.getters) and "timezone" not in task.model_fields_set
        return {"screen": OSWORLD_SCREEN} | task.conventions | (ELSEWHERE if sets_zone else {})

    def needs(self, task: Task, settings: JobSettings) -> Needs:
        return prerequisites.needs(task, settings)

    def downloads(self, tasks: Sequence[Task], settings: JobSettings) -> list[str]:
        notes, files = [], 0
        upstream = any(map(settings.scored_upstream, tasks))
        if upstream and not (settings.own_python or environment.is_installed()):
            notes.append("The first run will install OSWorld's evaluators, about 1.3 GB.")
        for task in tasks:
            with suppress(EvaluatorError):
                files += len(missing_files(task, settings.cache / task.id))
        if files:
            notes.append(f"Files that a run will download to {settings.cache}: {files}.")
        return notes

    def fetch(self, job: Job, check_stop: Callable[[], None]) -> None:
        fetch_missing(job.task, job.cache, check_stop)

    def files(self, task: Task) -> Iterator[Path]:
        root = task.file.resolve().parent
        yield from builtin.local_files(task)
        if task.is_class:
            yield from root.glob("*.py")
            yield from (root / task.file.stem).rglob("*")
        uploads = (root / name for name in task.uploads)
        yield from (it for it in uploads if it.is_file() and it.resolve().is_relative_to(root))

    def evaluator(self, job: Job, inputs: TaskInputs) -> Evaluator:
        if not job.settings.scored_upstream(job.task):
            return builtin.BuiltinEvaluator(inputs)
        return UpstreamEvaluator(
            inputs,
            job.settings.upstream_code(),
            inputs.folder / "evaluator.log",
            network=job.settings.run_options.network,
            check_stop=inputs.check_stop,
            judge=job.settings.judge().billing(inputs.spent),
            assets=job.settings.extras.get("assets", ""),
        )


class OwnSuite(TaskFiles):
    """longdesk's own tasks, which run on the sandbox and download nothing.

    Each scores 0 untouched, 1 with its reference solution, and less with each of a set of plausible
    fakes. Those of the domain `apps` cannot be done from the shell alone, and `lost_minutes` cannot
    be done at all.
    """

    name = "suite"
    usual_turns = 15

    def tasks(self, source: Path | None) -> Iterable[ListedTask]:
        return listed_tasks(source or SUITE)


class OsWorld(TaskFiles):
    """OSWorld, set up and scored by its own `desktop-env`, which has no access to your files.

    Upstream ignores a command that fails, so a missing program would give a plain 0. Such a task is
    refused instead. What only the work itself needs, such as a web search, comes from a
    model-labelled list. The screen is 1920x1080 unless you give `--screen`.

    Where upstream sleeps, longdesk waits for the machine's programs to rest. A lost machine is an
    error, and not a 0. There is no pool of proxies and no video, and the accessibility tree has no
    positions or spreadsheet cells.
    """

    name = "osworld"
    usual_turns = 25
