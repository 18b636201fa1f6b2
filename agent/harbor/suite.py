"""Terminal-Bench for `longdesk jobs`. Harbor builds, times and verifies each task."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from longdesk.agent.harbor.settings import NEUTRAL, refuse_what_harbor_decides
from longdesk.agent.jobs.running.job import JobSettings
from longdesk.agent.jobs.running.suites import Needs, Suite
from longdesk.agent.jobs.tasks.loading import ListedTask
from longdesk.agent.jobs.tasks.task import Task
from longdesk.core.errors import UsageError
from longdesk.core.text import one_line

if TYPE_CHECKING:
    from longdesk.agent.jobs.running.attempt import Attempt

DATASET = "terminal-bench/terminal-bench-2-1"
PLACES = ("task.toml", "*/task.toml", "tasks/*/task.toml")


class HarborTask(Task):
    suite: ClassVar[str] = "terminal-bench"

    obstacles: tuple[str, ...] = ()


class TerminalBench(Suite):
    """Any tasks in Harbor's format, each in its own container, with a shell and no screen.

    `--machine`, `--network`, `--allow`, `--protect` and `--secret` are refused. The container needs
    bash and Python 3.9, which is installed if it is missing. There is no rollback, and no outputs
    are copied. Services that the executor started stay up for the verifier.

    A run that is out of time is scored on what it left. Harbor's own results are in `trial-*` in
    the job's folder.
    """

    name = HarborTask.suite
    own_machines = True
    paper: ClassVar[Mapping[str, Any]] = {"manager_timeout": 600, "auditor_timeout": 600}
    paper_repeats = 3
    paper_extras: ClassVar[Mapping[str, str]] = {"time_limit": "18000"}
    extras: ClassVar[Mapping[str, str]] = {
        "time_limit": "seconds for the agent and for the verifier, in place of each task's own"
    }

    def holds(self, source: Path) -> bool:
        return bool(_task_files(source))

    def tasks(self, source: Path | None) -> Iterable[ListedTask]:
        if not find_spec("harbor"):
            python = "" if sys.version_info >= (3, 12) else ", with Python 3.12 or newer"
            raise UsageError(
                f"These tasks need Harbor. In longdesk's folder{python}, run: "
                "pip install '.[harbor]'"
            )
        if source is None or not (files := _task_files(source)):
            raise UsageError(f"Give the folder that this makes: harbor download {DATASET}")
        return map(_listed, files)

    def completed(self, settings: JobSettings, source: Path | None) -> JobSettings:
        from harbor.environments.docker.docker import DockerEnvironment

        named = {} if settings.machine_named else {"machine": ""}
        refuse_what_harbor_decides(settings.options | named)
        if not re.fullmatch(r"[1-9]\d{0,8}", limit := settings.extras.get("time_limit", "1")):
            raise UsageError(f"time_limit takes whole seconds, not {limit!r}.")
        try:
            DockerEnvironment.preflight()
        except SystemExit as refusal:
            raise UsageError(str(refusal)) from refusal
        return settings.model_copy(update={"options": settings.options | {"machine": "harbor"}})

    def options(self, task: Task) -> dict[str, Any]:
        return dict(NEUTRAL)

    def needs(self, task: Task, settings: JobSettings) -> Needs:
        assert isinstance(task, HarborTask)
        return Needs(obstacles=task.obstacles)

    def downloads(self, tasks: Sequence[Task], settings: JobSettings) -> list[str]:
        images = f"Docker will fetch or build an image for each task that lacks one: {len(tasks)}."
        return [images, "Their containers reach the internet, unless a task forbids it."]

    def files(self, task: Task) -> Iterable[Path]:
        return filter(Path.is_file, task.file.resolve().parent.rglob("*"))

    def make(self, attempt: "Attempt") -> None:
        from longdesk.agent.harbor.trial import run_trial

        run_trial(attempt)


def _task_files(source: Path) -> list[Path]:
    source = source.absolute()
    folder = source.parent if source.name == "task.toml" else source
    return next(filter(None, (sorted(folder.glob(place)) for place in PLACES)), [])


def _listed(file: Path) -> ListedTask:
    """Harbor reads it, so what loads here is what it will run."""
    from harbor.models.task.task import Task as Original

    domain, id = "tasks", _folder_name(file.parent.name)
    try:
        original = Original(file.parent)
        domain = _folder_name(str(original.config.metadata.get("category") or domain))
        task = HarborTask(
            id=id,
            domain=domain,
            file=file,
            instruction="(given in steps)" if original.has_steps else original.instruction,
            obstacles=tuple(_obstacles(original.config)),
        )
    except (OSError, ValueError, RuntimeError) as error:
        return ListedTask(domain, id, None, f"{file.parent} is no task: {one_line(str(error))}")
    return ListedTask(domain, id, task)


def _obstacles(config: Any) -> Iterator[str]:
    if config.steps:
        yield "has steps, which only `harbor run` takes"
    if config.environment.mcp_servers:
        yield "needs MCP servers, which longdesk's roles cannot use"
    if config.environment.os != "linux":
        yield "needs a Windows container"
    # Harbor's own command would ask before it hands these over.
    asked = re.findall(r"\$\{(\w+)", str([config.environment.env, config.verifier.env]))
    if held := sorted(set(asked) & os.environ.keys()):
        yield f"would be given your {', '.join(held)}, which only `harbor run` asks about"


def _folder_name(text: str) -> str:
    return re.sub(r"^\W|[^\w.+-]", "_", text)[:100]
