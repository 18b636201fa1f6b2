"""The screen of a wlroots compositor, which sends a picture whenever something is drawn."""

from __future__ import annotations

import mmap
import os
import time

from ...operations import Refusal
from .monitors import XBGR, XRGB, Monitor, MonitorsCamera, Picture, Place
from .protocols import SCREENCOPY
from .wire import Proxy, Wire

WATCHED_S = 2.0
"""Pictures are asked for until nobody has looked for this long."""
FORMATS = {0: XRGB, 1: XRGB} | {
    int.from_bytes(alpha + name, "little"): pixman
    for name, pixman in ((b"B24", XBGR), (b"R30", 0x20020AAA), (b"B30", 0x20030AAA))
    for alpha in (b"X", b"A")
}
FORMATS |= {0x34324752: 0x18020888, 0x34324742: 0x18030888}  # three bytes a pixel


class Output(Place):
    def __init__(self, camera: Screencopy, name: int) -> None:
        self._camera, self._name = camera, name
        self._flags = 0
        self._shape = (0, 0, 0, 0)
        self._buffer: Proxy | None = None
        self._frame: Proxy | None = None
        self.picture: Picture | None = None
        """None unless it is up to date."""
        super().__init__(camera.wire, name)

    @property
    def monitor(self) -> Monitor | None:
        return self.picture and Monitor(self._name, self.box, self.picture, self.transform)

    @property
    def awaited(self) -> bool:
        return bool(self._frame and not self.picture)

    def watch(self) -> None:
        if not self._frame:
            self._frame = self._camera.copier.send("capture_output", 0, self.output, listener=self)

    def on_buffer(self, form: int, width: int, height: int, stride: int) -> None:
        if self._shape != (shape := (width, height, stride, form)):
            self._shape, self.picture = shape, None
            if self._buffer:
                self._buffer.send("destroy")
            with open(os.memfd_create("screen"), "r+b") as file:
                file.truncate(stride * height)
                self._memory = mmap.mmap(file.fileno(), 0)
                pool = self._camera.memory.send("create_pool", file.fileno(), stride * height)
            self._buffer = pool.send("create_buffer", 0, *shape)
            pool.send("destroy")
        if form not in FORMATS:
            self.on_failed()
        elif self._frame:
            self._frame.send("copy_with_damage" if self.picture else "copy", self._buffer)

    def on_flags(self, flags: int) -> None:
        self._flags = flags

    def on_ready(self) -> None:
        self.on_failed()
        if time.monotonic() < self._camera.watched_until:
            form, inverted = FORMATS[self._shape[3]], bool(self._flags & 1)
            self.picture = Picture(*self._shape[:3], form, self._memory[:], inverted)
            self.watch()

    def on_failed(self) -> None:
        if self._frame:
            self._frame.send("destroy")
        self._frame = self.picture = None
        self._camera.note_drawing()


class Screencopy(MonitorsCamera):
    def __init__(self, wire: Wire) -> None:
        super().__init__()
        self.wire, self.watched_until = wire, 0.0
        self.copier, self.memory = wire.bind(SCREENCOPY), wire.bind("wl_shm")
        self._outputs: dict[int, Output] = {}

    def monitors(self) -> list[Monitor]:
        with self.wire.changed:
            names = self.wire.names("wl_output")
            self._outputs = {name: self._outputs.get(name) or Output(self, name) for name in names}
            outputs = list(self._outputs.values())

            def answered() -> bool:
                self.watched_until = time.monotonic() + WATCHED_S
                return not any(output.awaited for output in outputs)

            for _ in range(2):  # a copy fails if the monitor's mode changes under it
                for output in outputs:
                    output.watch()
                self.wire.wait(answered)
            found = [monitor for output in outputs if (monitor := output.monitor)]
        if not found:
            raise Refusal("No monitor gives a picture. The screen may be switched off.")
        return found
