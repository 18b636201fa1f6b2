"""One run's hold on a machine's disk.

Runs take turns at a named machine, and going back must undo only a run's own work. So the disk is
surveyed as a lease ends, and what differs when the run comes back is kept. A run that was killed
is surveyed by whoever comes next, and the lock file holds the last time at which it was alive.
"""

import os
import time
from contextlib import suppress
from math import inf
from pathlib import Path

from filelock import lock_descriptor

from longdesk.core.errors import MachineError, UsageError
from longdesk.vm.machines.namespaced.checkpoints import Checkpoints

LOCK_WAIT_S = 3
LEFT, DRAFT = "left.json", "left.part"


class Lease:
    def __init__(self, place: Path, store: Path, name: str) -> None:
        self._place, self._store = place.resolve(), store.resolve()
        self._holder = self._place / "holder"
        self.lock = os.open(place / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        # A machine whose owner was killed takes a moment to go.
        deadline = time.monotonic() + LOCK_WAIT_S
        while not lock_descriptor(self.lock, blocking=False):
            if time.monotonic() > deadline:
                self.close()
                raise UsageError(f"Another run is using the machine {name}. Stop it first.")
            time.sleep(0.02)
        self._last = self._last_holder()

    def begin(self, checkpoints: Checkpoints) -> None:
        if self._last and self._last.is_dir() and not (self._last / LEFT).exists():
            _survey(checkpoints, self._last, self._last_alive())
        left = (self._store / LEFT).read_bytes() if (self._store / LEFT).exists() else b""
        checkpoints.call("see what others did to the machine", "leases.resume", payload=left)
        self._holder.write_bytes(os.fsencode(_way(self._place, self._store)))
        self._note(time.time())
        (self._store / LEFT).unlink(missing_ok=True)

    def finish(self, checkpoints: Checkpoints) -> None:
        self._note(time.time())
        with suppress(MachineError, OSError):  # Then whoever comes next does it.
            _survey(checkpoints, self._store, inf)

    def claim_all_changes(self) -> None:
        """For work on the disk while no first process of a sandbox keeps the time."""
        self._note(inf)

    def close(self) -> None:
        os.close(self.lock)

    def _note(self, alive_at: float) -> None:
        os.lseek(self.lock, 0, os.SEEK_SET)
        os.write(self.lock, b"%-24f" % alive_at)

    def _last_alive(self) -> float:
        os.lseek(self.lock, 0, os.SEEK_SET)
        return float(os.read(self.lock, 24) or inf)

    def _last_holder(self) -> Path | None:
        if self._holder.exists():
            return self._place / os.fsdecode(self._holder.read_bytes())
        # Version 0.1 names no holder, but it emptied the lock and then its store's log.
        log = self._store / "log"
        was_us = log.exists() and log.stat().st_mtime >= os.fstat(self.lock).st_mtime
        return self._store if was_us else None


def _way(start: Path, end: Path) -> str:
    """Relative, so that the state's home can be moved."""
    return os.path.relpath(end, start) if start.drive == end.drive else str(end)


def _survey(checkpoints: Checkpoints, store: Path, ended: float) -> None:
    survey = checkpoints.call("survey the disk", "leases.survey", ended=ended)
    (store / DRAFT).write_bytes(survey.payload)
    (store / DRAFT).replace(store / LEFT)
