"""Waits until the user's programs are idle, as when an app has finished starting or saving."""

from __future__ import annotations

import os
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from .process_table import ids_in, read_stat

SAMPLE_S = 0.05
QUIET_SAMPLES = 10
BUSY_SAMPLES_ALLOWED = 1
SLEEP_LIMIT_S = 10


def rest(seconds: float, slowness: float, pause: Callable[[float], object]) -> bool:
    """Gives up after `seconds`, or if `pause` returns true.

    A thread that waits for a core counts as busy, so this holds on a loaded machine too.
    """
    recent: deque[bool] = deque(maxlen=QUIET_SAMPLES)
    deadline = time.monotonic() + seconds * slowness
    while time.monotonic() < deadline and not pause(SAMPLE_S * slowness):
        recent.append(_anything_busy())
        if len(recent) == QUIET_SAMPLES and sum(recent) <= BUSY_SAMPLES_ALLOWED:
            return True
    return False


def stretch_sleeps(slowness: float) -> None:
    """For a snippet that presses keys: each of its own sleeps lasts until the app has followed."""
    plain = time.sleep

    def sleep(seconds: float) -> None:
        until = time.monotonic() + seconds
        if sys._getframe(1).f_globals["__name__"] == "__main__":
            rest(SLEEP_LIMIT_S, slowness, plain)
        plain(max(0, until - time.monotonic()))

    time.sleep = sleep  # type: ignore[assignment]


def _anything_busy() -> bool:
    for pid in ids_in("/proc"):
        with suppress(OSError):
            ours = pid in (os.getpid(), os.getppid())
            if not ours and os.stat(f"/proc/{pid}").st_uid == os.getuid():
                threads = (read_stat(pid, thread) for thread in ids_in(f"/proc/{pid}/task"))
                if any(thread and thread.state in (b"R", b"D") for thread in threads):
                    return True
    return False
