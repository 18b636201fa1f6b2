"""Makes VMs: from an image's warm state, from another VM, or from the user's own disk."""

import hashlib
import os
import shutil
import time
from contextlib import closing
from pathlib import Path

from longdesk.core.errors import MachineError, UsageError
from longdesk.vm.link import bundle
from longdesk.vm.machines.qemu import accelerator, disks, images, keys
from longdesk.vm.machines.qemu.config import DISK, KERNEL, MEMORY, SEED, Hardware, VmConfig, command
from longdesk.vm.machines.qemu.foreign import SCREEN_MARK, ForeignGuest, write_seed
from longdesk.vm.machines.qemu.guests import BuiltGuest, configuration
from longdesk.vm.machines.qemu.images import BASE, Progress
from longdesk.vm.machines.qemu.instance import CONFIG, ROOM_TO_RUN, Instance, stamp
from longdesk.vm.machines.qemu.process import StartOptions
from longdesk.vm.machines.qemu.recipe import Recipe

PREPARED = "prepared.qcow2"
UNCHANGING = (*images.FILES, PREPARED)
LEAST_DISK = 32 * disks.GIB


def warm_state(
    recipe: Recipe, hardware: Hardware, progress: Progress, *, refresh: bool = False
) -> Path:
    """The image, configured, booted and saved with its memory. Made once for each hardware.

    One with an older guest program still works, since each clone updates itself as it starts.
    `refresh` saves them that time.
    """
    images.verify(recipe)
    config = VmConfig(hardware=hardware, profile=recipe.profile)
    using = accelerator.choose(recipe.folder / KERNEL)
    ingredients = (configuration(config), command(config, using, ""), accelerator.qemu_version())
    folder = recipe.folder / f"warm-{hashlib.sha256(repr(ingredients).encode()).hexdigest()[:12]}"
    with images.locked(folder, progress):
        current = folder / f"program-{bundle.version()}"
        if not (current if refresh else folder).exists():
            progress.notify("Booting the image once, so that VMs start without booting.")
            disks.require_space(folder, 2 * ROOM_TO_RUN, "prepare the image")
            with images.assembling(folder) as draft:
                _boot_and_save(recipe, config, Instance(draft, progress))
                (draft / current.name).touch()
            images.prune(recipe.folder, "warm-*")
    for used in (folder, recipe.folder):
        os.utime(used)
    return folder


def _boot_and_save(recipe: Recipe, config: VmConfig, vm: Instance) -> None:
    for name in images.FILES:
        disks.share(recipe.folder / name, vm.folder / name, lasting=True)
    disks.make_overlay(vm.disk, Path(BASE))
    vm.initialise(config)
    try:
        vm.launch(StartOptions())
        guest = vm.guest
        assert isinstance(guest, BuiltGuest)
        guest.configure()
        guest.wait_until_ready()
        _warm_up(guest)
        guest.forget_keys()
        vm.monitor.execute("stop")
        vm.monitor.execute("migrate-set-parameters", {"max-bandwidth": 1 << 40})
        vm.monitor.execute("migrate", {"uri": f"exec:cat > {MEMORY}"})
        while (status := vm.monitor.execute("query-migrate").get("status")) != "completed":
            if status == "failed":
                raise MachineError(
                    f"The VM's memory could not be saved. {vm.process.exit_reason()}"
                )
            time.sleep(0.1)
    finally:
        vm.process.end()
    vm.disk.rename(vm.folder / PREPARED)
    for file in vm.folder.iterdir():
        if file.name not in (*UNCHANGING, MEMORY, CONFIG):
            file.unlink()


def _warm_up(guest: BuiltGuest) -> None:
    """Leaves the guest program running, with its libraries loaded."""
    with closing(guest.computer()) as computer, computer.watch(guest.progress.check_stop):
        done = computer.shell.run("sh /etc/longdesk/warm-up", timeout=300)
        if done.exit_code:
            cause = f"exit code {done.exit_code}"
            guest.progress.notify(f"Apps may be slow on their first start ({cause}).")
        computer.desktop().shot()
        computer.desktop().windows()
        computer.files.stat("~")


def from_image(
    folder: Path, recipe: Recipe, hardware: Hardware, progress: Progress, *, lasting: bool = False
) -> None:
    warm = warm_state(recipe, hardware, progress)
    disks.require_space(folder, ROOM_TO_RUN, "make a VM")
    with images.assembling(folder) as draft:
        for name in (*UNCHANGING, MEMORY):
            disks.share(warm / name, draft / name, lasting=lasting)
        try:
            disks.make_overlay(draft / DISK, Path(PREPARED))
        except MachineError as error:
            raise images.damaged(recipe, error) from error
        Instance(draft, progress).initialise(VmConfig(hardware=hardware, profile=recipe.profile))


def from_vm(folder: Path, source: Instance) -> None:
    """Copies what the stopped VM has written, so that neither is affected by the other later."""
    disks.require_space(folder, ROOM_TO_RUN + source.disk.stat().st_size, "clone the VM")
    with images.assembling(folder) as draft:
        for name in (*UNCHANGING, MEMORY):
            if (source.folder / name).exists():
                disks.share(source.folder / name, draft / name, lasting=False)
        shutil.copyfile(source.disk, draft / DISK)
        Instance(draft, source.progress).initialise(source.config)
        if not source.config.profile:
            # Its disk knows these keys and no others.
            shutil.copytree(source.folder / SEED, draft / SEED)
            for name in (keys.USER_KEY, keys.KNOWN_HOST, SCREEN_MARK):
                if (source.folder / name).exists():
                    shutil.copy(source.folder / name, draft)


def from_disk(folder: Path, config: VmConfig, password: str | None, progress: Progress) -> None:
    """Boots it once, to leave a key there and to find out now whether it can be used."""
    origin = Path(config.origin)
    kind, size = disks.examine_foreign(origin)
    if config.firmware and not Path(config.firmware).is_file():
        raise UsageError(f"There is no firmware at {config.firmware}.")
    with images.assembling(folder) as draft:
        # Cloud images are made small, and grow into the disk that they find.
        disks.make_overlay(draft / DISK, origin, kind, max(size, LEAST_DISK))
        vm = Instance(draft, progress)
        vm.initialise(config.model_copy(update={"origin_stamp": stamp(origin)}))
        write_seed(draft, config.user)
        progress.notify(f"Booting {origin.name} to leave a key in it.")
        accelerator.by_trial(lambda using: _install_key(vm, using, password))


def _install_key(vm: Instance, using: str, password: str | None) -> None:
    try:
        vm.launch(StartOptions(), using)
        guest = vm.guest
        assert isinstance(guest, ForeignGuest)
        guest.install_key(password)
        vm.shut_down()
    finally:
        vm.process.end()
