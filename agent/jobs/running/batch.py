"""Feeds jobs to a pool, keeps the batch under its cost cap, and records each result once."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Literal

from longdesk.agent.jobs.results.folder import ResultsFolder
from longdesk.agent.jobs.results.report import write_summaries
from longdesk.agent.jobs.results.result import JobResult
from longdesk.agent.jobs.running.job import Job, Monitor
from longdesk.agent.jobs.running.progress import Progress
from longdesk.agent.jobs.running.suites import suite_of
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError
from longdesk.agent.loop.control import Operator
from longdesk.agent.loop.metering import Cost
from longdesk.core.errors import Stopped
from longdesk.core.text import one_line

Halt = Literal["stopped", "cap", "failing"]
#: Failures of the machine or the model in a row that end a batch.
FAILURES_IN_A_ROW = 3


class Pool:
    """Runs each job on a thread of this process."""

    def __init__(self, slots: int, run: Callable[[Job, Path, Monitor], JobResult]) -> None:
        self._slots, self._run, self._threads = slots, run, ThreadPoolExecutor(slots, "job")

    def slots(self) -> int:
        """How many jobs may be under way at once."""
        return self._slots

    def submit(self, job: Job, folder: Path, monitor: Monitor) -> Future[JobResult]:
        """When the future is done, the job's files are in `folder` on this machine."""
        return self._threads.submit(self._run, job, folder, monitor)

    def close(self) -> None:
        """Returns when all that is under way has ended."""
        self._threads.shutdown()


class Batch:
    def __init__(
        self, sides: Mapping[bool, ResultsFolder], progress: Progress, max_cost: float | None = None
    ) -> None:
        """`sides` are the results folders, by whether their jobs are the baseline's."""
        self.sides, self.progress, self.max_cost = sides, progress, max_cost
        self.halt: Halt | None = None
        """Why no more jobs are started."""
        self.spent = sum(results.spent() for results in sides.values())
        self._assumed_for: set[str] = set()
        self._under_way: dict[Future[JobResult], tuple[Job, list[float]]] = {}
        """With what each has been seen to spend."""
        self._operator = Operator(should_stop=lambda: self.halt == "stopped")
        self._failures = 0
        self._lock = threading.Lock()

    def stop(self) -> None:
        """Safe in a signal handler. Jobs under way are put down, and run again on resuming."""
        self.halt = "stopped"

    def run(self, jobs: Iterable[Job], pool: Pool) -> None:
        waiting = deque(jobs)
        try:
            while self.halt != "stopped" and (self._under_way or (waiting and not self.halt)):
                if waiting and not self.halt and len(self._under_way) < pool.slots():
                    self._start(waiting.popleft(), pool)
                elif wait(self._under_way, 0.1, FIRST_COMPLETED).done:
                    self._collect()
        except BaseException:
            self.stop()
            raise
        finally:
            pool.close()
            self._collect()

    def record(self, result: JobResult, baseline: bool) -> None:
        self.sides[baseline].record(result)
        self.progress.finished(result, baseline)

    def _spend(self, job: Job, seen: list[float], cost: Cost) -> None:
        seen.append(cost.usd)
        if cost.usd > 0:
            self.sides[job.settings.baseline].spend(cost.usd)
            with self._lock:
                self.spent += cost.usd
                if cost.assumed_for and cost.assumed_for not in self._assumed_for:
                    self._assumed_for.add(cost.assumed_for)
                    self.progress.assuming(cost.assumed_for)
            self.progress.spent(self.spent)

    def _capped(self) -> bool:
        return self.max_cost is not None and self.spent >= self.max_cost

    def _start(self, job: Job, pool: Pool) -> None:
        left = None if self.max_cost is None else self.max_cost - self.spent
        if self._capped():
            self.halt = self.halt or "cap"
            return
        job = job.model_copy(update={"allowance_usd": left})
        folder = self.sides[job.settings.baseline].cleared(job.task.domain, job.id, job.repeat)
        try:
            if job.settings.download:
                suite_of(job.task).fetch(job, self._operator.check_stop)
        except EvaluatorError as error:
            failed = job.result(state="error", stage="set-up", error=str(error))
            self.record(failed, job.settings.baseline)
        except Stopped:
            pass
        else:
            seen: list[float] = []
            started, spent = partial(self.progress.started, job), partial(self._spend, job, seen)
            monitor = Monitor(started, spent, self._operator.should_stop, self._capped)
            self._under_way[pool.submit(job, folder, monitor)] = job, seen

    def _collect(self) -> None:
        for future in [future for future in self._under_way if future.done()]:
            job, seen = self._under_way.pop(future)
            if future.cancelled() or (future.exception() and self.halt == "stopped"):
                continue
            if error := future.exception():
                cause = one_line(f"{type(error).__name__}: {error}", 400)
                result = job.result(state="error", stage="worker", error=cause)
            else:
                result = future.result()
            self._spend(job, seen, Cost(round((result.total_usage.cost_usd or 0) - sum(seen), 6)))
            self.record(result, job.settings.baseline)
            self._learn_from(result)
            write_summaries(self.sides[job.settings.baseline])

    def _learn_from(self, result: JobResult) -> None:
        # A refused key or a broken image would otherwise fail every task, one boot at a time.
        self._failures = self._failures + 1 if result.stage in ("machine", "run") else 0
        if self._failures >= FAILURES_IN_A_ROW:
            self.halt = self.halt or "failing"
        if result.state == "unfinished" and (self._capped() or result.status == "exhausted"):
            self.halt = self.halt or "cap"
