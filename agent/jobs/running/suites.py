"""What the runner asks of a suite of tasks. A suite has no loop of its own.

To add one, subclass `Suite` and add a line to `SUITES`. `web/infinity.py` is a short example.
"""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from longdesk.agent.jobs.running.job import Job, JobSettings
from longdesk.agent.jobs.tasks.evaluator import Evaluator, TaskInputs
from longdesk.agent.jobs.tasks.loading import ListedTask
from longdesk.agent.jobs.tasks.task import Task

if TYPE_CHECKING:
    from longdesk.agent.jobs.running.attempt import Attempt

FILES = "files"
ROOT_SEES_ALL = "needs a machine without root, since root could read or forge the page's state"
SUITES = {
    FILES: "longdesk.agent.jobs.running.task_files:TaskFiles",
    "suite": "longdesk.agent.jobs.running.task_files:OwnSuite",
    "osworld": "longdesk.agent.jobs.running.task_files:OsWorld",
    "osworld-2": "longdesk.agent.jobs.running.osworld_2:OsWorld2",
    "terminal-bench": "longdesk.agent.harbor.suite:TerminalBench",
    "weavebench": "longdesk.agent.jobs.running.weavebench:WeaveBench",
    "miniwob": "longdesk.agent.jobs.web.miniwob:MiniWoB",
    "webarena-infinity": "longdesk.agent.jobs.web.infinity:Infinity",
}
"""As `module:Class`, so that each is imported only to be used."""


@dataclass(frozen=True)
class Needs:
    """What a task asks of its machine, as far as can be told without starting one."""

    programs: frozenset[str] = frozenset()
    root: bool = False
    network: bool = False
    obstacles: tuple[str, ...] = ()
    """Why it cannot run on any machine."""
    profile: str = ""
    """What its machine is to be set up as, of `vm.machines.profiles`."""


class Suite(ABC):
    name: ClassVar[str]
    """Its key in `SUITES`, and the `suite` of its tasks."""
    paper: ClassVar[Mapping[str, Any]] = {}
    """The paper's `RunOptions`, where they are not those of its other suites."""
    paper_repeats: ClassVar[int] = 1
    paper_extras: ClassVar[Mapping[str, str]] = {}
    usual_turns: ClassVar[int] = 150
    """A guess at one job's replies of a model, for the first estimate of a batch's cost."""
    extras: ClassVar[Mapping[str, str]] = {}
    """The names that `--set` takes, each with its meaning."""
    own_machines: ClassVar[bool] = False
    """Its tasks bring their machines, so it overrides `make`, and `--machine` does not apply."""

    def holds(self, source: Path) -> bool:
        """Whether this file or folder is a copy of the suite, or of a part of it."""
        return False

    @abstractmethod
    def tasks(self, source: Path | None) -> Iterable[ListedTask]:
        """With no source, those of the usual copy. Raises `UsageError` if there is none."""

    def completed(self, settings: JobSettings, source: Path | None) -> JobSettings:
        """With what the copy's place says, such as where its scoring code is."""
        return settings

    def options(self, task: Task) -> dict[str, Any]:
        """The `RunOptions` that the task was written for. The batch's own win over them."""
        return task.conventions

    def needs(self, task: Task, settings: JobSettings) -> Needs:
        return Needs()

    def downloads(self, tasks: Sequence[Task], settings: JobSettings) -> list[str]:
        """A sentence for each thing that running these would download. Downloads nothing."""
        return []

    def fetch(self, job: Job, check_stop: Callable[[], None]) -> None:  # noqa: B027
        """Fill the job's cache, just before it starts. Raises `EvaluatorError` if that fails."""

    def files(self, task: Task) -> Iterable[Path]:
        """What another computer needs of the folder that holds the task's file."""
        return ()

    def evaluator(self, job: Job, inputs: TaskInputs) -> Evaluator:
        """Made before the machine starts, so that slow imports can go on meanwhile."""
        raise NotImplementedError

    def make(self, attempt: "Attempt") -> None:
        """Set up, run and score. An override calls `attempt.carry_out`, then `attempt.scored`."""
        attempt.on_fresh_machine()


def suite_named(name: str) -> Suite:
    suite: Suite = pkgutil.resolve_name(SUITES[name])()
    return suite


def suite_of(task: Task) -> Suite:
    return suite_named(task.suite)


def open_suite(source: Path) -> tuple[Suite, Path | None]:
    """From a suite's name, or from the path of a copy. A path that exists wins."""
    if not source.exists() and str(source) in SUITES.keys() - {FILES}:
        return suite_named(str(source)), None
    suites = map(suite_named, SUITES if source.exists() else ())
    return next((it for it in suites if it.holds(source)), suite_named(FILES)), source
