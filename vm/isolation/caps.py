"""How much of the host a sandbox may take."""

import os
import re
import resource
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import psutil
from pydantic import ByteSize, Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from longdesk.core.errors import UsageError

MIB, GIB = 2**20, 2**30
SHARED_MEMORY = "/dev/shm"
SMALL_FOLDERS, SMALL_CAP = ("/tmp/.X11-unix", "/run/user/1000", "/run/longdesk"), 64 * MIB
Size = Annotated[ByteSize, Field(ge=16 * MIB)]


class CapSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LONGDESK_SANDBOX_", env_ignore_empty=True)

    processes: Annotated[int, Field(ge=64)] | None = None
    memory: Size | None = None
    disk: Size | None = None
    file: Size | None = None
    reserve: Size = ByteSize(2 * GIB)


def read_settings() -> CapSettings:
    try:
        return CapSettings()
    except ValidationError as error:
        fault = error.errors()[0]
        name = f"LONGDESK_SANDBOX_{str(fault['loc'][0]).upper()}"
        raise UsageError(f"{name} cannot be {fault['input']!r}: {fault['msg']}.") from error


class Caps:
    def __init__(self, disk: Path) -> None:
        user, self._host_memory = read_settings(), _host_memory()
        free = shutil.disk_usage(disk).free
        self.reserve = (
            user.reserve if "reserve" in user.model_fields_set else min(user.reserve, free // 4)
        )
        room = max(free - self.reserve, 64 * MIB)
        # A result is also in a checkpoint and in the outputs.
        self.disk = user.disk or min(room // 4, 16 * GIB)
        self.file = user.file or max(self.disk, room // 2)
        most = min(self._host_memory // 2, max(self._host_memory // 4, 8 * GIB))
        self.memory = user.memory or most
        self.processes = user.processes or min(
            max(2048, 128 * (os.cpu_count() or 1)), _most_tasks()
        )
        self.in_memory = {SHARED_MEMORY: self.memory // 4} | dict.fromkeys(SMALL_FOLDERS, SMALL_CAP)

    def for_warden(self, folders: list[str]) -> dict[str, Any]:
        on_disk = {"roots": folders, "cap": self.disk, "reserve": self.reserve}
        quotas = [{**on_disk, "title": "disk space"}] + [
            {"roots": [path], "cap": cap, "reserve": 0, "title": f"{path}, which is in memory,"}
            for path, cap in self.in_memory.items()
        ]
        return {
            "processes": self.processes,
            "foreign_tasks": _foreign_tasks(),
            "memory": self.memory,
            "memory_reserve": min(self._host_memory // 20, GIB),
            "file": self.file,
            "quotas": quotas,
        }


def _host_memory() -> int:
    """In a container, that of its control group."""
    limits = [psutil.virtual_memory().total]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)


def _most_tasks() -> int:
    """Half of what the host allows a user, so that the user's own programs can still start."""
    allowed = resource.getrlimit(resource.RLIMIT_NPROC)[0]
    return 8192 if allowed == resource.RLIM_INFINITY else min(8192, allowed // 2)


def _foreign_tasks() -> int:
    """Before Linux 5.14, a user's tasks outside the sandbox count against the limit inside."""
    if [int(part) for part in re.findall(r"\d+", os.uname().release)[:2]] >= [5, 14]:
        return 0
    return 2 * int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
