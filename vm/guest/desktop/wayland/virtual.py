"""The pointer and keyboard that a wlroots compositor lets a program plug in."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...operations import Pace
from ..events import EventPointer
from ..x11.keymap import keysym
from .keyboard import LayoutKeyboard
from .layout import Layout, Stroke
from .protocols import BUTTON_CODES, KEYBOARDS, POINTERS, WHEEL

if TYPE_CHECKING:
    from .session import WaylandSession

NOTCH_DEGREES = 15
# By the key's code.
MODIFIER_BITS = {42: 1, 54: 1, 29: 4, 97: 4, 56: 8, 100: 8, 125: 64, 126: 64, 84: 128}
CAPS_LOCK, NUM_LOCK = 2, 16
LOCK_BITS = {58: CAPS_LOCK, 69: NUM_LOCK}
ROWS = {"AE": 12, "AD": 12, "AC": 11, "AB": 10}
SPARE_KEYS = [f"{row}{at:02}" for row, count in ROWS.items() for at in range(1, count + 1)]
KEYMAP = """xkb_keymap { xkb_keycodes { include "evdev" }; xkb_types { include "complete" };
xkb_compat { include "complete" }; xkb_symbols { include "pc+us+inet(evdev)" %s }; };\0"""


def _now() -> int:
    return int(time.monotonic() * 1000)


class VirtualPointer(EventPointer):
    def __init__(self, session: WaylandSession) -> None:
        super().__init__(session.camera)
        self._session = session
        self._device = session.wire.bind(POINTERS).send(
            "create_virtual_pointer", session.seat.proxy
        )

    def _place(self, x: int, y: int) -> None:
        self._session.camera.locate(x, y)
        area = self._camera.area()
        whole = (round(side * area.density * 16) for side in (area.width, area.height))
        self._send("motion_absolute", x * 16 + 8, y * 16 + 8, *whole)

    def _press(self, name: str, down: bool) -> None:
        self._send("button", BUTTON_CODES[name], down)

    def scroll(self, direction: str) -> None:
        axis, way = WHEEL[direction]
        self._send("axis_discrete", axis, way * NOTCH_DEGREES, way)

    def _send(self, request: str, *arguments: int) -> None:
        self._device.send(request, _now(), *arguments).send("frame")
        self._session.wire.sync()


class VirtualKeyboard(LayoutKeyboard):
    """It has a keymap and locks of its own: American, with any other symbols in a second layout.

    Chromium ignores keys that real keyboards lack, so those cannot carry the symbols.
    """

    def __init__(self, session: WaylandSession) -> None:
        super().__init__(session)
        maker = session.wire.bind(KEYBOARDS)
        self._device = maker.send("create_virtual_keyboard", session.seat.proxy)
        self._pressed: set[int] = set()
        self._locked, self._state = NUM_LOCK, (0, 0, NUM_LOCK, 0)
        self.keymap = self._plain = self._load([])

    def lacks(self, names: Sequence[str]) -> list[str]:
        return self._plain.lacks(names)

    def can_provide(self, names: Sequence[str]) -> bool:
        return len(self.lacks(names)) <= len(SPARE_KEYS)

    def provide(self, names: Sequence[str], pace: Pace) -> None:
        if not all(map(self.keymap.strokes, names)):
            self.keymap = self._load(self.lacks(names))

    def flush(self) -> None:
        self._session.wire.sync()

    def _look(self) -> None:
        """Sway gives all keyboards the user's keymap when its settings change."""
        if self._session.seat.keymap != self._known:
            self.keymap = self._load([])

    def _load(self, extra: list[str]) -> Layout:
        symbols = "".join(
            f'key <{key}> {{ type[2] = "ONE_LEVEL", symbols[2] = [ {keysym(name):#x} ] }};'
            for key, name in zip(SPARE_KEYS, extra)
        )
        keymap = (KEYMAP % symbols).encode()
        with open(os.memfd_create("keymap"), "wb", buffering=0) as file:
            self._device.send("keymap", 1, file.fileno(), file.write(keymap))
        self._device.send("modifiers", *self._state)
        self.flush()
        self._known = self._session.seat.keymap
        layout = Layout(keymap)
        layout.possible = layout.groups[:1]
        return layout

    def _strike(self, stroke: Stroke, down: bool) -> None:
        """The compositor leaves it to us to say what the modifier keys do."""
        self._announce(group=int(stroke.symbol not in self._plain.groups[0]))
        self._device.send("key", _now(), stroke.code, down)
        self._pressed = self._pressed - {stroke.code} | ({stroke.code} if down else set())
        self._locked ^= LOCK_BITS.get(stroke.code, 0) * down
        self._announce(group=self._state[3] * down)

    def _announce(self, group: int) -> None:
        held = sum({MODIFIER_BITS.get(code, 0) for code in self._pressed})
        if self._state != (state := (held, 0, self._locked, group)):
            self._state = state
            self._device.send("modifiers", *state)

    def _is_locked(self, lock: str) -> bool:
        return bool(self._locked & (CAPS_LOCK if lock == "capslock" else NUM_LOCK))
