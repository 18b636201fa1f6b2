"""Keeps the sandbox's harness and checks out of the reach of commands of the same user.

Linux lets a process trace another, or open its memory and descriptors, only if it has all of that
one's capabilities. So the harness holds two that allow nothing inside a user namespace, a check
holds one of them, and all else holds none. On other machines these functions change nothing.
"""

from __future__ import annotations

import os
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from .process_table import read_proc

CAP_WAKE_ALARM, CAP_BLOCK_SUSPEND = 35, 36
CHECK, HARNESS = (CAP_WAKE_ALARM,), (CAP_WAKE_ALARM, CAP_BLOCK_SUSPEND)
HARNESS_MASK = sum(1 << number for number in HARNESS)
PR_CAP_AMBIENT, RAISE, CLEAR_ALL = 47, 2, 4
CAPABILITY_VERSION = 0x20080522


def prctl(option: int, value: bytes | int, further: int = 0) -> None:
    if sys.platform == "linux":
        import ctypes

        ctypes.pythonapi.prctl(option, value, further, 0, 0)


def raise_shield() -> None:
    """For the sandbox's first process, which gives up every other capability with this."""
    import ctypes

    header = struct.pack("=Ii", CAPABILITY_VERSION, 0)
    if ctypes.pythonapi.capset(header, struct.pack("=6I", 0, 0, 0, *[HARNESS_MASK >> 32] * 3)):
        raise OSError("the first process lacks its capabilities")
    pass_on(())


def is_harness(status: bytes) -> bool:
    """Given a process's `status` file."""
    return b"\nCapPrm:\t%016x\n" % HARNESS_MASK in status


@cache
def is_up() -> bool:
    return sys.platform == "linux" and is_harness(read_proc("self", "status"))


def peer_of(connection: socket.socket) -> int:
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return int(struct.unpack("=3i", credentials)[0])


def trusts(connection: socket.socket) -> bool:
    """Whether the harness is at the other end."""
    if not is_up():
        return True
    peer = peer_of(connection)
    # In a user namespace of its own, any process can take any capability.
    return is_harness(read_proc(peer, "status")) and _users_of(peer) == _users_of("self")


def _users_of(pid: int | str) -> str:
    with suppress(OSError):
        return os.readlink(f"/proc/{pid}/ns/user")
    return ""


def pass_on(capabilities: tuple[int, ...]) -> None:
    """What the programs that this thread starts will hold."""
    if is_up():
        prctl(PR_CAP_AMBIENT, CLEAR_ALL)
        for number in capabilities:
            prctl(PR_CAP_AMBIENT, RAISE, number)


@contextmanager
def passing_on(capabilities: tuple[int, ...]) -> Iterator[None]:
    pass_on(capabilities)
    try:
        yield
    finally:
        pass_on(())
