"""The Ray actor that runs one job. The batch polls it, and so learns when it is lost."""

import queue
import shutil
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import version

from longdesk.agent.jobs.results.result import JobResult
from longdesk.agent.jobs.running.attempt import run_job
from longdesk.agent.jobs.running.cluster import archives
from longdesk.agent.jobs.running.job import Job, Monitor
from longdesk.agent.jobs.running.machines import scratch_folder
from longdesk.agent.loop.metering import Cost
from longdesk.agent.runs import RunStore

POLL_S = 0.25


@dataclass(frozen=True)
class Update:
    events: list[str | Cost]
    """The id of the run as it starts, then what each reply of a model cost."""
    result: JobResult | None


class Worker:
    def __init__(self) -> None:
        self._held = ExitStack()
        self._folder = self._held.enter_context(scratch_folder())
        self._archive = self._folder / "archive.zip"
        self._events: queue.SimpleQueue[str | Cost] = queue.SimpleQueue()
        self._stop = self._capped = False

    def version(self) -> str:
        return version("longdesk")

    def receive(self, piece: bytes) -> None:
        with self._archive.open("ab") as archive:
            archive.write(piece)

    def begin(self, job: Job) -> None:
        self._work = ThreadPoolExecutor(1).submit(self._run, job)

    def poll(self, stop: bool, capped: bool) -> Update:
        self._stop |= stop
        self._capped |= capped
        result = self._work.result() if wait([self._work], POLL_S).done else None
        return Update([self._events.get() for _ in range(self._events.qsize())], result)

    def send(self, offset: int) -> bytes:
        with self._archive.open("rb") as archive:
            archive.seek(offset)
            return archive.read(archives.PIECE)

    def clean_up(self) -> None:
        self._held.close()

    def _run(self, job: Job) -> JobResult:
        archives.unpack(self._archive, self._folder)
        results = self._folder / "results"
        tell = self._events.put
        monitor = Monitor(tell, tell, lambda: self._stop, lambda: self._capped)
        result = run_job(archives.on_worker(job, self._folder), results, monitor)
        run = self._folder / "run"
        if result.run:
            shutil.move(RunStore().folder / result.run, run)
        archives.pack(self._archive, archives.tree("results", results) | archives.tree("run", run))
        return result
