"""Who is running, who started whom, and how to end a family of processes."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from operator import itemgetter
from stat import S_IWUSR
from typing import NamedTuple

HAS_PROC = sys.platform == "linux"
KERNEL_THREAD = 0x200000
STAT_NUMBERS = itemgetter(1, 6, 16, 17, 19, 20)
"""Where those of `Stat` are, counted from the state."""
GRACE_S = 0.4
KILL_ROUNDS = 25


class Process(NamedTuple):
    pid: int
    parent: int
    name: str
    stopped: bool
    age_s: float


class Stat(NamedTuple):
    """Of a process or a thread, as the kernel gives it."""

    name: bytes
    state: bytes
    parent: int
    flags: int
    niceness: int
    threads: int
    started: int
    """In clock ticks since the boot."""
    mapped_bytes: int


def read_proc(pid: int | str, name: str) -> bytes:
    """Empty if the process has gone or is another user's."""
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return b""


def read_stat(pid: int, thread: int | None = None) -> Stat | None:
    """In one read, since a wait for the screen asks this of every process many times over."""
    path = f"/proc/{pid}/task/{thread}/stat" if thread else f"/proc/{pid}/stat"
    try:
        with open(path, "rb", buffering=0) as file:
            head, _, tail = file.read(1024).rpartition(b") ")
        fields = tail.split(None, 21)
        return Stat(head.partition(b"(")[2], fields[0], *map(int, STAT_NUMBERS(fields)))
    except (OSError, IndexError):
        return None


def ids_in(folder: str) -> list[int]:
    """The processes in /proc, or the threads in a process's `task`. Empty if there is none."""
    try:
        return [int(name) for name in os.listdir(folder) if name.isdigit()]
    except OSError:
        return []


def open_files(pid: int) -> Iterator[tuple[str, str, bool]]:
    """Each one's link in /proc, where that leads, and whether it is open for writing."""
    for descriptor in ids_in(f"/proc/{pid}/fd"):
        with suppress(OSError):
            link = f"/proc/{pid}/fd/{descriptor}"
            yield link, os.readlink(link), bool(os.lstat(link).st_mode & S_IWUSR)


def table() -> list[Process]:
    """Every living process. Zombies and the kernel's threads are left out."""
    if not HAS_PROC:
        return _portable_table()
    now, tick = time.clock_gettime(time.CLOCK_BOOTTIME), os.sysconf("SC_CLK_TCK")
    found = []
    for pid in ids_in("/proc"):
        stat = read_stat(pid)
        if not stat or stat.flags & KERNEL_THREAD:
            continue
        # A process whose first thread has ended looks like a zombie while the others run.
        if stat.state not in b"ZX" or stat.threads > 1:
            name, age = stat.name.decode(errors="replace"), now - stat.started / tick
            found.append(Process(pid, stat.parent, name, stat.state in b"Tt", age))
    return found


def _portable_table() -> list[Process]:
    now = time.time()
    if sys.platform == "win32":
        from .win32.commands import everyone

        listed = list(everyone())
        births = {pid: born for pid, _, _, born in listed}
        # An orphan keeps its parent's number there, which a stranger may since have got.
        return [
            Process(pid, parent * (births.get(parent, now) <= born), name, False, now - born)
            for pid, parent, name, born in listed
        ]
    import psutil  # Only `local` runs elsewhere than on Linux, and it has the host's packages.

    fields = ["pid", "ppid", "name", "status", "create_time"]
    return [
        Process(pid, parent or 0, name or "", status == "stopped", now - (born or now))
        for process in psutil.process_iter(fields)
        for pid, parent, name, status, born in [[process.info[field] for field in fields]]
        if pid and status != "zombie"
    ]


def arguments(pid: int) -> list[str]:
    if HAS_PROC:
        return read_proc(pid, "cmdline").decode(errors="replace").rstrip("\0").split("\0")
    import psutil

    with suppress(psutil.Error, OSError):
        return psutil.Process(pid).cmdline()
    return []


def variable(pid: int, name: str) -> str | None:
    """What the process had under this name in its environment when it started."""
    if HAS_PROC:
        _, found, rest = (b"\0" + read_proc(pid, "environ")).partition(f"\0{name}=".encode())
        return os.fsdecode(rest.partition(b"\0")[0]) if found else None
    import psutil

    with suppress(psutil.Error, OSError):
        return psutil.Process(pid).environ().get(name)
    return None


def descendants(processes: Iterable[Process], ancestors: Iterable[int]) -> list[Process]:
    children: dict[int, list[Process]] = {}
    for process in processes:
        children.setdefault(process.parent, []).append(process)
    found, waiting = [], list(ancestors)
    while waiting:
        for child in children.pop(waiting.pop(), ()):
            found.append(child)
            waiting.append(child.pid)
    return found


def started_by(leader: int, everyone: list[Process]) -> list[Process]:
    """A command and what it has started, where no process can adopt its orphans."""
    if sys.platform == "win32":
        from .win32.commands import members

        pids = members(leader)
    else:
        pids = set()
        for process in everyone:
            with suppress(OSError):
                pids |= {process.pid} if os.getsid(process.pid) == leader else set()
    return list({*(each for each in everyone if each.pid in pids), *descendants(everyone, pids)})


def folder_of(pid: int) -> str:
    """Its working folder, or nothing that exists."""
    if not HAS_PROC:
        import psutil

        with suppress(psutil.Error):
            return psutil.Process(pid).cwd()
    return f"/proc/{pid}/cwd"


def end_all(find: Callable[[], Iterable[Process]]) -> list[Process]:
    """Ask politely, then kill until none is left, for they may be breeding. Returns survivors."""
    asked: set[int] = set()
    living, deadline = list(find()), time.monotonic() + GRACE_S
    while living and not (asked and time.monotonic() > deadline):
        unasked = {process.pid for process in living} - asked
        _send(signal.SIGTERM, unasked)
        asked |= unasked
        time.sleep(0.01)
        living = list(find())
    # Counted in rounds, because on a slow machine one look at the table can take seconds.
    for number in range(KILL_ROUNDS):
        if not living:
            break
        _send(getattr(signal, "SIGKILL", signal.SIGTERM), (process.pid for process in living))
        time.sleep(0.01 * (number + 1))
        living = list(find())
    return living


def _send(number: int, pids: Iterable[int]) -> None:
    refused = []
    for pid in sorted(pids):
        try:
            os.kill(pid, number)
        except PermissionError:
            refused.append(str(pid))
        except OSError:
            continue
    if refused and os.name == "posix":
        # What a command started through sudo can only be ended the same way.
        with suppress(OSError):
            subprocess.run(
                ["sudo", "-n", "kill", f"-{number:d}", *refused],
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
