"""Waiting that scales with the machine's speed and ends when the host cancels."""

from __future__ import annotations

import threading
import time
from dataclasses import dataclass
from typing import Callable

from ..operations import Refusal


@dataclass(frozen=True)
class Pace:
    cancelled: threading.Event
    slowness: float = 1.0

    def sleep(self, seconds: float) -> None:
        """Real seconds, however slow the machine."""
        if self.cancelled.wait(max(0.0, seconds)):
            raise Refusal("The action was cancelled.")

    def check(self) -> None:
        """Raises if the host has cancelled."""
        self.sleep(0)

    def pause(self, seconds: float) -> None:
        self.sleep(seconds * self.slowness)

    def until(self, condition: Callable[[], object], limit: float, every: float = 0.005) -> bool:
        """Asks less often as the wait drags on, to leave the processor to what is awaited."""
        started = time.monotonic()
        while not condition():
            waited = (time.monotonic() - started) / self.slowness
            if waited > limit:
                return False
            self.pause(max(every, min(waited / 6, 0.05)))
        return True

    def regardless(self) -> Pace:
        """For clean-up, which goes on after a cancel."""
        return Pace(threading.Event(), self.slowness)
