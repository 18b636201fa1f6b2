"""The Ray actor that runs one job. The batch asks it for news, and so learns when it is lost."""

import queue
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import version

from longdesk.agent.jobs.running.attempt import run_job
from longdesk.agent.jobs.running.cluster import parcels
from longdesk.agent.jobs.running.job import Job, JobResult, Monitor
from longdesk.agent.jobs.running.machines import scratch_folder
from longdesk.agent.loop.metering import Charge
from longdesk.agent.runs import RunStore

NEWS_S = 0.25


@dataclass(frozen=True)
class News:
    events: list[str | Charge]
    """The id of the run as it starts, then what each reply of a model cost."""
    result: JobResult | None


class Relay(Monitor):
    def __init__(self) -> None:
        self.events: queue.SimpleQueue[str | Charge] = queue.SimpleQueue()
        self.stop, self.capped = threading.Event(), threading.Event()

    def started(self, run_id: str) -> None:
        self.events.put(run_id)

    def spent(self, charge: Charge) -> None:
        self.events.put(charge)

    def should_stop(self) -> bool:
        return self.stop.is_set()

    def may_spend(self) -> bool:
        return not self.capped.is_set()


class Worker:
    def __init__(self) -> None:
        self._held = ExitStack()
        self._folder = self._held.enter_context(scratch_folder())
        self._parcel = self._folder / "parcel.zip"
        self._relay = Relay()

    def version(self) -> str:
        return version("longdesk")

    def receive(self, piece: bytes) -> None:
        with self._parcel.open("ab") as parcel:
            parcel.write(piece)

    def begin(self, job: Job) -> None:
        self._work = ThreadPoolExecutor(1).submit(self._run, job)

    def news(self, stop: bool, capped: bool) -> News:
        for flag, wanted in ((self._relay.stop, stop), (self._relay.capped, capped)):
            if wanted:
                flag.set()
        result = self._work.result() if wait([self._work], NEWS_S).done else None
        events = self._relay.events
        return News([events.get() for _ in range(events.qsize())], result)

    def send(self, offset: int) -> bytes:
        with self._parcel.open("rb") as parcel:
            parcel.seek(offset)
            return parcel.read(parcels.PIECE)

    def clean_up(self) -> None:
        self._held.close()

    def _run(self, job: Job) -> JobResult:
        parcels.unpack(self._parcel, self._folder)
        results = self._folder / "results"
        result = run_job(parcels.on_worker(job, self._folder), results, self._relay)
        run = self._folder / "run"
        if result.run:
            shutil.move(RunStore().folder / result.run, run)
        parcels.pack(self._parcel, parcels.tree("results", results) | parcels.tree("run", run))
        return result
