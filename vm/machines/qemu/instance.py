"""One VM: a folder that holds its disk, its keys and links to the image beneath."""

import shutil
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from longdesk.core.errors import MachineError, MachineLost, UsageError
from longdesk.vm.machines.qemu import accelerator, disks, keys
from longdesk.vm.machines.qemu.checkpoints import CheckpointNotes
from longdesk.vm.machines.qemu.config import (
    CHECKPOINT,
    DISK,
    DRIVE,
    EMULATION,
    KERNEL,
    MEMORY,
    VmConfig,
)
from longdesk.vm.machines.qemu.foreign import ForeignGuest
from longdesk.vm.machines.qemu.guests import ANSWER_S, BuiltGuest, Guest
from longdesk.vm.machines.qemu.images import Progress, require_programs
from longdesk.vm.machines.qemu.monitor import Monitor
from longdesk.vm.machines.qemu.process import Process, StartOptions

CONFIG = "vm.json"
#: Bytes that must be free to start a VM or take its checkpoint.
ROOM_TO_RUN = disks.GIB


def stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns


class Instance:
    def __init__(self, folder: Path, progress: Progress) -> None:
        self.folder, self.progress = folder, progress
        self.disk = folder / DISK
        self.process, self.monitor = Process(folder), Monitor(folder)
        self.checkpoints = CheckpointNotes(folder)

    @property
    def exists(self) -> bool:
        return (self.folder / CONFIG).exists()

    @cached_property
    def config(self) -> VmConfig:
        try:
            return VmConfig.model_validate_json((self.folder / CONFIG).read_bytes())
        except ValidationError as error:
            raise MachineError(f"{self.folder / CONFIG} is damaged.") from error

    @property
    def guest(self) -> Guest:
        if not (running := self.process.running):
            raise MachineLost("The VM is not running.")
        kind = BuiltGuest if self.config.profile else ForeignGuest
        return kind(self.folder, self.config, running, self.progress)

    def initialise(self, config: VmConfig) -> None:
        """Gives a new folder its settings, and keys that no other VM has."""
        (self.folder / CONFIG).write_text(config.model_dump_json(indent=2), "utf-8")
        keys.new_key(self.folder / keys.USER_KEY)
        if config.profile:
            keys.trust(self.folder, keys.new_key(self.folder / keys.HOST_KEY))

    def start(self, options: StartOptions) -> None:
        """The first start of a clone takes up the image's saved memory, and needs no boot."""

        def boot(using: str) -> None:
            try:
                self.launch(options, using)
                self.guest.wait_until_ready()
            except BaseException as error:
                died = isinstance(error, MachineLost) and self.process.wait(1)
                self.process.end()
                if died:
                    cause = self.process.exit_reason()
                    raise MachineError(f"The VM ended as it started. {cause}") from error
                raise

        require_programs(network=options.network)
        if self.config.profile:
            boot(self._accelerator())
        else:
            accelerator.by_trial(boot)

    def launch(self, options: StartOptions, using: str = "") -> None:
        disks.require_space(self.folder, ROOM_TO_RUN, "run a VM")
        self._check_disk()
        using = using or self._accelerator()

        def run(*further: str) -> None:
            self.process.start(self.config, using, options, further, self.progress.check_stop)

        if (self.folder / MEMORY).exists():
            run("-S", "-incoming", f"exec:cat {MEMORY}")
            if self._load_memory():
                return
            self.progress.notify("The image's saved memory does not load, so the VM boots.")
        run()

    def stop(self) -> None:
        """Quickly, and with all that the guest has written."""
        if not self.process.alive:
            self.process.end()
            return
        try:
            if not self.config.profile:  # Otherwise the keeper sees to it.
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
            return disks.snapshots(self.disk)
        drives = self.monitor.execute("query-block")
        image = next(drive for drive in drives if drive["device"] == DRIVE)["inserted"]["image"]
        return disks.snapshots_in(image)

    def labels(self) -> list[str]:
        """The user's own snapshots."""
        return [name for name in self.snapshots() if not name.startswith(CHECKPOINT)]

    def find_snapshot(self, label: str) -> disks.Snapshot:
        if not (found := self.snapshots().get(label)):
            others = ", ".join(self.labels()) or "none"
            raise UsageError(f"{self.folder.name} has no snapshot {label}. It has: {others}.")
        return found

    def sweep(self) -> None:
        self.checkpoints.sweep(self.snapshots, self.delete_snapshot)

    def take_snapshot(self, name: str, *, memory: bool) -> None:
        running = self.process.alive
        needed = ROOM_TO_RUN + (memory and running) * (self.config.hardware.memory_mib << 20)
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
            self.snapshot_disk(name)

    def snapshot_disk(self, name: str) -> None:
        """Of a running VM, with only what its guest has written out."""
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
                self.launch(StartOptions(owned=owned))
                before = self.process.running
            try:
                self.monitor.human(f"loadvm {snapshot.name}")
            except MachineError as error:
                self.progress.notify(f"Only the disk can be restored. {error}")
            else:
                self.monitor.execute("cont")
                self.guest.wait_until_ready()
                return
        self.process.end()
        (self.folder / MEMORY).unlink(missing_ok=True)
        disks.qemu_img("snapshot", "-a", snapshot.name, self.disk)
        if before:
            self.start(before)

    def _load_memory(self) -> bool:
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
        if self.config.profile:
            return accelerator.choose(self.folder / KERNEL)
        return accelerator.known() or EMULATION

    def _check_disk(self) -> None:
        if origin := self.config.origin:
            if not Path(origin).is_file():
                raise UsageError(f"The VM is an overlay on {origin}, which is gone. Put it back.")
            if stamp(Path(origin)) != self.config.origin_stamp:
                raise UsageError(
                    f"{origin} has changed since the VM was made from it, so the VM's disk would "
                    "be garbage. Put the earlier file back, or make a new VM."
                )
        try:
            disks.qemu_img("info", "--backing-chain", "-f", "qcow2", self.disk)
        except MachineError as error:
            raise MachineError(f"The VM's disk is damaged: {error}") from error
