"""One run's hold on a sandbox's disk.

Runs take turns at a named sandbox, and going back must undo only a run's own work. So the disk is
surveyed as a lease ends, and what differs when the run comes back is kept. A run that was killed
is surveyed by whoever comes next, and the lock file holds the last time at which it was alive.
"""

import fcntl
import os
import shutil
import time
from contextlib import suppress
from math import inf
from pathlib import Path

from longdesk.core.errors import MachineError, UsageError
from longdesk.vm.machines.sandbox.checkpoints import Checkpoints

LOCK_WAIT_S = 3
LEFT, DRAFT = "left.json", "left.part"


class Lease:
    def __init__(self, place: Path, store: Path, name: str) -> None:
        self._place, self._store = place.resolve(), store.resolve()
        self._holder = self._place / "holder"
        self.lock = os.open(place / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        # A sandbox whose owner was killed takes a moment to go.
        deadline = time.monotonic() + LOCK_WAIT_S
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() > deadline:
                self.close()
                raise UsageError(f"Another run is using the sandbox {name}. Stop it first.")
            time.sleep(0.02)
        self._last = self._last_holder()

    def begin(self, checkpoints: Checkpoints) -> None:
        if self._last and self._last.is_dir() and not (self._last / LEFT).exists():
            _survey(checkpoints, self._last, float(os.pread(self.lock, 24, 0) or inf))
        checkpoints.call("see what others did to the sandbox", "leases.resume", survey=LEFT)
        self._holder.write_bytes(os.fsencode(os.path.relpath(self._store, self._place)))
        self._note(time.time())
        (self._store / LEFT).unlink(missing_ok=True)

    def finish(self, checkpoints: Checkpoints) -> None:
        self._note(time.time())
        with suppress(MachineError, OSError):  # Then whoever comes next does it.
            _survey(checkpoints, self._store, inf)

    def claim_all_changes(self) -> None:
        """For work on the disk with no desktop running, whose first process keeps the time."""
        self._note(inf)

    def close(self) -> None:
        os.close(self.lock)

    def _note(self, alive_at: float) -> None:
        os.pwrite(self.lock, b"%-24f" % alive_at, 0)

    def _last_holder(self) -> Path | None:
        if self._holder.exists():
            return self._place / os.fsdecode(self._holder.read_bytes())
        # Version 0.1 names no holder, but it emptied the lock and then its store's log.
        log = self._store / "log"
        was_us = log.exists() and log.stat().st_mtime >= os.fstat(self.lock).st_mtime
        return self._store if was_us else None


def _survey(checkpoints: Checkpoints, store: Path, ended: float) -> None:
    checkpoints.call("survey the sandbox", "leases.survey", into=DRAFT, ended=ended)
    shutil.move(checkpoints.store / DRAFT, store / LEFT)
