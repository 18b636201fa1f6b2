"""The kinds of machine. Each has a folder, with its spec in `__init__.py`, and a line here.

The spec must be light to import. Its `Machine` is in `machine.py`, imported only to be opened. A
confined kind gets `--allow` from `_open_gateway`, and one that keeps only some folders gets its
checkpoints from `NamespacedMachine`. Every kind must pass `tests/machines/test_contract.py`.
"""

import pkgutil
import sys
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from longdesk.core.errors import UsageError
from longdesk.vm.machines import container, local, qemu, sandbox, ssh, vnc
from longdesk.vm.machines.spec import MachineSpec

if TYPE_CHECKING:
    from longdesk.vm.machines.machine import Machine, MachineSettings

KINDS: dict[str, type[MachineSpec]] = {
    "sandbox": sandbox.SandboxSpec,
    "container": container.ContainerSpec,
    "qemu": qemu.QemuSpec,
    "ssh": ssh.SshSpec,
    "vnc": vnc.VncSpec,
    "local": local.LocalSpec,
}
*_OTHERS, _LAST = (kind.usage for kind in KINDS.values())
USAGE = f"{', '.join(_OTHERS)} or {_LAST}"
EXAMPLES = [kind.usage.partition("[")[0] for kind in KINDS.values()]


@cache
def default_machine() -> str:
    """The sandbox where bubblewrap works, and else a container. Never one that is unconfined."""
    if sys.platform != "linux":
        return "container"
    from longdesk.vm.isolation.jail import namespace_fault

    if namespace_fault():
        from longdesk.vm.machines.container.engine import Engine

        with suppress(UsageError):
            Engine.find()
            return "container"
    return "sandbox"


def parse_machine(text: str) -> MachineSpec:
    """Never fails: an unknown kind is refused only when it is opened."""
    return KINDS.get(text.partition(":")[0], MachineSpec)(text)


def open_machine(text: str, settings: "MachineSettings") -> "Machine":
    spec = parse_machine(text)
    if spec.kind not in KINDS or (":" in text and ":" not in spec.usage):
        raise UsageError(f"There is no machine {text!r}. Use {USAGE}.")
    spec.check()
    if spec.hosts and sys.platform not in spec.hosts:
        raise UsageError(f"--machine {spec.kind} cannot run on this system. Use container.")
    if settings.allow and not spec.confined:
        raise UsageError(f"--allow cannot be honoured on {text}. Use a sandbox or VM.")
    if settings.allow and settings.network:
        raise UsageError("--allow opens only the named hosts, and --network all. Give one of them.")
    if settings.root and not spec.can_root:
        raise UsageError(f"--root cannot be honoured on {text}. Use --machine container or qemu.")
    machine: Machine = pkgutil.resolve_name(spec.machine_class)(spec.argument, settings)
    return machine
