"""Gives each job to a worker, brings its files home, and runs it again if the worker is lost."""

import shutil
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from longdesk.agent.jobs.running.cluster import parcels
from longdesk.agent.jobs.running.cluster.connection import Needs, connect, room_for
from longdesk.agent.jobs.running.cluster.worker import News, Worker
from longdesk.agent.jobs.running.job import Job, JobResult, JobSettings, Monitor
from longdesk.agent.jobs.running.machines import scratch_folder
from longdesk.agent.runs import RunStore
from longdesk.agent.settings import RunOptions
from longdesk.core.errors import LongdeskError, Stopped, UsageError

ATTEMPTS = 3
MAX_SLOTS = 1024
RECOUNT_S = 5
NO_ROOM_S = 300
WIND_DOWN_S = 60


class RayPool:
    def __init__(self, address: str, settings: JobSettings) -> None:
        connect(address)
        self._needs = Needs.of_machine(RunOptions.model_validate(settings.options).machine)
        self._threads = ThreadPoolExecutor(MAX_SLOTS, "job")
        self._closed_at = float("inf")
        self._room, self._counted_at = room_for(self._needs), time.monotonic()
        if not self._room:
            self.close()
            raise UsageError(f"No node of the cluster has {self._needs}, as a job needs.")

    @property
    def slots(self) -> int:
        """Follows nodes as they come and go."""
        if time.monotonic() - self._counted_at > RECOUNT_S:
            self._room, self._counted_at = room_for(self._needs), time.monotonic()
        return min(max(1, self._room), MAX_SLOTS)

    def submit(self, job: Job, folder: Path, monitor: Monitor) -> Future[JobResult]:
        return self._threads.submit(self._run, job, folder, monitor)

    def close(self) -> None:
        import ray

        self._closed_at = time.monotonic()
        self._threads.shutdown()
        ray.shutdown()

    def _run(self, job: Job, folder: Path, monitor: Monitor) -> JobResult:
        from ray.exceptions import RayActorError, RayError

        losses: list[str] = []
        while len(losses) < ATTEMPTS:
            visit = Visit(self._needs.with_evaluators(job), monitor, lambda: self._closed_at)
            try:
                result = visit.run(job, folder)
            except Stopped:
                result = JobResult.of(job, state="unfinished")
            except RayError as error:
                cause = str(error).strip().rpartition("\n")[2]
                if not isinstance(error, RayActorError) or error.actor_init_failed:
                    raise LongdeskError(f"The worker cannot run longdesk: {cause}") from error
                losses.append(cause)
                continue
            finally:
                visit.end()
            if losses:
                (folder / "lost-workers.log").write_text("\n".join([*losses, ""]), "utf-8")
            return result
        raise LongdeskError(f"Its worker was lost {ATTEMPTS} times. The last time: {losses[-1]}")


class Visit:
    """One job's stay on one worker."""

    def __init__(self, needs: Needs, monitor: Monitor, closed_at: Callable[[], float]) -> None:
        import ray

        self._needs, self._monitor, self._closed_at = needs, monitor, closed_at
        kind: Any = ray.remote(Worker)
        self._worker = kind.options(num_cpus=needs.cores, memory=needs.memory).remote()

    def run(self, job: Job, folder: Path) -> JobResult:
        theirs, ours = self._await_turn(), version("longdesk")
        if theirs != ours:
            raise LongdeskError(f"The worker has longdesk {theirs}, and this machine {ours}.")
        with scratch_folder() as scratch:
            parcel = scratch / "parcel.zip"
            self._send(job, parcel)
            result = self._follow()
            with parcel.open("wb") as file:
                while piece := self._get(self._worker.send.remote(file.tell())):
                    file.write(piece)
            parcels.unpack(parcel, scratch)
            _move_in(scratch, folder, result.run)
        return result

    def end(self) -> None:
        import ray

        with suppress(ray.exceptions.RayError):
            ray.get(self._worker.clean_up.remote(), timeout=5)
        ray.kill(self._worker)

    @property
    def _stopping(self) -> bool:
        return self._monitor.should_stop() or time.monotonic() > self._closed_at()

    def _await_turn(self) -> str:
        """Others may be using the cluster. Only one that is too small is no reason to wait."""
        last_room = time.monotonic()

        def check() -> None:
            nonlocal last_room
            if self._stopping or not self._monitor.may_spend():
                raise Stopped
            if room_for(self._needs):
                last_room = time.monotonic()
            elif time.monotonic() - last_room > NO_ROOM_S:
                raise LongdeskError(f"No node of the cluster has {self._needs}, as the job needs.")

        return str(self._get(self._worker.version.remote(), check))

    def _send(self, job: Job, parcel: Path) -> None:
        parcels.pack(parcel, parcels.for_worker(job))
        with parcel.open("rb") as file:
            while piece := file.read(parcels.PIECE):
                self._get(self._worker.receive.remote(piece))
        self._get(self._worker.begin.remote(job))

    def _follow(self) -> JobResult:
        monitor = self._monitor
        while True:
            news: News = self._get(
                self._worker.news.remote(self._stopping, not monitor.may_spend())
            )
            for event in news.events:
                if isinstance(event, str):
                    monitor.started(event)
                else:
                    monitor.spent(event)
            if news.result:
                return news.result

    def _get(self, answer: Any, check: Callable[[], None] = lambda: None) -> Any:
        import ray

        while True:
            if time.monotonic() > self._closed_at() + WIND_DOWN_S:
                raise Stopped
            with suppress(ray.exceptions.GetTimeoutError):
                return ray.get(answer, timeout=1)
            check()


def _move_in(arrived: Path, folder: Path, run_id: str) -> None:
    """The run joins this machine's store, where `longdesk show` finds it."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in arrived.glob("results/*"):
        shutil.move(path, folder / path.name)
    store = RunStore().folder
    if run_id and not (target := store / Path(run_id).name).exists():
        store.mkdir(mode=0o700, exist_ok=True)
        (arrived / "run").chmod(0o700)
        shutil.move(arrived / "run", target)
