"""Whether any desktop program is still at work.

A still screen proves little: an app may be building a dialog, or waiting for a processor. Linux
says which threads want to run, so a wait can be short when all are asleep and long when not.
"""

from __future__ import annotations

import os
import sys
import time
from dataclasses import dataclass

from .pace import Pace

RELAYS = (b"Xvfb", b"Xorg", b"dbus-daemon", b"dbus-broker")
AT_WORK = (b"R", b"D")


@dataclass(frozen=True)
class Task:
    name: bytes
    state: bytes
    parent: int
    niceness: int
    threads: int
    started: int


def read_task(folder: str) -> Task | None:
    try:
        with open(f"{folder}/stat", "rb", buffering=0) as file:
            head, _, tail = file.read(1024).rpartition(b") ")
        fields = tail.split(None, 20)
        name = head.partition(b"(")[2]
        return Task(name, fields[0], *(int(fields[at]) for at in (1, 16, 17, 19)))
    except (OSError, IndexError):
        return None


def _numbered(folder: str) -> list[int]:
    try:
        return [int(name) for name in os.listdir(folder) if name.isdigit()]
    except OSError:
        return []


def _at_work(pid: int, process: Task) -> bool:
    if process.state in AT_WORK or process.threads == 1:
        return process.state in AT_WORK
    threads = (read_task(f"/proc/{pid}/task/{tid}") for tid in _numbered(f"/proc/{pid}/task"))
    # A thread that its app has made less urgent does housekeeping, not what was asked.
    urgent = (thread for thread in threads if thread and thread.niceness <= process.niceness)
    return any(thread.state in AT_WORK for thread in urgent)


class Activity:
    def __init__(self) -> None:
        self._draws: dict[tuple[int, int, bytes], bool] = {}
        self._restless: set[int] = set()
        self._acted_at = float("inf")

    def note_action(self) -> None:
        """Programs that start from now on may be the action's effect, so they are waited for."""
        if sys.platform == "linux":
            self._acted_at = time.clock_gettime(time.CLOCK_BOOTTIME) * os.sysconf("SC_CLK_TCK") - 1

    def working(self) -> set[int]:
        """The processes worth waiting for. Always empty where there is no /proc."""
        found = set()
        for pid in _numbered("/proc"):
            process = read_task(f"/proc/{pid}") if pid != os.getpid() else None
            if process and self._matters(pid, process) and _at_work(pid, process):
                found.add(pid)
        self._restless &= found
        return found - self._restless

    def give_up_on(self, pids: set[int]) -> None:
        """A video or a long job never rests. Wait for it again only once it has."""
        self._restless |= pids

    def wait_for_rest(self, pace: Pace, limit: float = 3.0, insist_on: int | None = None) -> None:
        """Return once programs have dealt with what was sent to them."""
        working: list[set[int]] = []
        self._restless -= {insist_on}

        def rested() -> bool:
            working.append(self.working())
            return len(working) > 1 and not any(working[-2:])

        if not pace.until(rested, limit, every=0.002):
            self.give_up_on(working[-1])

    def _matters(self, pid: int, process: Task) -> bool:
        return process.started >= self._acted_at or self._uses_display(pid, process)

    def _uses_display(self, pid: int, process: Task) -> bool:
        key = pid, process.started, process.name
        if key not in self._draws:
            try:
                with open(f"/proc/{pid}/maps", "rb") as maps:
                    self._draws[key] = process.name in RELAYS or b"/libxcb." in maps.read()
            except OSError:  # a browser's confined helpers hide their maps
                parent = read_task(f"/proc/{process.parent}")
                self._draws[key] = bool(parent and self._uses_display(process.parent, parent))
        return self._draws[key]


ACTIVITY = Activity()
