"""Windows' processes. A command runs in a job, which holds all that it starts in turn."""

# ruff: noqa: E402
from __future__ import annotations

import ctypes
import os
import struct
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

assert sys.platform == "win32"

import msvcrt

import pywintypes
import win32job
import win32pipe

from .files import EPOCH

STATE_VARIABLE = "LONGDESK_STATE"
ALL_PROCESSES, TOO_SMALL = 5, 0xC0000004
LISTED = struct.Struct("II24xq16xHHPiPP")
"""The next one's offset, threads, birth, the name's size, room and place, priority, pid, parent."""


def everyone() -> Iterator[tuple[int, int, str, float]]:
    """Pid, parent, name and birth. psutil would list all processes again for each one's parent."""
    ask, answer = ctypes.windll.ntdll.NtQuerySystemInformation, ctypes.create_string_buffer(2**20)
    while ask(ALL_PROCESSES, answer, len(answer), None) & 0xFFFFFFFF == TOO_SMALL:
        answer = ctypes.create_string_buffer(2 * len(answer))
    at, step = 0, 1
    while step:
        step, threads, born, size, _, name, _, pid, parent = LISTED.unpack_from(answer, at)
        at += step
        if pid and threads:
            yield pid, parent, ctypes.wstring_at(name, size // 2), (born - EPOCH) / 1e7


class Process(subprocess.Popen[bytes]):
    def __init__(self, argv: list[str], *, keeps_state: bool, **options: Any) -> None:
        """With `keeps_state`, errors join the output, and `stderr` is a pipe of the shell's own.

        PowerShell waits for its input, so it starts nothing before it is in the job.
        """
        if keeps_state:
            reading, writing = os.pipe()
            os.set_inheritable(writing, True)
            handle = msvcrt.get_osfhandle(writing)
            options["env"] = {**options["env"], STATE_VARIABLE: str(handle)}
            start = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [handle]})
            options.update(stderr=subprocess.STDOUT, startupinfo=start)
        super().__init__(argv, **options)
        if keeps_state:
            os.close(writing)
            self.stderr = open(reading, "rb", buffering=0)  # noqa: SIM115
        self._job = win32job.CreateJobObject(None, _job_name(self.pid))
        win32job.AssignProcessToJobObject(self._job, int(self._handle))  # type: ignore[attr-defined]


def _job_name(leader: int) -> str:
    return f"longdesk-command-{leader}"


def members(leader: int) -> set[int]:
    """Those in the job of the command with this pid, as long as its `Process` is kept."""
    with suppress(pywintypes.error):
        job = win32job.OpenJobObject(win32job.JOB_OBJECT_QUERY, False, _job_name(leader))
        with closing(job):
            listed = win32job.JobObjectBasicProcessIdList
            return set(win32job.QueryInformationJobObject(job, listed))
    return set()


def read(descriptor: int) -> bytes | None:
    """None if there is nothing yet, and empty at the end."""
    try:
        waiting = win32pipe.PeekNamedPipe(msvcrt.get_osfhandle(descriptor), 0)[1]
    except pywintypes.error:
        return b""
    return os.read(descriptor, waiting) if waiting else None
