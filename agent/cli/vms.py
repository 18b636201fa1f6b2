"""What the `longdesk vm` commands share: the named VMs, and showing them and their progress."""

import getpass
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from longdesk.agent.settings import state_home
from longdesk.core.errors import MachineError, UsageError
from longdesk.core.text import one_line
from longdesk.vm.machines.qemu import accelerator, images
from longdesk.vm.machines.qemu.config import EMULATION
from longdesk.vm.machines.qemu.disks import GIB
from longdesk.vm.machines.qemu.images import Progress
from longdesk.vm.machines.qemu.instance import Instance
from longdesk.vm.machines.qemu.named import NamedVms
from longdesk.vm.machines.qemu.recipe import PROFILES


class VmConsole:
    def __init__(self) -> None:
        self.home = state_home()
        self._errors = Console(stderr=True, highlight=False)
        self.spinner = self._errors.status("")
        self.progress = Progress(notify=self._say, detail=self._show)
        self.named = NamedVms(self.home, self.progress)

    def print_table(self) -> None:
        rows = self.rows()
        table = Table("Name", "State", "Image", "Size", "Disk", "Snapshots", box=None)
        for row in rows:
            size = "{cores} cores, {memory_mib}M, {screen[0]}x{screen[1]}".format(**row)
            state = row["state"] + (", network" if row["network"] else "")
            used, labels = f"{row['disk_bytes'] / GIB:.1f}G", ", ".join(row["snapshots"])
            cells = (row["name"], state, row["image"], size, used, labels)
            table.add_row(*(Text(one_line(cell)) for cell in cells))
        Console().print(table if rows else "There are no VMs. Try: longdesk vm create NAME")

    def rows(self) -> list[dict[str, Any]]:
        return [self._row(name) for name in self.named.names()]

    def read_password(self, user: str) -> str:
        if sys.stdin.isatty():
            return getpass.getpass(f"The password of {user} in the guest: ")
        return sys.stdin.readline().rstrip("\r\n")

    @contextmanager
    def new(self, name: str) -> Iterator[Instance]:
        if name in PROFILES:
            raise UsageError(f"{name} is the name of an image. Choose another for the VM.")
        images.require_programs()
        with self.named.claim(name) as vm:
            if vm.exists:
                raise UsageError(f"There is a VM {name} already.")
            yield vm
        typer.echo(f"Made {name}. Use it with --machine qemu:{name}, or: longdesk vm start {name}")

    @contextmanager
    def claim(self, name: str) -> Iterator[Instance]:
        self.named.find(name)
        with self.named.claim(name) as vm, self.spinner:
            yield vm

    def running(self, name: str) -> Instance:
        if not (vm := self.named.find(name)).process.running:
            raise UsageError(f"{name} is not running. Start it with `longdesk vm start {name}`.")
        return vm

    def _row(self, name: str) -> dict[str, Any]:
        row: dict[str, Any] = {"name": name, "state": "damaged", "image": "", "snapshots": []}
        vm = self.named.slot(name)
        running = vm.process.running
        row |= {"network": bool(running and running.network), "disk_bytes": 0}
        row |= {"forwards": running.forwards if running else {}}
        row |= {"memory_mib": 0, "cores": 0, "screen": (0, 0)}
        with suppress(MachineError, OSError):
            row |= vm.config.hardware.model_dump() | {
                "image": vm.config.profile or vm.config.origin
            }
            row["disk_bytes"] = vm.disk.stat().st_blocks * 512
            row["snapshots"] = vm.labels()
            state = "running" if running else "stopped"
            row["state"] = "in use" if self.named.in_use(name) else state
        return row

    def mention(self, using: str) -> None:
        if using == EMULATION:
            self._say(accelerator.EMULATION_NOTICE)

    def _say(self, text: str) -> None:
        self._errors.print(Text(one_line(text, 400)), soft_wrap=True)
        self.spinner.update("")

    def _show(self, text: str) -> None:
        self.spinner.update(Text(one_line(text, max(self._errors.width - 4, 20))))
