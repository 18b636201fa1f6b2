"""How much of the computer that it runs on a sandbox or container may take."""

from __future__ import annotations

import os
import re
import shutil
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import Any

MIB, GIB = 2**20, 2**30
MOST_TASKS = 8192
SHARED_MEMORY = "/dev/shm"
SMALL_FOLDERS, SMALL_CAP = ("/tmp/.X11-unix", "/run/user/1000", "/run/longdesk"), 64 * MIB


def memory_cap(wanted: dict[str, int], total: int) -> int:
    return wanted.get("memory") or min(total // 2, max(total // 4, 8 * GIB))


def in_memory(memory: int) -> dict[str, int]:
    """The caps of the folders that are."""
    return {SHARED_MEMORY: memory // 4} | dict.fromkeys(SMALL_FOLDERS, SMALL_CAP)


def mount_sizes(memory: int) -> dict[str, int]:
    """A little more than their caps, so that the warden sees a command go past one."""
    return {place: cap * 9 // 8 for place, cap in in_memory(memory).items()}


class Caps:
    def __init__(self, disk: Path | str, wanted: dict[str, int], most_free: float = inf) -> None:
        """`wanted` are the user's own. A VM's disk can claim more than the `most_free` below it."""
        self._host_memory = _host_memory()
        free = int(min(shutil.disk_usage(disk).free, most_free))
        self.reserve = wanted.get("reserve") or min(2 * GIB, free // 4)
        room = max(free - self.reserve, 64 * MIB)
        # A result is also in a checkpoint and in the outputs.
        self.disk = wanted.get("disk") or min(room // 4, 16 * GIB)
        self.file = wanted.get("file") or max(self.disk, room // 2)
        self.memory = memory_cap(wanted, self._host_memory)
        usual = min(max(2048, 128 * (os.cpu_count() or 1)), _most_tasks())
        self.processes = wanted.get("processes") or usual

    def for_warden(self, folders: list[str]) -> dict[str, Any]:
        on_disk = {"roots": folders, "cap": self.disk, "reserve": self.reserve}
        quotas = [{**on_disk, "title": "disk space"}] + [
            {"roots": [path], "cap": cap, "reserve": 0, "title": f"{path}, which is in memory,"}
            for path, cap in in_memory(self.memory).items()
        ]
        # Before Linux 5.14, a user's tasks outside the sandbox count against the limit inside.
        apart = [int(part) for part in re.findall(r"\d+", os.uname().release)[:2]] >= [5, 14]
        return {
            "processes": self.processes,
            "foreign_tasks": 0 if apart else foreign_tasks(),
            "memory": self.memory,
            "memory_reserve": min(self._host_memory // 20, GIB),
            "file": self.file,
            "quotas": quotas,
        }


def foreign_tasks() -> int:
    return 2 * int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])


def _host_memory() -> int:
    """In a container, that of its control group."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)


def _most_tasks() -> int:
    """Half of what the host allows a user, so that the user's own programs can still start."""
    import resource

    allowed = resource.getrlimit(resource.RLIMIT_NPROC)[0]
    return MOST_TASKS if allowed == resource.RLIM_INFINITY else min(MOST_TASKS, allowed // 2)
