"""Folders that last as long as a block, or are swept away after their maker was killed."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from longdesk.vm.isolation.disks import remove_tree


@contextmanager
def draft_folder(folder: Path, wait_s: float = -1) -> Iterator[Path]:
    """The lock is beside the folder, so that the folder can be renamed, and so kept."""
    lock = folder.with_name(f"{folder.name}.lock")
    held = FileLock(lock).acquire(timeout=wait_s)
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        yield folder
    finally:
        # What cannot be removed must not cost its maker a result. The next sweep tries again.
        with held, suppress(OSError, subprocess.CalledProcessError):
            remove_tree(folder)
        with suppress(OSError):
            lock.unlink()


def sweep(place: Path, prefix: str) -> None:
    """Each of those whose makers have died may hold a large input, or a machine's disk."""
    for folder in place.glob(f"{prefix}*/"):
        with suppress(Timeout, OSError), draft_folder(folder, wait_s=0):
            pass
