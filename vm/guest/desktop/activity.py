"""Whether any desktop program is still at work.

A still screen proves little: an app may be building a dialog, or waiting for a processor. Linux
says which threads want to run, so a wait can be short when all are asleep and long when not.
"""

from __future__ import annotations

import os
import sys
import time

from ..operations import Pace
from ..process_table import Stat, ids_in, read_stat

RELAYS = (b"Xvfb", b"Xorg", b"dbus-daemon", b"dbus-broker", b"xdg-desktop-por", b"pipewire")
DISPLAY_LIBRARIES = (b"/libxcb.", b"/libwayland-")
AT_WORK = (b"R", b"D")


def _at_work(pid: int, process: Stat) -> bool:
    if process.state in AT_WORK or process.threads == 1:
        return process.state in AT_WORK
    threads = (read_stat(pid, thread) for thread in ids_in(f"/proc/{pid}/task"))
    # A thread that its app has made less urgent does housekeeping, not what was asked.
    urgent = (thread for thread in threads if thread and thread.niceness <= process.niceness)
    return any(thread.state in AT_WORK for thread in urgent)


class Activity:
    blind = sys.platform != "linux"
    """The screen is another machine's, so this one's processes say nothing of it."""

    def __init__(self) -> None:
        self._drawing: set[tuple[int, int, bytes]] = set()
        self._not_drawing: dict[tuple[int, int, bytes], int] = {}
        """With how much each had mapped. One that maps more may have loaded its toolkit."""
        self._restless: set[int] = set()
        self._acted_at = float("inf")

    def note_action(self) -> None:
        """Programs that start from now on may be the action's effect, so they are waited for."""
        if sys.platform == "linux":
            self._acted_at = time.clock_gettime(time.CLOCK_BOOTTIME) * os.sysconf("SC_CLK_TCK") - 1

    def working(self) -> set[int]:
        """The processes worth waiting for. Always empty where there is no /proc."""
        found = set()
        for pid in () if self.blind else ids_in("/proc"):
            process = read_stat(pid) if pid != os.getpid() else None
            if process and self._matters(pid, process) and _at_work(pid, process):
                found.add(pid)
        self._restless &= found
        return found - self._restless

    def give_up_on(self, pids: set[int]) -> None:
        """A video or a long job never rests. Wait for it again only once it has."""
        self._restless |= pids

    def any_restless(self) -> bool:
        """Whether one that was given up on was still at work when last looked at."""
        return bool(self._restless)

    def outwait_all(self, pace: Pace, limit: float) -> None:
        """As `wait_for_rest`, also for those that were given up on."""
        self._restless.clear()
        self.wait_for_rest(pace, limit)

    def wait_for_rest(self, pace: Pace, limit: float = 3.0, insist_on: int | None = None) -> None:
        """Return once programs have dealt with what was sent to them."""
        working: list[set[int]] = []
        self._restless -= {insist_on}

        def rested() -> bool:
            working.append(self.working())
            return len(working) > 1 and not any(working[-2:])

        if not pace.until(rested, limit, every=0.002):
            self.give_up_on(working[-1])

    def _matters(self, pid: int, process: Stat) -> bool:
        return process.started >= self._acted_at or self._uses_display(pid, process)

    def _uses_display(self, pid: int, process: Stat) -> bool:
        key = pid, process.started, process.name
        if key not in self._drawing and self._not_drawing.get(key) != process.mapped_bytes:
            if process.name in RELAYS or self._has_display_library(pid, process):
                self._drawing.add(key)
            else:
                self._not_drawing[key] = process.mapped_bytes
        return key in self._drawing

    def _has_display_library(self, pid: int, process: Stat) -> bool:
        try:
            with open(f"/proc/{pid}/maps", "rb") as maps:
                mapped = maps.read()
            return any(library in mapped for library in DISPLAY_LIBRARIES)
        except OSError:  # a browser's confined helpers hide their maps
            parent = read_stat(process.parent)
            return bool(parent and self._uses_display(process.parent, parent))


ACTIVITY = Activity()
