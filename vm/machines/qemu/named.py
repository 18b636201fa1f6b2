"""The VMs that persist between runs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from longdesk.core.errors import UsageError
from longdesk.vm.machines.locks import acquired
from longdesk.vm.machines.qemu.images import Progress
from longdesk.vm.machines.qemu.instance import CONFIG, Instance
from longdesk.vm.machines.spec import check_name

CLAIM_WAIT_S = 2


class NamedVms:
    def __init__(self, state_home: Path, progress: Progress) -> None:
        self._folder, self._progress = state_home / "vms", progress

    def names(self) -> list[str]:
        return sorted(file.parent.name for file in self._folder.glob(f"[!.]*/{CONFIG}"))

    def slot(self, name: str) -> Instance:
        """Whether or not the VM exists."""
        return Instance(self._folder / check_name(name), self._progress)

    def find(self, name: str) -> Instance:
        if not (vm := self.slot(name)).exists:
            others = f" There are: {', '.join(self.names())}." if self.names() else ""
            raise UsageError(
                f"There is no VM {name}. Make it with `longdesk vm create {name}`.{others}"
            )
        return vm

    def in_use(self, name: str) -> bool:
        try:
            with self._lock(name).acquire(timeout=0):
                return False
        except Timeout:
            return True

    @contextmanager
    def claim(self, name: str, longer_s: float = 0) -> Iterator[Instance]:
        """The sole right to start, stop or change it."""
        vm, lock = self.slot(name), self._lock(name)
        deadline = time.monotonic() + CLAIM_WAIT_S + longer_s

        def meanwhile() -> None:
            self._progress.check_stop()
            if time.monotonic() > deadline:
                raise UsageError(f"Another run or command is using the VM {name}. Stop it first.")

        with acquired(lock, meanwhile):
            running = vm.process.running
            if vm.process.alive and (not running or running.owned):
                vm.process.end(flush=True)  # Its owner is gone, and it is on its way out.
            vm.sweep()
            yield vm

    def _lock(self, name: str) -> FileLock:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(self._folder / f".{check_name(name)}.lock", thread_local=False)
