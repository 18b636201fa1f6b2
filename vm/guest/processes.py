"""Lists the guest's processes and listening ports."""

from __future__ import annotations

import os
import socket
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from . import process_table
from .keeper import NAME_PREFIX
from .operations import Call, operation
from .process_table import open_files
from .shell import tags_of

LISTENING = {"tcp": "0A", "tcp6": "0A", "udp": "07", "udp6": "07"}
OUR_PROGRAMS = ("guest.main import main", "longdesk_guest.init.")
LONGEST_COMMAND = 20_000


@operation(repeatable=True)
def listing(call: Call) -> dict[str, Any]:
    everyone = {process.pid: process for process in process_table.table()}
    commands = {pid: process_table.arguments(pid) for pid in everyone}
    ours = _harness(everyone, commands)
    processes = [
        {
            **process._asdict(),
            "user": _other_user(pid),
            "command": " ".join(commands[pid])[:LONGEST_COMMAND] or process.name,
        }
        for pid, process in everyone.items()
        if pid not in ours
    ]
    return {"processes": processes, "ports": sorted(set(_ports(list(everyone))))}


@operation(repeatable=True)
def jobs(call: Call, tags: list[str]) -> list[dict[str, Any]]:
    """What the episodes with these tags have left running, and the files that each may write."""
    everyone = tags_of(process_table.table())
    tagged = {process.pid: (process, tag) for process, tag in everyone.items() if tag in tags}
    if not tagged:
        return []
    serving = {pid for *_, pid in _ports(list(tagged))}
    return [
        {
            "pid": pid,
            "parent": process.parent,
            "tag": tag,
            "command": " ".join(arguments := process_table.arguments(pid)),
            "operands": _operands(pid, arguments),
            "writing": [path for _, path, writable in open_files(pid) if writable],
            "serves": pid in serving,
        }
        for pid, (process, tag) in tagged.items()
    ]


def _operands(pid: int, arguments: list[str]) -> str:
    script = _script(pid, arguments)
    # A script is the program, and not what the program changes.
    return " ".join([*arguments[1 + bool(script) :], script])


def _script(pid: int, arguments: list[str]) -> str:
    """The text of the file that an interpreter runs."""
    for word in [word for word in arguments[1:] if not word.startswith("-")][:1]:
        path = os.path.join(process_table.folder_of(pid), word)
        if os.path.isfile(path):
            with suppress(OSError), open(path, errors="replace") as file:
                return file.read(LONGEST_COMMAND)
    return ""


def _harness(
    everyone: dict[int, process_table.Process], commands: dict[int, list[str]]
) -> set[int]:
    """This program, its keepers, and the SSH sessions that carry it."""
    ours = {os.getpid()}
    for pid, process in everyone.items():
        words = commands[pid]
        if process.name.startswith(NAME_PREFIX) or (
            words[1:2] in (["-I"], ["-P"])
            and any(mark in word for word in words for mark in (*OUR_PROGRAMS, ".keeper import"))
        ):
            ours.add(pid)
            parent = process.parent
            while parent in everyone and _is_ssh_session(" ".join(commands[parent])):
                ours.add(parent)
                parent = everyone[parent].parent
    return ours


def _is_ssh_session(command: str) -> bool:
    return command.startswith(("sshd: ", "sshd-session: ")) and "[listener]" not in command


def _other_user(pid: int) -> str:
    """Empty for our own processes."""
    if sys.platform != "linux":
        return ""
    import pwd

    # The folder's owner will not do: it is root for any process that guards its memory.
    fields = process_table.read_proc(pid, "status").partition(b"\nUid:")[2].split()
    if not fields or int(fields[0]) == os.getuid():
        return ""
    with suppress(KeyError):
        return pwd.getpwuid(int(fields[0])).pw_name
    return fields[0].decode()


def _ports(pids: list[int]) -> Iterable[tuple[str, str, int, int]]:
    """Protocol, address, port and pid. The pid is 0 if the owner is another user."""
    if not process_table.HAS_PROC:
        return _portable_ports(pids)
    sockets = {}
    for table, state in LISTENING.items():
        with suppress(OSError), open(f"/proc/net/{table}") as rows:
            for fields in map(str.split, rows):
                if fields[3] == state:
                    address, port = fields[1].split(":")
                    sockets[f"socket:[{fields[9]}]"] = table[:3], _address(address), int(port, 16)
    # Of those that share a socket, the lowest pid stays.
    owners = {name: pid for pid in sorted(pids)[::-1] if sockets for _, name, _ in open_files(pid)}
    return [(*where, owners.get(name, 0)) for name, where in sockets.items()]


def _address(digits: str) -> str:
    """The kernel prints it as 32-bit words in the processor's byte order."""
    words = (int(digits[start : start + 8], 16) for start in range(0, len(digits), 8))
    packed = b"".join(word.to_bytes(4, sys.byteorder) for word in words)
    return socket.inet_ntop(socket.AF_INET if len(packed) == 4 else socket.AF_INET6, packed)


def _portable_ports(pids: list[int]) -> Iterator[tuple[str, str, int, int]]:
    """Windows has one table for all processes, and macOS shows that only to root."""
    import psutil

    for pid in [0] if sys.platform == "win32" else pids:
        with suppress(psutil.Error, OSError):
            for each in (psutil.Process(pid) if pid else psutil).net_connections("tcp"):
                if each.status == psutil.CONN_LISTEN and each.laddr:
                    yield "tcp", each.laddr.ip, each.laddr.port, getattr(each, "pid", pid) or 0
