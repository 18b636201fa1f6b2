"""Waits until the screen has answered an action and come to rest.

An app that waits idly, as for a server, is not waited for. A blinking block cursor is a change.
"""

from __future__ import annotations

import time

from ..operations import Pace
from .activity import ACTIVITY
from .camera import Camera
from .frames import Frame, differs

POLL_S = 0.012
QUIET_S = 0.08
"""Neither the screen nor a program has stirred for this long."""
BLIND_QUIET_S = 0.25
"""The same where programs cannot be seen at work, as between a menu's going and a dialog."""
PATIENCE_S = 0.4
"""How long an action gets to show anything at all: submenus open on a timer."""
LIMIT_S = 4.0
WORKING_LIMIT_S = 12.0
"""The limit while a program works behind a still screen."""
EXTENSION_S = 2.0
"""What such a program gets for its drawing, once it has done."""
RESTLESS_LIMIT_S = 0.7
"""The limit while an animation that outlasted the last wait is still playing."""


class Settler:
    def __init__(self) -> None:
        self._before: Frame | None = None
        self.acted_at = 0.0
        self.answered_at = 0.0
        """When the last action had been dealt with, as far as is known."""
        self._restless = False

    def before_action(self, camera: Camera) -> None:
        self._before = camera.grab()
        ACTIVITY.note_action()

    def after_action(self) -> None:
        self.acted_at = self.answered_at = time.monotonic()

    def wait(self, camera: Camera, pace: Pace, patient: bool) -> tuple[Frame, bool]:
        """The last frame, and whether the screen and every program were at rest."""
        before, self._before = self._before, None
        started = stirred = changed = time.monotonic()
        limit = (RESTLESS_LIMIT_S if self._restless else LIMIT_S) * pace.slowness
        quiet = BLIND_QUIET_S if ACTIVITY.blind else QUIET_S
        frame = camera.grab()
        answered = not patient or before is None or differs(before, frame)
        working: set[int] = set()
        while time.monotonic() - started < limit:
            pace.pause(POLL_S)
            earlier, frame = frame, camera.grab()
            now = time.monotonic()
            if differs(earlier, frame):
                answered, stirred, changed = True, now, now
                continue
            # One that was busy at a single glance was only blinking its caret.
            was_working, working = working, ACTIVITY.working()
            if working and was_working:
                stirred = now
                if not self._restless and now - changed > pace.slowness:
                    longer = now - started + EXTENSION_S * pace.slowness
                    limit = max(limit, min(longer, WORKING_LIMIT_S * pace.slowness))
            waited = answered or now - self.acted_at >= PATIENCE_S * pace.slowness
            if waited and not working and now - stirred >= quiet * pace.slowness:
                self._restless = False
                self.answered_at = stirred if before else self.answered_at
                return frame, not ACTIVITY.any_restless()
        self._restless = True
        ACTIVITY.give_up_on(working)
        return frame, False


SETTLER = Settler()
