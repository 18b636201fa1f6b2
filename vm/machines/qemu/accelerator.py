"""Finds out whether hardware virtualisation works here.

On some nested hosts /dev/kvm opens and then boots nothing, so only a boot proves it.
"""

import hashlib
import os
import platform
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from longdesk.core.errors import MachineError, UsageError
from longdesk.vm.machines.qemu.config import EMULATION, board, direct_boot, program
from longdesk.vm.machines.qemu.keeper import die_with_parent
from longdesk.vm.machines.qemu.recipe import cache_folder

#: `kvm`, `hvf` or `tcg`, in place of the accelerator that a trial boot finds.
VARIABLE = "LONGDESK_VM_ACCELERATOR"
PROBE_S = 15
#: How many times longer the time limits are in a VM under software emulation.
EMULATED_SLOWNESS = 8.0
EMULATION_NOTICE = (
    "Hardware virtualisation does not work here, so the VM runs under software emulation. "
    f"It is slow, and time limits inside it are {EMULATED_SLOWNESS:.0f} times as long."
)


class NoAnswer(MachineError):
    """Nothing shows that the guest boots at all."""


def slowness(accelerator: str) -> float:
    return EMULATED_SLOWNESS if accelerator == EMULATION else 1.0


@cache
def qemu_version() -> str:
    return subprocess.run([program(), "--version"], capture_output=True, text=True).stdout


def candidate() -> str:
    if sys.platform == "darwin":
        return "hvf"
    return "kvm" if os.access("/dev/kvm", os.R_OK | os.W_OK) else EMULATION


def known() -> str | None:
    """The answer, if it takes no boot to give it."""
    if forced := os.environ.get(VARIABLE):
        if forced not in ("kvm", "hvf", EMULATION):
            raise UsageError(f"{VARIABLE} must be kvm, hvf or tcg, not {forced!r}.")
        return forced
    if candidate() == EMULATION:
        return EMULATION
    with suppress(FileNotFoundError):
        if (answer := _memo().read_text()) in (candidate(), EMULATION):
            return answer
    return None


def choose(kernel: Path) -> str:
    return known() or remember(candidate() if boots(candidate(), kernel) else EMULATION)


def by_trial(boot: Callable[[str], None]) -> None:
    """For a user's own disk. We have no kernel to probe with, so its boot is the probe."""
    if answer := known():
        boot(answer)
        return
    try:
        boot(answer := candidate())
    except NoAnswer:
        boot(answer := EMULATION)
    remember(answer)


def remember(answer: str) -> str:
    _memo().parent.mkdir(parents=True, exist_ok=True)
    _memo().write_text(answer)
    return answer


def forget() -> None:
    _memo().unlink(missing_ok=True)


def boots(accelerator: str, kernel: Path, limit_s: float = PROBE_S) -> bool:
    """With no disk, a kernel that runs to the end of its start-up says so, and QEMU exits."""
    command = [*board(accelerator), "-m", "256", "-no-reboot", "-serial", "stdio"]
    command += direct_boot(kernel, "quiet", "panic=-1", "no_timer_check")
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=limit_s,
            preexec_fn=die_with_parent,
        )
    except subprocess.TimeoutExpired:
        return False
    return b"Unable to mount root fs" in done.stdout


def _memo() -> Path:
    """A new kernel, QEMU or computer may change the answer."""
    host = hashlib.sha256(f"{platform.node()} {platform.release()} {qemu_version()}".encode())
    return cache_folder() / f"accelerator-{host.hexdigest()[:12]}"
