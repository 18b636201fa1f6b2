"""Holds the sandbox to its caps, by ending the command that goes past one.

An ordinary user may have no control group to do that with, so the sandbox's first process looks
many times a second. The kernel's own limits, set a little higher, cover the time in between.
"""

from __future__ import annotations

import json
import socket
from contextlib import suppress

from .. import shield

ADDRESS = "\0longdesk-warden"
HARNESS_TASKS = 256
"""Commands are held this far below the kernel's limit, so that the harness can still work."""


def hold_below_harness(pid: int) -> None:
    import resource

    limit = max(1, resource.getrlimit(resource.RLIMIT_NPROC)[0] - HARNESS_TASKS)
    resource.prlimit(pid, resource.RLIMIT_NPROC, (limit, limit))


def ask(began: float, *, for_others: bool) -> tuple[str, list[str]]:
    """For a keeper: why its command was ended, if it was, and what else has been."""
    if shield.is_up():
        with suppress(OSError, ValueError), socket.socket(socket.AF_UNIX) as line:
            line.connect(ADDRESS)
            line.sendall(json.dumps([began, for_others]).encode())
            with line.makefile("rb") as answer:
                own, others = json.load(answer)
            return own, others
    return "", []
