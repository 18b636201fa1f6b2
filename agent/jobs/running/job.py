"""One attempt at one task: what it needs, what comes of it, and where it can be run."""

from concurrent.futures import Future
from pathlib import Path
from typing import Any, Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field

from longdesk.agent.jobs.tasks.examiner import Part
from longdesk.agent.jobs.tasks.task import Task
from longdesk.agent.loop.metering import Charge
from longdesk.core.usage import Usage

Stage = Literal["check", "machine", "set-up", "run", "scoring", "worker"]
Scorer = Literal["auto", "upstream", "builtin"]
FULL_MARKS = 1 - 1e-9  # weights that add up to 1 rarely do so exactly


class JobSettings(BaseModel):
    """What all jobs of a batch share."""

    model_config = ConfigDict(frozen=True)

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


class Job(BaseModel):
    """Plain data, so it can be sent to another machine."""

    model_config = ConfigDict(frozen=True)

    task: Task
    id: str
    """As its index lists it, which names its results. The task's own id names only its cache."""
    settings: JobSettings
    repeat: int = 1
    allowance_usd: float | None = None
    """What the batch's cap leaves for it. A job that this cuts short is `unfinished`."""

    @property
    def cache(self) -> Path:
        return self.settings.cache / self.task.id


class JobResult(BaseModel):
    domain: str
    id: str
    repeat: int = 1
    state: Literal["scored", "error", "unfinished"]
    score: float | None = None
    partial_scores: list[Part] = Field(default_factory=list)
    stage: Stage | None = None
    """Where the error arose."""
    error: str = ""
    evaluator: str = ""
    run: str = ""
    status: str = ""
    """How the run ended, in its own opinion."""
    reason: str | None = None
    reply: str = ""
    rounds: int = 0
    usage: dict[str, Usage] = Field(default_factory=dict)
    """By role."""
    seconds: float = 0.0
    """Of the run alone, without the machine's start, set-up and scoring."""

    @classmethod
    def of(cls, job: Job, **fields: Any) -> "JobResult":
        return cls(domain=job.task.domain, id=job.id, repeat=job.repeat, **fields)

    @property
    def name(self) -> str:
        return f"{self.domain}/{self.id}"

    @property
    def passed(self) -> bool:
        return self.score is not None and self.score >= FULL_MARKS

    @property
    def false_done(self) -> bool:
        return self.status == "done" and self.score == 0

    @property
    def total_usage(self) -> Usage:
        return sum(self.usage.values(), Usage())


class Monitor:
    """A batch's live view of one job. This one sees nothing and never stops it."""

    def started(self, run_id: str) -> None:
        """The task is set up, and its run exists."""

    def spent(self, charge: Charge) -> None:
        """A model has replied."""

    def should_stop(self) -> bool:
        return False

    def may_spend(self) -> bool:
        """False once the batch's cap is reached. A run that has ended is still scored."""
        return True


class Pool(Protocol):
    """Where jobs run: each comes to `longdesk.agent.jobs.running.attempt.run_job(job, folder)`."""

    @property
    def slots(self) -> int:
        """How many jobs may be under way at once."""

    def submit(self, job: Job, folder: Path, monitor: Monitor) -> Future[JobResult]:
        """When the future is done, the job's files are in `folder` on this machine."""

    def close(self) -> None:
        """End what is still under way, and return when it has ended."""
