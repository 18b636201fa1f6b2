"""Gives each job to a worker, brings its files home, and runs it again if the worker is lost."""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from longdesk.agent.jobs.results.result import JobResult
from longdesk.agent.jobs.running.batch import Pool
from longdesk.agent.jobs.running.cluster import archives
from longdesk.agent.jobs.running.cluster.connection import Needs, connect, room_for
from longdesk.agent.jobs.running.cluster.worker import Update, Worker
from longdesk.agent.jobs.running.job import Job, JobSettings, Monitor
from longdesk.agent.jobs.running.machines import scratch_folder
from longdesk.agent.runs import RunStore
from longdesk.core.errors import LongdeskError, Stopped, UsageError
from longdesk.core.processes import last_words
from longdesk.vm.machines import parse_machine

#: Lost workers after which a cluster's job is an error.
ATTEMPTS = 3
MAX_SLOTS = 1024
RECOUNT_S = 5
NO_ROOM_S = 300
WIND_DOWN_S = 60


class RayPool(Pool):
    def __init__(self, address: str, settings: JobSettings) -> None:
        connect(address)
        machine = parse_machine(settings.run_options.machine)
        self._needs = Needs(machine.cores, machine.memory)
        super().__init__(MAX_SLOTS, self._run_remotely)
        self._closed_at = float("inf")
        self._room, self._counted_at = room_for(self._needs), time.monotonic()
        if not self._room:
            self.close()
            raise UsageError(f"No node of the cluster has {self._needs}, as a job needs.")

    def slots(self) -> int:
        """Follows nodes as they come and go."""
        if time.monotonic() - self._counted_at > RECOUNT_S:
            self._room, self._counted_at = room_for(self._needs), time.monotonic()
        return min(max(1, self._room), MAX_SLOTS)

    def close(self) -> None:
        import ray

        self._closed_at = time.monotonic()
        super().close()
        ray.shutdown()

    def _run_remotely(self, job: Job, folder: Path, monitor: Monitor) -> JobResult:
        from ray.exceptions import RayActorError, RayError

        losses: list[str] = []
        while len(losses) < ATTEMPTS:
            remote = RemoteJob(self._needs.with_evaluators(job), monitor, lambda: self._closed_at)
            try:
                result = remote.run(job, folder)
            except Stopped:
                result = job.result(state="unfinished")
            except RayError as error:
                cause = last_words(str(error))
                if not isinstance(error, RayActorError) or error.actor_init_failed:
                    raise LongdeskError(f"The worker cannot run longdesk: {cause}") from error
                losses.append(cause)
                continue
            finally:
                remote.end()
            if losses:
                (folder / "lost-workers.log").write_text("\n".join([*losses, ""]), "utf-8")
            return result
        raise LongdeskError(f"Its worker was lost {ATTEMPTS} times. The last time: {losses[-1]}")


class RemoteJob:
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
            archive = scratch / "archive.zip"
            self._send(job, archive)
            result = self._follow()
            with archive.open("wb") as file:
                while piece := self._get(self._worker.send.remote(file.tell())):
                    file.write(piece)
            archives.unpack(archive, scratch)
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
            if self._stopping or self._monitor.capped():
                raise Stopped
            if room_for(self._needs):
                last_room = time.monotonic()
            elif time.monotonic() - last_room > NO_ROOM_S:
                raise LongdeskError(f"No node of the cluster has {self._needs}, as the job needs.")

        return str(self._get(self._worker.version.remote(), check))

    def _send(self, job: Job, archive: Path) -> None:
        archives.pack(archive, archives.for_worker(job))
        with archive.open("rb") as file:
            while piece := file.read(archives.PIECE):
                self._get(self._worker.receive.remote(piece))
        self._get(self._worker.begin.remote(job))

    def _follow(self) -> JobResult:
        monitor = self._monitor
        while True:
            update: Update = self._get(self._worker.poll.remote(self._stopping, monitor.capped()))
            for event in update.events:
                if isinstance(event, str):
                    monitor.started(event)
                else:
                    monitor.spent(event)
            if update.result:
                return update.result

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
