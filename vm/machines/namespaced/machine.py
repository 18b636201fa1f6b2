"""Starting, stopping and checkpointing, whoever makes the namespaces."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from longdesk.vm.computer import Computer
from longdesk.vm.isolation.disks import remove_tree
from longdesk.vm.link import Stream
from longdesk.vm.machines.machine import Machine, MachineSettings
from longdesk.vm.machines.namespaced.checkpoints import Checkpoints
from longdesk.vm.machines.namespaced.lease import Lease

WRITABLE = ("home/user", "tmp", "var/tmp", "opt", "srv", "mnt")
KEEPS_FILES = "Only the home folder, /tmp, /var/tmp, /opt, /srv and /mnt keep files."


class NamespacedMachine(Machine):
    named_in: str
    """The folder of the named ones, in the state's home."""

    def __init__(self, name: str, settings: MachineSettings) -> None:
        super().__init__(name, settings)
        self._place = settings.state_home / self.named_in / name if name else settings.folder
        self._held, self._desktop = ExitStack(), ExitStack()
        self._computer: Computer | None = None
        self._checkpoints: Checkpoints | None = None

    @abstractmethod
    def _prepare_disk(self, store: Path) -> Callable[[], Stream]:
        """Returns what starts the taker of checkpoints."""

    @abstractmethod
    def _start_desktop(self) -> Computer:
        """What ends it goes on `_desktop`."""

    def start(self) -> Computer:
        try:
            self._store()
            if self._computer is None:
                self._computer = self._start_desktop()
        except BaseException:
            self.stop()
            raise
        return self._computer

    def stop(self) -> None:
        if self.argument and self._computer:
            self._computer.close_browsers()
        self._stop_desktop()
        self._held.close()
        self._checkpoints = None

    def checkpoint(self, name: str) -> None:
        with self._store().link.watch(self.settings.check_stop):
            self._store().take(name, self._computer)

    def restore(self, name: str) -> Computer:
        self._stop_desktop()
        checkpoints = self._store()
        self._lease.claim_all_changes()
        checkpoints.call(f"restore the checkpoint {name}", "snapshots.restore", name=name)
        return self.start()

    def read_checkpoint(self, name: str, path: str, limit: int) -> bytes | None:
        reply = self._store().link.call("snapshots.read", name=name, path=path, limit=limit)
        return reply.payload if reply.value else None

    def discard(self) -> None:
        self.stop()
        if self.settings.folder.exists():
            remove_tree(self.settings.folder)

    def delete_named(self) -> None:
        if not (self.argument and self._place.is_dir()):
            super().delete_named()
        with closing(Lease(self._place, self.settings.folder, self.argument)):
            for entry in self._place.iterdir():  # Windows cannot delete the lock while it is held.
                if entry.name != "lock":
                    remove_tree(entry) if entry.is_dir() else entry.unlink()
        remove_tree(self._place)

    def _store(self) -> Checkpoints:
        return self._checkpoints or self._hold_disk()

    def _hold_disk(self) -> Checkpoints:
        store = self.settings.folder / "checkpoints"
        for folder in (self._place, self.settings.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lease = self._held.enter_context(closing(Lease(self._place, store, self.argument)))
        store.mkdir(exist_ok=True)
        checkpoints = Checkpoints(self._prepare_disk(store))
        self._held.callback(checkpoints.end)
        if self.argument:
            with checkpoints.link.watch(self.settings.check_stop):
                self._lease.begin(checkpoints)
            self._held.callback(self._lease.finish, checkpoints)
        self._checkpoints = checkpoints
        return checkpoints

    def _stop_desktop(self) -> None:
        self._computer = None
        self._desktop.close()
