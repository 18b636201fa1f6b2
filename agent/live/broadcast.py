"""Captures the screen once for all its viewers, and only while one of them waits for a frame."""

import io
import threading
import time
from collections import deque
from collections.abc import Callable

from PIL import Image, ImageChops

from longdesk.agent.live import wire
from longdesk.vm.computer.screen import Shot

FRAME_S = 1 / 15
REMEMBERED_CHANGES = 64
Box = tuple[int, int, int, int]
Viewer = Callable[[bytes], None]
"""Sends a frame to one page, without waiting."""


class Broadcast:
    def __init__(self, next_shot: Callable[[], Shot | None]) -> None:
        """`next_shot` waits a short while for the screen to change."""
        self._next_shot = next_shot
        self._screen = Image.new("RGB", (0, 0))
        self._version = 0
        self._changes: deque[Box] = deque(maxlen=REMEMBERED_CHANGES)
        self._encoded: dict[Box, bytes] = {}
        self._shown: dict[Viewer, int] = {}
        self._waiting: set[Viewer] = set()
        self._closed = False
        self._condition = threading.Condition()
        threading.Thread(target=self._capture, daemon=True).start()

    def request(self, viewer: Viewer) -> None:
        """Send it what has changed since its last frame, as soon as anything has."""
        with self._condition:
            self._waiting.add(viewer)
            self._deliver()
            self._condition.notify()

    def leave(self, viewer: Viewer) -> None:
        with self._condition:
            self._waiting.discard(viewer)
            self._shown.pop(viewer, None)

    def close(self) -> None:
        with self._condition:
            self._closed = True
            self._condition.notify()

    def _capture(self) -> None:
        while self._wanted():
            if shot := self._next_shot():
                captured, changed = time.monotonic(), self._difference(shot)
                with self._condition:
                    self._apply(shot.picture, changed)
                    self._deliver()
                time.sleep(max(0, captured + FRAME_S - time.monotonic()))

    def _wanted(self) -> bool:
        with self._condition:
            self._condition.wait_for(lambda: self._waiting or self._closed)
            return not self._closed

    def _apply(self, screen: Image.Image, changed: Box | None) -> None:
        if screen.size != self._screen.size:
            self._changes.clear()
        elif changed:
            self._changes.append(changed)
        else:
            return
        self._screen, self._encoded = screen, {}
        self._version += 1

    def _difference(self, shot: Shot) -> Box | None:
        """Narrower than the whole rows that the machine reports."""
        _, top, width, height = shot.changed or (0, 0, *shot.size)
        rows = (0, top, width, top + height)
        box = ImageChops.difference(self._screen.crop(rows), shot.picture.crop(rows)).getbbox()
        return box and (box[0], top + box[1], box[2], top + box[3])

    def _deliver(self) -> None:
        for viewer in list(self._waiting):
            if missed := self._version - self._shown.get(viewer, 0):
                viewer(self._patch(self._changed_box(missed)))
                self._shown[viewer] = self._version
                self._waiting.remove(viewer)

    def _changed_box(self, missed: int) -> Box:
        if missed > len(self._changes):
            return (0, 0, *self._screen.size)
        lefts, tops, rights, bottoms = zip(*list(self._changes)[-missed:], strict=True)
        return min(lefts), min(tops), max(rights), max(bottoms)

    def _patch(self, box: Box) -> bytes:
        if box not in self._encoded:
            data = io.BytesIO()
            data.write(wire.PATCH.pack(*self._screen.size, *box[:2]))
            self._screen.crop(box).save(data, "JPEG", quality=85, subsampling=0)
            self._encoded[box] = data.getvalue()
        return self._encoded[box]
