"""The screen of an X server, which may be resized and may have a depth that mss refuses."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import mss.linux.xcb
from Xlib import X

from ...operations import Refusal
from ..camera import Area, Camera
from ..frames import Frame
from .connection import Connection, as_bytes
from .damage import Damage

LAYOUTS = {16: "BGR;16", 24: "BGRX", 32: "BGRX"}
xcb: Any = mss.linux.xcb


def _roots_depth_first(screen: Any, depths: Any = xcb.screen_allowed_depths) -> list[Any]:
    """mss looks for the root's visual in the first entry of its depth, and TigerVNC has two."""
    return sorted(
        depths(screen),
        key=lambda it: all(one.visual_id != screen.root_visual for one in xcb.depth_visuals(it)),
    )


xcb.screen_allowed_depths = _roots_depth_first


def read_pixels(drawable: Any) -> Frame:
    size = drawable.get_geometry()
    if size.depth not in LAYOUTS:
        raise Refusal(f"A screen of {size.depth} bits a pixel cannot be read. Use depth 24.")
    image = drawable.get_image(0, 0, size.width, size.height, X.ZPixmap, 0xFFFFFFFF)
    return Frame(size.width, size.height, as_bytes(image.data), LAYOUTS[size.depth])


class XCamera(Camera):
    def __init__(self) -> None:
        super().__init__()
        self._x = Connection()

    def bounds(self) -> tuple[int, int, int, int]:
        with self._lock:
            size = self._x.root.get_geometry()
        return 0, 0, size.width, size.height

    def drawings(self, wait: float) -> int:
        return self._damage.count(wait) if self._damage else super().drawings(wait)

    @cached_property
    def _damage(self) -> Damage | None:
        with self._lock:
            return Damage() if "DAMAGE" in self._x.display.list_extensions() else None

    def area(self) -> Area:
        return Area(*self.bounds())

    def grab(self) -> Frame:
        if self._x.display.screen().root_depth in (24, 32):
            return super().grab()
        with self._lock:
            return read_pixels(self._x.root)
