"""Waits for the apps of a Linux desktop where they would lose or misplace keys."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ..operations import Pace
from .activity import ACTIVITY
from .portable import Window, Windows
from .quirks import BUSY_APP_S, Quirks

BUTTON_FLASH_S = 0.3


class PatientWindows(Windows):
    def active(self) -> Window | None:
        return next((window for window in self.all() if window.active), None)

    def wait_until_ready(self, pace: Pace) -> None:
        """LibreOffice runs a shortcut only after the keys that have queued up behind it.

        So it is waited for even when an earlier wait has given up on it.
        """
        window = self.active()
        if window and Quirks(window.app).is_office:
            ACTIVITY.wait_for_rest(pace, BUSY_APP_S, insist_on=window.pid)

    @contextmanager
    def answering(self, pace: Pace) -> Iterator[None]:
        """GTK shows a button pressed by a key for a quarter of a second before it acts."""
        window = self.active()
        in_dialog = window and "dialog" in self.traits(window.id)
        yield
        if in_dialog:
            ACTIVITY.wait_for_rest(pace)
            pace.until(lambda: self.active() != window, BUTTON_FLASH_S, every=0.01)
