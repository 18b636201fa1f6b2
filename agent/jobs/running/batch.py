"""Feeds jobs to a pool, keeps the batch under its cost cap, and records each result once."""

import threading
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Literal

from longdesk.agent.jobs.results.folder import ResultsFolder
from longdesk.agent.jobs.results.report import write_summaries
from longdesk.agent.jobs.running.attempt import run_job
from longdesk.agent.jobs.running.job import Job, JobResult, Monitor, Pool
from longdesk.agent.jobs.tasks.downloads import fetch_missing
from longdesk.agent.jobs.tasks.examiner import ExaminerError
from longdesk.agent.loop.metering import Charge
from longdesk.core.errors import Stopped
from longdesk.core.text import one_line

Halt = Literal["stopped", "cap", "failing"]
FAILURES_IN_A_ROW = 3


class LocalPool:
    def __init__(self, slots: int) -> None:
        self.slots = slots
        self._threads = ThreadPoolExecutor(slots, "job")

    def submit(self, job: Job, folder: Path, monitor: Monitor) -> Future[JobResult]:
        return self._threads.submit(run_job, job, folder, monitor)

    def close(self) -> None:
        self._threads.shutdown()


class Progress:
    """Told what a batch does. This one shows nothing."""

    def showing(
        self, total: int, scored: Sequence[JobResult], usd: float
    ) -> AbstractContextManager[None]:
        """Lasts as long as the batch. `scored` and `usd` are from before it was resumed."""
        return nullcontext()

    def started(self, job: Job, run_id: str) -> None:
        pass

    def spent(self, usd: float) -> None:
        """The batch's total so far."""

    def assuming(self, spec: str) -> None:
        """This model's price is unknown, so a cautious one counts. Told once for each."""

    def finished(self, result: JobResult) -> None:
        pass


class Batch:
    def __init__(
        self, results: ResultsFolder, progress: Progress, max_cost: float | None = None
    ) -> None:
        self.results, self.progress, self.max_cost = results, progress, max_cost
        self.halt: Halt | None = None
        """Why no more jobs are started."""
        self.spent = results.spent()
        self._assumed_for: set[str] = set()
        self._under_way: dict[Future[JobResult], _JobMonitor] = {}
        self._failures = 0
        self._lock = threading.Lock()

    def stop(self) -> None:
        """Safe in a signal handler. Jobs under way are put down, and run again on resuming."""
        self.halt = "stopped"

    def run(self, jobs: Iterable[Job], pool: Pool) -> None:
        waiting = deque(jobs)
        try:
            while self.halt != "stopped" and (self._under_way or (waiting and not self.halt)):
                if waiting and not self.halt and len(self._under_way) < pool.slots:
                    self._start(waiting.popleft(), pool)
                elif wait(self._under_way, 0.1, FIRST_COMPLETED).done:
                    self._collect()
        except BaseException:
            self.stop()
            raise
        finally:
            pool.close()
            self._collect()

    def record(self, result: JobResult) -> None:
        self.results.record(result)
        self.progress.finished(result)

    def charge(self, charge: Charge) -> None:
        if charge.usd > 0:
            self.results.spend(charge.usd)
            with self._lock:
                self.spent += charge.usd
                if charge.assumed_for and charge.assumed_for not in self._assumed_for:
                    self._assumed_for.add(charge.assumed_for)
                    self.progress.assuming(charge.assumed_for)
            self.progress.spent(self.spent)

    @property
    def capped(self) -> bool:
        return self.max_cost is not None and self.spent >= self.max_cost

    def _start(self, job: Job, pool: Pool) -> None:
        left = None if self.max_cost is None else self.max_cost - self.spent
        if self.capped:
            self.halt = self.halt or "cap"
            return
        job = job.model_copy(update={"allowance_usd": left})
        folder = self.results.cleared(job.task.domain, job.id, job.repeat)
        try:
            if job.settings.download:
                fetch_missing(job.task, job.cache, self._check_stop)
        except ExaminerError as error:
            self.record(JobResult.of(job, state="error", stage="set-up", error=str(error)))
        except Stopped:
            pass
        else:
            monitor = _JobMonitor(self, job)
            self._under_way[pool.submit(job, folder, monitor)] = monitor

    def _check_stop(self) -> None:
        if self.halt == "stopped":
            raise Stopped

    def _collect(self) -> None:
        for future in [future for future in self._under_way if future.done()]:
            monitor = self._under_way.pop(future)
            if future.cancelled() or (future.exception() and self.halt == "stopped"):
                continue
            if error := future.exception():
                cause = one_line(f"{type(error).__name__}: {error}", 400)
                result = JobResult.of(monitor.job, state="error", stage="worker", error=cause)
            else:
                result = future.result()
            self.charge(Charge(round((result.total_usage.cost_usd or 0) - monitor.charged, 6)))
            self.record(result)
            self._learn_from(result)
            write_summaries(self.results)

    def _learn_from(self, result: JobResult) -> None:
        # A refused key or a broken image would otherwise fail every task, one boot at a time.
        self._failures = self._failures + 1 if result.stage in ("machine", "run") else 0
        if self._failures >= FAILURES_IN_A_ROW:
            self.halt = self.halt or "failing"
        if result.state == "unfinished" and (self.capped or result.status == "exhausted"):
            self.halt = self.halt or "cap"


class _JobMonitor(Monitor):
    def __init__(self, batch: Batch, job: Job) -> None:
        self._batch, self.job = batch, job
        self.charged = 0.0

    def started(self, run_id: str) -> None:
        self._batch.progress.started(self.job, run_id)

    def spent(self, charge: Charge) -> None:
        self.charged += charge.usd
        self._batch.charge(charge)

    def should_stop(self) -> bool:
        return self._batch.halt == "stopped"

    def may_spend(self) -> bool:
        return not self._batch.capped
