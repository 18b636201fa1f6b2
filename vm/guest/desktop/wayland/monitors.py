"""One picture of all monitors, each of which has its own place, scale and rotation."""

from __future__ import annotations

import ctypes
import struct
import threading
from collections.abc import Sequence
from typing import NamedTuple

from ...operations import Refusal
from ..camera import Area, Camera
from ..frames import Frame
from .libraries import library
from .protocols import LAYOUT
from .wire import Wire

XRGB, XBGR = 0x20020888, 0x20030888
"""Pixman's formats, named from the highest bits down."""
FLIPPED, COPY, BILINEAR, REPEAT_EDGE = 4, 1, 4, 2
PIXMAN = """pixman_image_create_bits:puiipi pixman_image_set_transform:ipp pixman_image_unref:ip
pixman_image_set_filter:ipipi pixman_image_set_repeat:vpi pixman_image_composite32:vipppiiiiiiii"""


class Picture(NamedTuple):
    width: int
    height: int
    stride: int
    format: int
    data: bytes
    upside_down: bool = False


class Monitor(NamedTuple):
    name: int
    box: tuple[int, int, int, int]
    """In the compositor's units."""
    picture: Picture
    transform: int = 0
    """Quarter turns to the left that its picture has had, plus `FLIPPED`."""

    @property
    def pixels(self) -> tuple[int, int]:
        width, height = self.picture[:2]
        return (height, width) if self.transform % 2 else (width, height)

    @property
    def density(self) -> float:
        return self.pixels[0] / self.box[2]


class Place:
    """Follows where the compositor has a monitor."""

    def __init__(self, wire: Wire, name: int) -> None:
        self.box, self.transform = (0, 0, 0, 0), 0
        self.output = wire.bind("wl_output", self, name)
        wire.bind(LAYOUT).send("get_xdg_output", self.output, listener=self)

    def on_geometry(self, *facts: int) -> None:
        self.transform = facts[-1]

    def on_logical_position(self, x: int, y: int) -> None:
        self.box = x, y, *self.box[2:]

    def on_logical_size(self, width: int, height: int) -> None:
        self.box = *self.box[:2], width, height


class MonitorsCamera(Camera):
    """The screenshot is as dense as the densest monitor. A subclass has `monitors`."""

    def __init__(self) -> None:
        self._drawn, self._drawings, self._told = threading.Condition(), 0, 0
        self._last: tuple[list[Monitor], Frame] | None = None

    def monitors(self) -> list[Monitor]:
        """At least one, each with what it shows now."""
        raise NotImplementedError

    def note_drawing(self) -> None:
        with self._drawn:
            self._drawings += 1
            self._drawn.notify_all()

    def drawings(self, wait: float) -> int:
        self.monitors()
        with self._drawn:
            self._drawn.wait_for(lambda: self._drawings != self._told, wait)
            self._told = self._drawings
            return self._told

    def area(self) -> Area:
        return _around(self.monitors())

    def grab(self) -> Frame:
        monitors, last = self.monitors(), self._last
        if not last or last[0] != monitors:
            last = self._last = monitors, _composed(monitors)
        return last[1]

    def locate(self, x: int, y: int) -> tuple[Monitor, float, float]:
        """The monitor that shows a pixel, and where its middle is there, in the former's units."""
        area = _around(monitors := self.monitors())
        for monitor in monitors:
            across = area.left + (x + 0.5) / area.density - monitor.box[0]
            down = area.top + (y + 0.5) / area.density - monitor.box[1]
            if 0 <= across < monitor.box[2] and 0 <= down < monitor.box[3]:
                return monitor, across, down
        raise Refusal("The pointer cannot reach that point: no monitor shows it.")


def outline(monitors: Sequence[Monitor | Place]) -> tuple[int, int, int, int]:
    left, top = (min(one.box[at] for one in monitors) for at in (0, 1))
    right, bottom = (max(one.box[at] + one.box[at + 2] for one in monitors) for at in (0, 1))
    return left, top, right - left, bottom - top


def _around(monitors: list[Monitor]) -> Area:
    return Area(*outline(monitors), max(one.density for one in monitors))


def _composed(monitors: list[Monitor]) -> Frame:
    area, first = _around(monitors), monitors[0]
    width, height = area.pixels
    as_wanted = Picture(width, height, width * 4, XRGB, first.picture.data)
    if len(monitors) == 1 and first.picture == as_wanted and not first.transform:
        return Frame(width, height, first.picture.data)
    pixman, data = (
        library("libpixman-1.so.0", "libpixman-1-0", PIXMAN),
        bytearray(width * height * 4),
    )
    start = ctypes.byref(ctypes.c_char.from_buffer(data))
    whole = pixman.pixman_image_create_bits(XRGB, width, height, start, width * 4)
    for monitor in monitors:
        shown, scale = monitor.picture, area.density / monitor.density
        size = [round(side * scale) for side in monitor.pixels]
        part = pixman.pixman_image_create_bits(shown.format, *shown[:2], shown.data, shown.stride)
        pixman.pixman_image_set_transform(part, _matrix(monitor, *size))
        pixman.pixman_image_set_filter(part, BILINEAR, None, 0)
        pixman.pixman_image_set_repeat(part, REPEAT_EDGE)
        corner = area.to_pixel(*monitor.box[:2])
        pixman.pixman_image_composite32(COPY, part, None, whole, 0, 0, 0, 0, *corner, *size)
        pixman.pixman_image_unref(part)
    pixman.pixman_image_unref(whole)
    return Frame(width, height, data)


def _matrix(monitor: Monitor, width: int, height: int) -> bytes:
    """From its place in the screenshot to its own picture. `x` and `y` run from 0 to 1."""

    def reverse(row: list[float]) -> list[float]:
        return [-row[0], -row[1], 1 - row[2]]

    x, y, shown = [1 / width, 0, 0], [0, 1 / height, 0], monitor.picture
    x = reverse(x) if monitor.transform & FLIPPED else x
    for _ in range(monitor.transform % 4):
        x, y = y, reverse(x)
    y = reverse(y) if shown.upside_down else y
    rows = (*(n * shown.width for n in x), *(n * shown.height for n in y), 0, 0, 1)
    return struct.pack("9i", *(round(number * 2**16) for number in rows))
