"""What the `longdesk vm` commands do."""

import getpass
import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer
from rich.console import Console as RichConsole
from rich.table import Table
from rich.text import Text

from longdesk.agent.cli.install import install_packages
from longdesk.agent.settings import state_home
from longdesk.core.errors import MachineError, UsageError
from longdesk.core.text import one_line
from longdesk.vm.machines.qemu import accelerator, images, keys, making
from longdesk.vm.machines.qemu.checkpoints import CheckpointNotes
from longdesk.vm.machines.qemu.disks import GIB, Snapshot
from longdesk.vm.machines.qemu.images import Choice, Progress
from longdesk.vm.machines.qemu.instance import Instance
from longdesk.vm.machines.qemu.named import NamedVms
from longdesk.vm.machines.qemu.recipe import DEFAULT_PROFILE, PROFILES, Recipe
from longdesk.vm.machines.qemu.spec import (
    CHECKPOINT,
    EMULATION,
    KERNEL,
    Hardware,
    Spec,
    parse_forward,
    parse_label,
    parse_memory,
    parse_screen,
)

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")


@dataclass(frozen=True)
class Sizes:
    memory: str | None
    cores: int | None
    screen: str | None

    def over(self, usual: Hardware) -> Hardware:
        return Hardware(
            memory_mib=usual.memory_mib if self.memory is None else parse_memory(self.memory),
            cores=self.cores or usual.cores,
            screen=usual.screen if self.screen is None else parse_screen(self.screen),
        )


class Console:
    def __init__(self) -> None:
        self._home = state_home()
        self._errors = RichConsole(stderr=True, highlight=False)
        self._spinner = self._errors.status("")
        self._progress = Progress(notify=self._say, detail=self._show)
        self._named = NamedVms(self._home, self._progress)

    def build(
        self, profile: str, further: list[str], sizes: Sizes, mirror: str, force: bool, yes: bool
    ) -> None:
        names = {name for text in further for name in text.replace(",", " ").split()}
        recipe = Recipe(profile, tuple(sorted(names)))
        hardware = sizes.over(Choice.load(self._home, profile).hardware)
        to_build = force or not images.is_built(recipe)
        if sys.platform == "linux" and (missing := images.missing_packages(to_build=to_build)):
            install_packages(missing, agreed=yes)
        with self._spinner:
            images.build(recipe, self._progress, force=force, mirror=mirror)
            images.verify(recipe)
            if force:
                accelerator.forget()
            self._mention(accelerator.choose(recipe.folder / KERNEL))
            making.warm_state(recipe, hardware, self._progress, refresh=True)
        Choice(further=recipe.further, hardware=hardware).save(self._home, profile)
        machine = "qemu" if profile == DEFAULT_PROFILE else f"qemu:@{profile}"
        typer.echo(f"The image is in {recipe.folder}. Use it with --machine {machine}")

    def create(self, name: str, profile: str, sizes: Sizes) -> None:
        recipe = images.chosen(self._home, profile)
        hardware = sizes.over(Choice.load(self._home, profile).hardware)
        with self._new(name) as vm:
            if not images.is_built(recipe):
                raise UsageError(f"First run `longdesk vm build --profile {profile}`.")
            with self._spinner:
                making.from_image(vm.folder, recipe, hardware, self._progress, lasting=True)

    def create_from(
        self, name: str, disk: Path, sizes: Sizes, user: str, ask: bool, firmware: Path | None
    ) -> None:
        spec = Spec(
            hardware=sizes.over(Hardware(memory_mib=4096)),
            origin=str(disk.expanduser().resolve()),
            user=user,
            firmware=str(firmware.expanduser().resolve()) if firmware else "",
        )
        with self._new(name) as vm:
            password = _read_password(user) if ask else None
            with self._spinner:
                making.from_disk(vm.folder, spec, password, self._progress)

    def start(self, name: str, network: bool, forward: list[str]) -> None:
        forwards = dict(map(parse_forward, forward))
        if len(forwards) < len(forward):
            raise UsageError("One port of the host cannot be forwarded twice.")
        with self._claim(name) as vm:
            CheckpointNotes(vm).used()
            if not (running := vm.process.running):
                vm.start(network=network, owned=False, forwards=forwards)
                self._mention(vm.guest.running.accelerator)
            elif network != running.network or forwards.items() - running.forwards.items():
                raise UsageError(f"{name} is running with other settings. Stop it first.")
        typer.echo(f"{name} is running. Reach it with: longdesk vm ssh {name}")

    def stop(self, name: str, force: bool) -> None:
        with self._claim(name) as vm:
            if vm.process.alive:  # A run that was killed on it could not note this.
                CheckpointNotes(vm).used()
            if force:
                vm.stop()
            else:
                vm.shut_down()
        typer.echo(f"{name} is stopped.")

    def show(self, as_json: bool) -> None:
        rows = [self._row(name) for name in self._named.names()]
        if as_json:
            typer.echo(json.dumps(rows, indent=2))
            return
        table = Table("Name", "State", "Image", "Size", "Disk", "Snapshots", box=None)
        for row in rows:
            size = "{cores} cores, {memory_mib}M, {screen[0]}x{screen[1]}".format(**row)
            state = row["state"] + (", network" if row["network"] else "")
            used, labels = f"{row['disk_bytes'] / GIB:.1f}G", ", ".join(row["snapshots"])
            cells = (row["name"], state, row["image"], size, used, labels)
            table.add_row(*(Text(one_line(cell)) for cell in cells))
        RichConsole().print(table if rows else "There are no VMs. Try: longdesk vm create NAME")

    def snapshot(self, name: str, label: str, replace: bool) -> None:
        label = parse_label(label)
        with self._claim(name) as vm:
            if label in vm.snapshots() and not replace:
                raise UsageError(f"{name} has a snapshot {label}. Add --replace to overwrite it.")
            vm.take_snapshot(label, memory=True)
        typer.echo(f"Saved. Go back with: longdesk vm restore {name} {label}")

    def delete_snapshot(self, name: str, label: str) -> None:
        with self._claim(name) as vm:
            vm.delete_snapshot(_find_snapshot(vm, label).name)

    def restore(self, name: str, label: str) -> None:
        with self._claim(name) as vm:
            snapshot = _find_snapshot(vm, label)
            CheckpointNotes(vm).used()
            vm.restore(snapshot, owned=False)
            state = "running" if vm.process.alive else "stopped"
        typer.echo(f"{name} is back at {label}, and {state}.")

    def ssh(self, name: str, command: list[str]) -> None:
        vm = self._running(name)
        if not shutil.which("ssh"):
            raise UsageError("There is no ssh. Run `longdesk setup --package openssh-client`.")
        words = keys.ssh_command(vm.guest.running.ssh_port, vm.spec.user)
        CheckpointNotes(vm).used()
        os.chdir(vm.folder)
        remote = command[1:] if command[:1] == ["--"] else command
        os.execvp("ssh", [*words, "--", "127.0.0.1", *remote])

    def screenshot(self, name: str, output: Path | None) -> None:
        vm, file = self._running(name), output or Path(f"{name}.png")
        if file.suffix.lower() not in PICTURE_SUFFIXES:
            raise UsageError(f"{file} must end in .png or .jpg.")
        vm.guest.screenshot(file)
        typer.echo(file)

    def remove(self, name: str, yes: bool) -> None:
        self._named.find(name)
        question = f"Delete {name}, with its disk and snapshots?"
        if not (yes or (sys.stdin.isatty() and typer.confirm(question, err=True))):
            raise UsageError(f"{name} was not deleted. To delete it without asking, add --yes.")
        with self._claim(name) as vm:
            vm.remove()

    @contextmanager
    def _new(self, name: str) -> Iterator[Instance]:
        if name in PROFILES:
            raise UsageError(f"{name} is the name of an image. Choose another for the VM.")
        images.require_programs()
        with self._named.claim(name) as vm:
            if vm.exists:
                raise UsageError(f"There is a VM {name} already.")
            yield vm
        typer.echo(f"Made {name}. Use it with --machine qemu:{name}, or: longdesk vm start {name}")

    @contextmanager
    def _claim(self, name: str) -> Iterator[Instance]:
        self._named.find(name)
        with self._named.claim(name) as vm, self._spinner:
            yield vm

    def _running(self, name: str) -> Instance:
        if not (vm := self._named.find(name)).process.running:
            raise UsageError(f"{name} is not running. Start it with `longdesk vm start {name}`.")
        return vm

    def _row(self, name: str) -> dict[str, Any]:
        row: dict[str, Any] = {"name": name, "state": "damaged", "image": "", "snapshots": []}
        vm = self._named.slot(name)
        running = vm.process.running
        row |= {"network": bool(running and running.network), "disk_bytes": 0}
        row |= {"forwards": running.forwards if running else {}}
        row |= {"memory_mib": 0, "cores": 0, "screen": (0, 0)}
        with suppress(MachineError, OSError):
            row |= vm.spec.hardware.model_dump() | {"image": vm.spec.profile or vm.spec.origin}
            row["disk_bytes"] = vm.disk.stat().st_blocks * 512
            row["snapshots"] = [each for each in vm.snapshots() if not each.startswith(CHECKPOINT)]
            state = "running" if running else "stopped"
            row["state"] = "in use" if self._named.in_use(name) else state
        return row

    def _mention(self, using: str) -> None:
        if using == EMULATION:
            self._say(accelerator.EMULATION_NOTICE)

    def _say(self, text: str) -> None:
        self._errors.print(Text(one_line(text, 400)), soft_wrap=True)
        self._spinner.update("")

    def _show(self, text: str) -> None:
        self._spinner.update(Text(one_line(text, max(self._errors.width - 4, 20))))


def _find_snapshot(vm: Instance, label: str) -> Snapshot:
    found = vm.snapshots()
    if label not in found:
        others = ", ".join(name for name in found if not name.startswith(CHECKPOINT)) or "none"
        raise UsageError(f"{vm.folder.name} has no snapshot {label}. It has: {others}.")
    return found[label]


def _read_password(user: str) -> str:
    if sys.stdin.isatty():
        return getpass.getpass(f"The password of {user} in the guest: ")
    return sys.stdin.readline().rstrip("\r\n")
