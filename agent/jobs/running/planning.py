"""From what the user asked for to a finished batch: what is left to do, and where it runs."""

import hashlib
import json
import math
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from longdesk.agent.jobs.osworld.confined import Evaluators
from longdesk.agent.jobs.results import registry
from longdesk.agent.jobs.results.folder import Manifest, Planned, ResultsFolder
from longdesk.agent.jobs.results.report import write_summaries
from longdesk.agent.jobs.results.summary import Summary
from longdesk.agent.jobs.running.batch import Batch, Halt, LocalPool, Progress
from longdesk.agent.jobs.running.checking import (
    known_obstacles,
    needs_upstream,
    upstream_vocabulary,
)
from longdesk.agent.jobs.running.job import Job, JobResult, JobSettings, Pool
from longdesk.agent.jobs.running.machines import fresh_machine, scratch_folder
from longdesk.agent.jobs.tasks.loading import Entry
from longdesk.agent.runner import Operator, preflight
from longdesk.agent.settings import RunOptions
from longdesk.core.errors import UsageError

# Where a model is reached has no bearing on a score, and an address may hold a key. A price may
# be stated only once the batch has said that it needs one.
UNRECORDED = ("base_url", "key_variable", "prices")


@dataclass(frozen=True)
class Plan:
    entries: Sequence[Entry]
    settings: JobSettings
    repeats: int = 1
    parallel: int = 1
    max_cost: float | None = None
    ray: str | None = None

    def __post_init__(self) -> None:
        if self.max_cost is not None and not 0 < self.max_cost < math.inf:
            raise UsageError(f"--max-cost takes an amount above 0, not {self.max_cost:g}.")
        if self.settings.baseline and (self.options.checks or self.options.protect):
            raise UsageError("--baseline checks nothing, so it cannot honour --check or --protect.")

    @property
    def options(self) -> RunOptions:
        return RunOptions.model_validate(self.settings.options)

    def manifest(self) -> Manifest:
        settings = self.options.model_dump(mode="json") | {
            "screen": self.settings.options.get("screen"),
            "approve": self.settings.approve,
        }
        return Manifest(
            agent="baseline" if self.settings.baseline else "longdesk",
            model=self.options.choice("gui").spec,
            settings={k: v for k, v in settings.items() if not k.endswith(UNRECORDED)},
            tasks=[
                Planned(
                    domain=entry.domain, id=entry.id, repeats=self.repeats, digest=_digest(entry)
                )
                for entry in self.entries
            ],
        )


def run_plan(
    plan: Plan, folder: Path, progress: Progress, operator: Operator
) -> tuple[Summary, Halt | None]:
    """Runs each job that has no score yet, so the same call resumes a batch."""
    with scratch_folder() as scratch, fresh_machine(plan.options, scratch, operator) as machine:
        preflight(plan.options, machine)
        if not plan.ray:
            machine.check()
    with ResultsFolder.hold(folder, plan.manifest()) as results:
        registry.remember(folder)
        batch = Batch(results, progress, plan.max_cost)
        so_far = [
            (entry, results.result(entry.domain, entry.id, repeat))
            for repeat in range(1, plan.repeats + 1)
            for entry in plan.entries
        ]
        scored = [result for _, result in so_far if result.state == "scored"]
        left = [(entry, result.repeat) for entry, result in so_far if result.state != "scored"]
        jobs, rejected = _sort_out(plan, left, operator, root=machine.abilities.root)
        with progress.showing(len(so_far), scored, batch.spent), _stopped_by_signals(batch):
            for result in rejected:
                batch.record(result)
            if jobs:
                batch.run(jobs, _pool(plan))
        return write_summaries(results), batch.halt


def _sort_out(
    plan: Plan, left: list[tuple[Entry, int]], operator: Operator, *, root: bool
) -> tuple[list[Job], list[JobResult]]:
    """The jobs to run, and errors for those that cannot."""
    settings, vocabulary = plan.settings, None

    def obstacles(entry: Entry) -> list[str]:
        unchecked = entry.task and not settings.checked
        return [] if unchecked else known_obstacles(entry, settings, vocabulary, root=root)

    if not plan.ray and needs_upstream([e for e, _ in left if not obstacles(e)], settings):
        vocabulary = upstream_vocabulary(Evaluators.of(settings, operator.notify), operator)
    jobs, rejected = [], []
    for entry, repeat in left:
        if (found := obstacles(entry)) or entry.task is None:
            result = JobResult(domain=entry.domain, id=entry.id, repeat=repeat, state="error")
            result.stage, result.error = "check", "; ".join(found)
            rejected.append(result)
        else:
            jobs.append(Job(task=entry.task, id=entry.id, settings=settings, repeat=repeat))
    return jobs, rejected


def _pool(plan: Plan) -> Pool:
    if plan.ray is None:
        return LocalPool(plan.parallel)
    from longdesk.agent.jobs.running.cluster import RayPool

    return RayPool(plan.ray, plan.settings)


def _digest(entry: Entry) -> str:
    if (task := entry.task) is None:
        return ""
    written = json.dumps(task.model_dump(mode="json", exclude={"file"}), sort_keys=True)
    return hashlib.sha256(task.file.read_bytes() if task.is_class else written.encode()).hexdigest()


@contextmanager
def _stopped_by_signals(batch: Batch) -> Iterator[None]:
    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    earlier = {number: signal.signal(number, lambda *_: batch.stop()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
