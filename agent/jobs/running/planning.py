"""From what the user asked for to a finished batch: what is left to do, and where it runs."""

import hashlib
import json
import math
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from longdesk.agent.jobs.results import registry
from longdesk.agent.jobs.results.folder import Manifest, Origin, Planned, ResultsFolder
from longdesk.agent.jobs.results.report import write_summaries
from longdesk.agent.jobs.results.result import JobResult
from longdesk.agent.jobs.results.summary import Summary
from longdesk.agent.jobs.running.attempt import run_job
from longdesk.agent.jobs.running.batch import Batch, Halt, Pool
from longdesk.agent.jobs.running.checking import assess
from longdesk.agent.jobs.running.job import Job, JobSettings
from longdesk.agent.jobs.running.machines import fresh_machine, scratch_folder
from longdesk.agent.jobs.running.progress import Progress
from longdesk.agent.jobs.running.suites import Suite
from longdesk.agent.jobs.tasks.loading import ListedTask
from longdesk.agent.loop.control import Operator
from longdesk.agent.loop.episodes import load_adapters
from longdesk.agent.runner import preflight
from longdesk.core.errors import UsageError
from longdesk.core.role import EXECUTORS, uses_screen

# Where a model is reached has no bearing on a score, and an address may hold a key. A price may
# be stated only once the batch has said that it needs one.
UNRECORDED = ("base_url", "key_variable", "prices")


@dataclass(frozen=True)
class Plan:
    suite: Suite
    entries: Sequence[ListedTask]
    settings: JobSettings
    repeats: int = 1
    parallel: int = 1
    max_cost: float | None = None
    ray: str | None = None
    origin: Origin | None = None

    def __post_init__(self) -> None:
        if self.max_cost is not None and not 0 < self.max_cost < math.inf:
            raise UsageError(f"--max-cost takes an amount above 0, not {self.max_cost:g}.")
        if unknown := sorted(self.settings.extras.keys() - self.suite.extras.keys()):
            known = "; ".join(f"{name}: {text}" for name, text in self.suite.extras.items())
            raise UsageError(f"These tasks have no setting {unknown[0]}. {known}".strip())
        options = self.settings.run_options
        if self.settings.baseline and (options.checks or options.protect):
            raise UsageError("--baseline checks nothing, so it cannot honour --check or --protect.")

    def manifest(self) -> Manifest:
        settings = self.settings.run_options.model_dump(mode="json") | {
            "screen": self.settings.options.get("screen"),
            "timezone": self.settings.options.get("timezone"),
            "locale": self.settings.options.get("locale"),
            "approve": self.settings.approve,
            **self.settings.extras,
        }
        return Manifest(
            agent="baseline" if self.settings.baseline else "longdesk",
            model=self.settings.run_options.choice(next(filter(uses_screen, EXECUTORS))).spec,
            settings={k: v for k, v in settings.items() if not k.endswith(UNRECORDED)},
            origins=[self.origin] if self.origin else [],
            tasks=[
                Planned(
                    domain=entry.domain, id=entry.id, repeats=self.repeats, digest=_digest(entry)
                )
                for entry in self.entries
            ],
        )


def run_plans(plans: Mapping[Path, Plan], operator: Operator) -> tuple[list[Summary], Halt | None]:
    """Runs each job that has no score yet, so the same call resumes a batch.

    The plans, by results folder, differ only in being the baseline's. They share one cap.
    """
    plan = next(iter(plans.values()))
    options = plan.settings.run_options
    if plan.suite.own_machines:
        load_adapters(options)
    else:
        with scratch_folder() as scratch, fresh_machine(options, scratch, operator) as machine:
            preflight(options, machine)
    with ExitStack() as held:
        sides = {}
        for folder, each in plans.items():
            results = held.enter_context(ResultsFolder.hold(folder, each.manifest()))
            sides[each.settings.baseline] = results
            registry.remember(folder)
        batch = Batch(sides, progress := Progress(two_sides=len(sides) > 1), plan.max_cost)
        so_far = [
            (entry, side, sides[side].result(entry.domain, entry.id, repeat))
            for repeat in range(1, plan.repeats + 1)
            for entry, side in _in_turn(plan.entries, list(sides))
        ]
        scored = [result for *_, result in so_far if result.state == "scored"]
        left = [(entry, side, it.repeat) for entry, side, it in so_far if it.state != "scored"]
        jobs, rejected = _sort_out(plan, left, operator)
        with progress.showing(len(so_far), scored, batch.spent), _stopped_by_signals(batch):
            for result, side in rejected:
                batch.record(result, side)
            if jobs:
                batch.run(jobs, _pool(plan))
        return [write_summaries(results) for results in sides.values()], batch.halt


def _in_turn(entries: Sequence[ListedTask], sides: list[bool]) -> Iterator[tuple[ListedTask, bool]]:
    """With two sides, wherever it is cut off, both have had the same fair sample of the tasks."""
    if len(sides) > 1:
        entries = sorted(entries, key=lambda entry: hashlib.sha256(entry.name.encode()).digest())
    for number, entry in enumerate(entries):
        yield from ((entry, side) for side in (sides[::-1] if number % 2 else sides))


def _sort_out(
    plan: Plan, left: list[tuple[ListedTask, bool, int]], operator: Operator
) -> tuple[list[Job], list[tuple[JobResult, bool]]]:
    """The jobs to run, and refusals of those that cannot, each with its side."""
    entries = {entry.name: entry for entry, *_ in left}
    assessed = assess(plan.suite, [*entries.values()], plan.settings, operator, here=not plan.ray)
    checked = dict(zip(entries, assessed, strict=True))
    jobs, rejected = [], []
    for entry, side, repeat in left:
        if (found := checked[entry.name].obstacles) or entry.task is None:
            result = JobResult(domain=entry.domain, id=entry.id, repeat=repeat, state="error")
            result.stage, result.error = "check", "; ".join(found)
            rejected.append((result, side))
        else:
            settings = plan.settings.model_copy(update={"baseline": side})
            job = Job(task=entry.task, id=entry.id, settings=settings, repeat=repeat)
            jobs.append(job.model_copy(update={"machine": checked[entry.name].machine}))
    return jobs, rejected


def _pool(plan: Plan) -> Pool:
    if plan.ray is None:
        return Pool(plan.parallel, run_job)
    from longdesk.agent.jobs.running.cluster.pool import RayPool

    return RayPool(plan.ray, plan.settings)


def _digest(entry: ListedTask) -> str:
    if (task := entry.task) is None:
        return ""
    unsaid = {"timezone", "locale"} - task.model_fields_set
    written = json.dumps(task.model_dump(mode="json", exclude={"file", *unsaid}), sort_keys=True)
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
