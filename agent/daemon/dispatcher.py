"""Starts queued runs, each in a process of its own, and starts again those that died."""

import logging
import os
import subprocess
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import IO

from longdesk.agent.daemon.client import PYTHON, Order
from longdesk.agent.daemon.following import Follower, RunView
from longdesk.agent.journal import events
from longdesk.agent.runs import Run, RunStore
from longdesk.agent.runs.run import RunBusy
from longdesk.core.errors import LongdeskError
from longdesk.core.processes import detached
from longdesk.core.text import one_line
from longdesk.core.waiting import wait_until
from longdesk.vm.machines import parse_machine

POLL_S = 0.5
#: This many of the daemon's runs may wait for an answer without taking up a place.
MOST_WAITING = 8
#: A run of the daemon fails once its process has died this often with no round completed.
MOST_DEATHS = 3
STOP_PATIENCE_S = 30
log = logging.getLogger(__name__)


@dataclass
class Worker:
    """A run that the daemon answers for, and the process that works on it."""

    follower: Follower
    order: Order = field(default_factory=Order)
    process: subprocess.Popen[bytes] | None = None
    errors: IO[bytes] | None = None
    deaths: int = 0
    """In a row, with no round gained in between."""
    rounds: int = 0
    fault: str = ""

    @property
    def run(self) -> Run:
        return self.follower.run


class Dispatcher:
    def __init__(self, store: RunStore, limit: int) -> None:
        self._store, self._limit = store, limit
        self._workers: dict[str, Worker] = {}
        self._lock = threading.Lock()
        self._woken = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> "Dispatcher":
        for run in reversed(self._store.all()):
            with suppress(LongdeskError), closing(run):
                if _is_the_daemons(run):
                    self.take(Order(run=run.id))
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Nothing goes on spending once the daemon is stopped. Its next start carries on."""
        self._closing = True
        self._woken.set()
        self._thread.join()
        active = [each for each in self._workers.values() if _is_busy(each)]
        for worker in active:
            with suppress(LongdeskError):
                worker.run.send("shelve")
        wait_until(lambda: not any(map(_is_busy, active)), STOP_PATIENCE_S, 0.05)

    def take(self, order: Order) -> None:
        run = self._store.open(order.run or "")
        with self._lock:
            worker = self._workers.setdefault(run.id, Worker(Follower(run)))
            worker.order = order
        self._woken.set()

    def _work(self) -> None:
        while not self._closing:
            self._woken.clear()
            with self._lock:
                self._dispatch()
            self._woken.wait(POLL_S if self._workers else None)

    def _dispatch(self) -> None:
        queued: list[tuple[Worker, RunView]] = []
        busy: list[RunView] = []
        for id, worker in list(self._workers.items()):
            with self._contained(worker):
                view = self._tended(worker)
                if worker.process or view.live:
                    busy.append(view)
                elif view.status == "queued":
                    queued.append((worker, view))
                else:
                    del self._workers[id]
        for worker, view in queued:
            with self._contained(worker):
                if self._has_room(view, busy) and not worker.run.live:
                    self._start(worker)
                    busy.append(view)

    @contextmanager
    def _contained(self, worker: Worker) -> Iterator[None]:
        """A fault with one run ends that run, where its user will see it, and no other."""
        try:
            yield
        except Exception as error:
            if worker.fault != (fault := f"The daemon could not look after it: {error!r}"):
                log.exception("Run %s", worker.run.id)
                worker.fault = fault
            if not (worker.process and worker.process.poll() is None):
                del self._workers[worker.run.id]
                with suppress(Exception):  # Its journal may be the very fault.
                    if _is_the_daemons(worker.run):
                        _fail(worker.run, fault)

    def _has_room(self, view: RunView, busy: list[RunView]) -> bool:
        waiting = min(MOST_WAITING, sum(other.status == "waiting" for other in busy))
        spec = parse_machine(view.machine)
        shared = spec.throwaway_twin() != spec
        taken = shared and any(other.machine == view.machine for other in busy)
        return len(busy) - waiting < self._limit and not taken

    def _start(self, worker: Worker) -> None:
        order = worker.order
        worker.run.journal.inbox.clear("shelve")
        worker.errors = TemporaryFile()  # noqa: SIM115  (read and closed when the process ends)
        try:
            worker.process = subprocess.Popen(
                [*PYTHON, "longdesk.agent.daemon.worker", worker.run.id],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=worker.errors,
                cwd=order.folder if order.folder and os.path.isdir(order.folder) else None,
                env={**(order.environment or os.environ), "LONGDESK_HOME": str(self._store.home)},
                **detached(),
            )
        except OSError as error:
            _fail(worker.run, f"Its process could not be started: {error}.")

    def _tended(self, worker: Worker) -> RunView:
        """Deals with a process that has ended without ending its run."""
        exited = worker.process is not None and worker.process.poll() is not None
        view = worker.follower.view()
        if view.rounds > worker.rounds + 1:
            worker.rounds, worker.deaths = view.rounds, 0
        if worker.process and not exited:
            return view
        complaint = _reaped(worker)
        if view.status in ("queued", "interrupted") and worker.run.journal.inbox.unread("stop"):
            worker.run.stop()
            return worker.follower.view()
        if view.status == "interrupted" or (exited and complaint and view.status == "queued"):
            worker.deaths += 1
            if view.status == "queued" or worker.deaths >= MOST_DEATHS:
                _fail(worker.run, complaint or f"Its process died {MOST_DEATHS} times in a row.")
            else:
                with suppress(RunBusy):
                    worker.run.enqueue(lifting=())
            return worker.follower.view()
        return view


def _is_the_daemons(run: Run) -> bool:
    """Whether it is queued, or was last started from the queue and has not ended."""
    latest = run.latest_turns()
    return latest[:1] == ["queued"] or latest == ["run_started", "queued"]


def _is_busy(worker: Worker) -> bool:
    return worker.process.poll() is None if worker.process else worker.run.live


def _reaped(worker: Worker) -> str:
    """The last words of a process that failed."""
    process, errors = worker.process, worker.errors
    worker.process = worker.errors = None
    if not (process and errors):
        return ""
    with errors:
        errors.seek(max(0, errors.tell() - 2000))
        lines = errors.read().decode(errors="replace").strip().splitlines()
    if process.returncode in (1, 2) and lines:
        return one_line(lines[-1], 1000)
    return f"Its process was ended by signal {-process.returncode}." * (process.returncode < 0)


def _fail(run: Run, why: str) -> None:
    with suppress(RunBusy), run.owned():
        run.end(events.RunEnded(status="failed", reply=why))
