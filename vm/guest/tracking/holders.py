"""Which files programs have open. A write to a mapped file is reported only once it is closed."""

from __future__ import annotations

import os
import re
import stat
from contextlib import suppress

from .. import shield
from ..operations import Call, operation
from ..process_table import ids_in, read_proc, read_stat

SHARED_MAPPING = re.compile(rb"^\S+ ...s \S+ \S+ (\d+)", re.MULTILINE)
MOST_PASSES = 5


@operation(repeatable=True)
def held_open(call: Call) -> list[int] | None:
    """The inodes that may be written without a report, or None if a process cannot be asked.

    A descriptor can be hidden on purpose, as in a socket's queue. So the scans for a closing
    audit, and as a run ends, look at every file.
    """
    held: set[int] = set()
    seen: set[int] = set()
    for _ in range(MOST_PASSES):  # One may have left its files to a child meanwhile.
        if not (fresh := set(ids_in("/proc")) - seen):
            return sorted(held) if seen else None
        seen |= fresh
        for pid in fresh:
            try:
                held |= held_by(pid)
            except (FileNotFoundError, ProcessLookupError):
                continue
            except OSError:
                if not _holds_nothing(pid):
                    return None
    return None


def _holds_nothing(pid: int) -> bool:
    """It has ended, or is our own first process or sshd, which let nobody look at them."""
    status = read_stat(pid)
    has_ended = not status or (status.state, status.threads) == (b"Z", 1)
    return has_ended or shield.is_harness(read_proc(pid, "status"))


def held_by(pid: int) -> set[int]:
    held = set()
    for name in os.listdir(f"/proc/{pid}/fd"):
        with suppress(FileNotFoundError):
            if os.lstat(link := f"/proc/{pid}/fd/{name}").st_mode & stat.S_IWUSR:
                held.add(os.stat(link).st_ino)
    with open(f"/proc/{pid}/maps", "rb") as file:
        if not (maps := file.read()):
            raise OSError("Its first thread has ended, and shows nothing of the others.")
    return held | set(map(int, SHARED_MAPPING.findall(maps)))
