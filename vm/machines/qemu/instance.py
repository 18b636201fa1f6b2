"""One VM: a folder that holds its disk, its keys and links to the image beneath."""

import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from longdesk.core.errors import MachineError, MachineLost, UsageError
from longdesk.vm.machines.qemu import accelerator, disks, keys
from longdesk.vm.machines.qemu.foreign import ForeignGuest
from longdesk.vm.machines.qemu.guests import ANSWER_S, BuiltGuest, Guest
from longdesk.vm.machines.qemu.images import Progress, require_programs
from longdesk.vm.machines.qemu.monitor import Monitor
from longdesk.vm.machines.qemu.process import Process
from longdesk.vm.machines.qemu.spec import DISK, DRIVE, EMULATION, KERNEL, MEMORY, Spec

SPEC = "vm.json"
ROOM_TO_RUN = disks.GIB


def stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns


class Instance:
    def __init__(self, folder: Path, progress: Progress) -> None:
        self.folder, self.progress = folder, progress
        self.disk = folder / DISK
        self.process, self.monitor = Process(folder), Monitor(folder)

    @property
    def exists(self) -> bool:
        return (self.folder / SPEC).exists()

    @cached_property
    def spec(self) -> Spec:
        try:
            return Spec.model_validate_json((self.folder / SPEC).read_bytes())
        except ValidationError as error:
            raise MachineError(f"{self.folder / SPEC} is damaged.") from error

    @property
    def guest(self) -> Guest:
        if not (running := self.process.running):
            raise MachineLost("The VM is not running.")
        kind = BuiltGuest if self.spec.profile else ForeignGuest
        return kind(self.folder, self.spec, running, self.progress)

    def furnish(self, spec: Spec) -> None:
        """Gives a new folder its settings, and keys that no other VM has."""
        (self.folder / SPEC).write_text(spec.model_dump_json(indent=2), "utf-8")
        keys.new_key(self.folder / keys.USER_KEY)
        if spec.profile:
            keys.trust(self.folder, keys.new_key(self.folder / keys.HOST_KEY))

    def start(
        self,
        *,
        network: bool = False,
        owned: bool = True,
        forwards: Mapping[int, int] | None = None,
    ) -> None:
        """The first start of a clone takes up the image's saved memory, and needs no boot."""

        def boot(using: str) -> None:
            try:
                self.launch(network=network, owned=owned, forwards=forwards, using=using)
                self.guest.wake()
            except BaseException as error:
                died = isinstance(error, MachineLost) and self.process.wait(1)
                self.process.end()
                if died:
                    raise MachineError(f"The VM ended as it started. {self.last_words}") from error
                raise

        require_programs(network=network)
        if self.spec.profile:
            boot(self._accelerator())
        else:
            accelerator.by_trial(boot)

    @property
    def last_words(self) -> str:
        return self.process.last_words()

    def launch(
        self,
        *,
        network: bool = False,
        owned: bool = True,
        forwards: Mapping[int, int] | None = None,
        using: str = "",
    ) -> None:
        disks.require_space(self.folder, ROOM_TO_RUN, "run a VM")
        self._check_disk()
        using = using or self._accelerator()

        def run(*further: str) -> None:
            self.process.start(
                self.spec,
                using,
                network=network,
                owned=owned,
                forwards=forwards or {},
                further=further,
                check_stop=self.progress.check_stop,
            )

        if (self.folder / MEMORY).exists():
            run("-S", "-incoming", f"exec:cat {MEMORY}")
            if self._take_up_memory():
                return
            self.progress.notify("The image's saved memory does not load, so the VM boots.")
        run()

    def stop(self) -> None:
        """Quickly, and with all that the guest has written."""
        if not self.process.alive:
            self.process.end()
            return
        try:
            if not self.spec.profile:  # Otherwise the keeper sees to it.
                with suppress(MachineError):
                    self.guest.flush()
        finally:
            self.process.end(flush=True)

    def shut_down(self) -> None:
        """In the guest's own way, if it will."""
        with suppress(MachineError):
            guest = self.guest
            guest.power_off()
            self.process.wait(ANSWER_S * guest.slowness)
        self.stop()

    def remove(self) -> None:
        self.process.end()
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def snapshots(self) -> dict[str, disks.Snapshot]:
        if not self.process.alive:
            return {snapshot.name: snapshot for snapshot in disks.snapshots(self.disk)}
        drives = self.monitor.execute("query-block")
        image = next(drive for drive in drives if drive["device"] == DRIVE)["inserted"]["image"]
        return {snapshot.name: snapshot for snapshot in disks.snapshots_in(image)}

    def take_snapshot(self, name: str, *, memory: bool) -> None:
        running = self.process.alive
        needed = ROOM_TO_RUN + (memory and running) * (self.spec.hardware.memory_mib << 20)
        disks.require_space(self.folder, needed, "take a snapshot")
        if running:
            self.guest.flush()
        if name in self.snapshots():
            self.delete_snapshot(name)
        if not running:
            disks.qemu_img("snapshot", "-c", name, self.disk)
        elif memory:
            self.monitor.human(f"savevm {name}")
        else:
            self.monitor.execute("blockdev-snapshot-internal-sync", {"device": DRIVE, "name": name})

    def delete_snapshot(self, name: str) -> None:
        if self.process.alive:
            which = {"device": DRIVE, "name": name}
            self.monitor.execute("blockdev-snapshot-delete-internal-sync", which)
        else:
            disks.qemu_img("snapshot", "-d", name, self.disk)

    def restore(self, snapshot: disks.Snapshot, *, owned: bool = True) -> None:
        """A VM that was running runs afterwards, and so does one whose snapshot has memory."""
        before = self.process.running
        if snapshot.has_memory:
            if not before:
                (self.folder / MEMORY).unlink(missing_ok=True)
                self.launch(owned=owned)
                before = self.process.running
            try:
                self.monitor.human(f"loadvm {snapshot.name}")
            except MachineError as error:
                self.progress.notify(f"Only the disk can be restored. {error}")
            else:
                self.monitor.execute("cont")
                self.guest.wake()
                return
        self.process.end()
        (self.folder / MEMORY).unlink(missing_ok=True)
        disks.qemu_img("snapshot", "-a", snapshot.name, self.disk)
        if before:
            self.start(network=before.network, owned=before.owned, forwards=before.forwards)

    def _take_up_memory(self) -> bool:
        try:
            while self.monitor.execute("query-status")["status"] == "inmigrate":
                self.progress.check_stop()
                time.sleep(0.05)
        except MachineLost:
            self.process.end()
        # It matches only a disk that has never run.
        (self.folder / MEMORY).unlink()
        if self.process.alive:
            self.monitor.execute("cont")
        return self.process.alive

    def _accelerator(self) -> str:
        if self.spec.profile:
            return accelerator.choose(self.folder / KERNEL)
        return accelerator.known() or EMULATION

    def _check_disk(self) -> None:
        if origin := self.spec.origin:
            if not Path(origin).is_file():
                raise UsageError(f"The VM is an overlay on {origin}, which is gone. Put it back.")
            if stamp(Path(origin)) != self.spec.origin_stamp:
                raise UsageError(
                    f"{origin} has changed since the VM was made from it, so the VM's disk would "
                    "be garbage. Put the earlier file back, or make a new VM."
                )
        try:
            disks.qemu_img("info", "--backing-chain", "-f", "qcow2", self.disk)
        except MachineError as error:
            raise MachineError(f"The VM's disk is damaged: {error}") from error
