"""Pictures of all monitors together, and where their pixels are for the pointer."""

from __future__ import annotations

import threading
import time
from dataclasses import dataclass

import mss

from ..operations import Refusal
from .frames import Frame


@dataclass(frozen=True)
class Area:
    """The pointer's coordinates may start below zero, and on Retina screens count points."""

    left: int
    top: int
    width: int
    height: int
    density: float = 1.0

    def to_pointer(self, x: int, y: int) -> tuple[int, int]:
        return self.left + int(x / self.density), self.top + int(y / self.density)

    def to_pixel(self, x: float, y: float) -> tuple[int, int]:
        return round((x - self.left) * self.density), round((y - self.top) * self.density)

    @property
    def pixels(self) -> tuple[int, int]:
        return round(self.width * self.density), round(self.height * self.density)


class Camera:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._mss: mss.MSS | None = None
        self._bounds = (0, 0, 0, 0)
        self._density = 0.0

    def bounds(self) -> tuple[int, int, int, int]:
        with mss.MSS() as probe:  # mss never looks at the monitors twice
            whole = probe.monitors[0]
        return whole["left"], whole["top"], whole["width"], whole["height"]

    def grab(self) -> Frame:
        with self._lock:
            left, top, width, height = bounds = self.bounds()
            if self._mss is None or bounds != self._bounds:
                if self._mss:
                    self._mss.close()
                self._mss, self._bounds = mss.MSS(), bounds
            shot = self._mss.grab((left, top, left + width, top + height))
            self._density = max(1, round(shot.width / width))
            # macOS pads each row to a multiple of 16 pixels.
            return Frame(min(shot.width, int(width * self._density)), shot.height, shot.raw)

    def drawings(self, wait: float) -> int:
        """A number that changes if the screen may have. Waits up to `wait` seconds for that."""
        time.sleep(wait)
        return time.monotonic_ns()

    def area(self) -> Area:
        with self._lock:
            bounds = self.bounds()
            if bounds != self._bounds:
                self.grab()
            return Area(*bounds, self._density or 1.0)


class OwnCamera(Camera):
    """Of Windows or macOS, whose screen never goes for good."""

    def grab(self) -> Frame:
        try:
            return super().grab()
        except (mss.ScreenShotError, OSError) as error:
            raise Refusal(f"The screen cannot be seen, and may be locked: {error}") from error
