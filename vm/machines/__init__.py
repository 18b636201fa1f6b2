"""Turns `--machine` into a machine."""

import pkgutil
import re

from longdesk.core.errors import UsageError
from longdesk.vm.machines.machine import Machine, MachineSettings

KINDS = {
    "sandbox": "longdesk.vm.machines.sandbox.machine:Sandbox",
    "qemu": "longdesk.vm.machines.qemu.machine:QemuMachine",
    "ssh": "longdesk.vm.machines.ssh:SshMachine",
    "local": "longdesk.vm.machines.local.machine:LocalMachine",
}


def check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise UsageError(f"{name!r} cannot name a machine. Use letters, digits, '.', '-' and '_'.")
    return name


def open_machine(spec: str, settings: MachineSettings) -> Machine:
    kind, colon, name = spec.partition(":")
    if kind not in KINDS or (kind == "local" and colon):
        raise UsageError(
            f"There is no machine {spec!r}. Use sandbox, sandbox:NAME, qemu, qemu:NAME, "
            "ssh://user@host:port or local."
        )
    if colon and kind != "ssh":
        check_name(name.removeprefix("@") if kind == "qemu" else name)
    argument = spec if kind == "ssh" else name
    machine: Machine = pkgutil.resolve_name(KINDS[kind])(argument, settings)
    return machine
