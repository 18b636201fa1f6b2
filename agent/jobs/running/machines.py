"""Throwaway machines and folders for jobs."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from longdesk.agent.loop.control import Operator
from longdesk.agent.runner import machine_settings
from longdesk.agent.settings import RunOptions, state_home
from longdesk.core.errors import UsageError
from longdesk.vm.isolation.disks import remove_tree
from longdesk.vm.machines import open_machine, parse_machine
from longdesk.vm.machines.machine import Machine


@contextmanager
def fresh_machine(options: RunOptions, scratch: Path, operator: Operator) -> Iterator[Machine]:
    """Not yet started. Nothing of it outlives the block."""
    twin = parse_machine(options.machine).throwaway_twin()
    spec = twin.text if twin else options.machine
    machine = open_machine(spec, machine_settings(options, scratch / "machine", operator))
    if twin is None:  # Only now, so that an unknown kind gets its own error.
        raise UsageError(
            f"Each job needs a fresh machine that cannot see the answers, and {options.machine} "
            "is not one. Use sandbox, qemu, qemu:@osworld or qemu:@NAME."
        )
    try:
        yield machine
    finally:
        machine.discard()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Also removes those that a killed batch left behind, since each may hold a machine's disk."""
    place = state_home() / "scratch"
    for folder in (place.parent, place):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(place / "lock"):
        for other in place.glob("job-*"):
            with suppress(Timeout, OSError), FileLock(other / "lock").acquire(blocking=False):
                _remove(other)
        folder = Path(tempfile.mkdtemp(prefix="job-", dir=place))
        held = FileLock(folder / "lock").acquire()
    with held:
        try:
            yield folder
        finally:
            _remove(folder)


def _remove(folder: Path) -> None:
    """What cannot be removed must not cost a job its result. The next job tries again."""
    with suppress(OSError, subprocess.CalledProcessError):
        remove_tree(folder)
