"""One attempt at one task: what it needs, and how its batch follows it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from longdesk.agent.jobs import builtin
from longdesk.agent.jobs.judging.model import JudgeModel
from longdesk.agent.jobs.osworld.confined import UpstreamCode
from longdesk.agent.jobs.osworld.environment import ensure_environment
from longdesk.agent.jobs.results.result import JobResult
from longdesk.agent.jobs.tasks.task import Task
from longdesk.agent.journal.events import Frozen
from longdesk.agent.loop.metering import Cost
from longdesk.agent.settings import RunOptions
from longdesk.vm.isolation.jail import require_linux

Scorer = Literal["auto", "upstream", "builtin"]


class JobSettings(Frozen):
    """What all jobs of a batch share."""

    options: dict[str, Any]
    """The `RunOptions` of each run, as JSON."""
    cache: Path
    """In upstream's layout: a folder for each task id."""
    download: bool = True
    """Whether files that the cache lacks may be fetched."""
    checkout: Path | None = None
    """An OSWorld checkout whose evaluators are used instead of the released ones."""
    evaluator_python: Path | None = None
    scorer: Scorer = "auto"
    password: str = "password"
    baseline: bool = False
    approve: bool = False
    """Whether steps that cannot be undone may run on a networked machine."""
    checked: bool = True
    """Whether a task that seems unable to run is an error, without being tried."""
    machine_named: bool = True
    """Whether the user chose the machine. If not, each task may get the one that suits it."""
    kept_gb: float = 5
    """The room for machines that are kept, so that their runs can be resumed."""
    extras: dict[str, str] = Field(default_factory=dict)
    """The suite's own settings, from `--set`."""

    @property
    def run_options(self) -> RunOptions:
        return RunOptions.model_validate(self.options)

    @property
    def own_python(self) -> Path | None:
        if self.evaluator_python is None and self.checkout:
            python = self.checkout / ".venv/bin/python"
            return python if python.exists() else None
        return self.evaluator_python

    def upstream_code(self, say: Callable[[str], None] = lambda text: None) -> UpstreamCode:
        """Installs the released evaluators if the user has named no Python that has others."""
        require_linux("a suite's own evaluators")
        return UpstreamCode(self.own_python or ensure_environment(say), self.checkout)

    def judge(self, usual: str = "") -> JudgeModel:
        """The one that the user has set, else the suite's `usual` one, else the auditor's."""
        options = self.run_options
        spec = self.extras.get("judge") or usual or options.choice("auditor").spec
        return JudgeModel(spec, options)

    def scored_upstream(self, task: Task) -> bool:
        """OSWorld's own tasks always are, even those that the built-in scorer could do."""
        if task.suite != Task.suite:
            return False
        if self.scorer != "auto":
            return self.scorer == "upstream"
        return task.from_osworld or bool(builtin.unsupported(task))


class Job(Frozen):
    """Plain data, so it can be sent to another machine."""

    task: Task
    id: str
    """As its index lists it, which names its results. The task's own id names only its cache."""
    settings: JobSettings
    repeat: int = 1
    machine: str = ""
    """In place of the batch's."""
    allowance_usd: float | None = None
    """What the batch's cap leaves for it. A job that this cuts short is `unfinished`."""

    @property
    def cache(self) -> Path:
        return self.settings.cache / self.task.id

    def result(self, **fields: Any) -> JobResult:
        return JobResult(domain=self.task.domain, id=self.id, repeat=self.repeat, **fields)


@dataclass(frozen=True)
class Monitor:
    """A batch's live view of one job."""

    started: Callable[[str], None]
    """Told the run's id, once the task is set up."""
    spent: Callable[[Cost], None]
    """Told of each reply of a model."""
    should_stop: Callable[[], bool]
    capped: Callable[[], bool]
    """True once the batch's cap is reached. A run that has ended is still scored."""
