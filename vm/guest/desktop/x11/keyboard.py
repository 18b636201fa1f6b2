"""Keys by the live keymap. pyautogui assumes an American one, and skips what it does not know."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from Xlib import X
from Xlib.ext.xtest import fake_input

from ...operations import Pace, Refusal
from ..activity import ACTIVITY
from ..portable import Manner
from ..typist import Typist
from ..typists_tools import MappedKeyboard
from .connection import Connection
from .keymap import Keymap, Stroke, keysym
from .locks import Locked, Locks
from .selections import Selections
from .windows import XWindows

LOCK_KEYS = ("Caps_Lock", "Num_Lock", "ISO_Next_Group")
NUM_LOCK = X.Mod2Mask
STOP_GESTURE_S = 1.0
"""Longer than both Shift keys must stay down to stop a run on the user's own desktop."""


class XKeyboard(MappedKeyboard):
    def __init__(self, windows: XWindows, selections: Selections) -> None:
        self._display = Connection().display
        self._windows = windows
        self._locks = Locks(self._display)
        self._selections = selections
        self._borrowed: dict[int, int] = {}
        """Spare keycodes that were given a symbol, oldest first."""
        self._down: dict[str, list[int]] = {}
        self.keymap = self._read_keymap()

    @contextmanager
    def ready(self, names: list[str], pace: Pace) -> Iterator[None]:
        self.release()
        pace.check()
        self.keymap = self._read_keymap()
        self.provide(names, pace)
        locked = self._locks.read()
        # Without Num Lock, the keypad's digits are its shifted symbols.
        kept = 0 if any(name.lower().startswith("kp") for name in names) else NUM_LOCK
        plain = Locked(locked.modifiers & kept, self.keymap.group)
        overridden = plain != locked and not any(name in LOCK_KEYS for name in names)
        if overridden:
            self._locks.write(plain)
        try:
            yield
        finally:
            self.release()
            if overridden:
                ACTIVITY.wait_for_rest(pace.regardless())
                self._locks.write(locked)
                self.flush()

    def lacks(self, names: Sequence[str]) -> list[str]:
        return self.keymap.lacks(names)

    def can_provide(self, names: Sequence[str]) -> bool:
        return len(self.keymap.lacks(names)) <= len(self._free_codes(names))

    def provide(self, names: Sequence[str], pace: Pace) -> None:
        """Put the symbols that the layout lacks on spare keys, where they stay until `restore`."""
        lacking = self.keymap.lacks(names)
        if not lacking:
            return
        if not self.can_provide(names):
            raise Refusal("The keyboard has no spare keys for these symbols.")
        ACTIVITY.wait_for_rest(pace)  # a key still in an app's queue must keep its meaning
        for name, code in zip(lacking, self._free_codes(names)):
            self._borrowed.pop(code, None)
            self._borrowed[code] = keysym(name)
            self._display.change_keyboard_mapping(code, [(keysym(name),) * 2])
        self.keymap = self._read_keymap()
        ACTIVITY.wait_for_rest(pace)

    def key(self, name: str, down: bool) -> None:
        if not down:
            for code in reversed(self._down.pop(name, [])):
                fake_input(self._display, X.KeyRelease, code)
            return
        stroke, shift = self._stroke(name), self._stroke("Shift_L").code
        shift_held = any(shift in codes for codes in self._down.values())
        codes = [shift, stroke.code] if stroke.shifted and not shift_held else [stroke.code]
        self._down.setdefault(name, codes)
        for code in codes:
            fake_input(self._display, X.KeyPress, code)

    def lone_key(self, name: str, down: bool, pace: Pace) -> None:
        if down:
            self.keymap = self._read_keymap()
            self.provide([name], pace)
        if len(name) > 1:
            self.key(name, down)
        elif down:  # a character is typed whole: Shift may be let go first, and rename it
            with self.levels_lifted(list(self._down)):
                self.tap(name)
        self.flush()

    def flush(self) -> None:
        self._display.sync()

    def release(self) -> None:
        """Every key that is down, also one that a process held when it died."""
        bits = int.from_bytes(bytes(self._display.query_keymap()), "little")
        down = [code for code in range(bits.bit_length()) if bits >> code & 1]
        shifts = (self.keymap.strokes.get(keysym(name)) for name in ("Shift_L", "Shift_R"))
        if not self._down and all(shift and shift.code in down for shift in shifts):
            time.sleep(STOP_GESTURE_S)
        self._down.clear()
        for code in down:
            fake_input(self._display, X.KeyRelease, code)
        self.flush()

    def restore(self) -> None:
        self.release()
        self.keymap = self._read_keymap()
        while self._borrowed:
            self._display.change_keyboard_mapping(self._borrowed.popitem()[0], [(X.NoSymbol,) * 2])
        self.flush()

    def type(self, text: str, pace: Pace, manner: Manner) -> None:
        Typist(self, self._selections, self._windows, pace, manner).type(text)

    def _free_codes(self, names: Sequence[str]) -> list[int]:
        """The spare keys, then borrowed ones that none of `names` is on."""
        wanted = {keysym(name) for name in names}
        reusable = [code for code, symbol in self._borrowed.items() if symbol not in wanted]
        return self.keymap.spare + reusable

    def _stroke(self, name: str) -> Stroke:
        return self.keymap.strokes[keysym(name)]

    def _read_keymap(self) -> Keymap:
        info = self._display.display.info
        first = info.min_keycode
        rows = self._display.get_keyboard_mapping(first, info.max_keycode - first + 1)
        # Setting a layout takes the borrowed keys back.
        self._borrowed = {
            code: symbol for code, symbol in self._borrowed.items() if symbol in rows[code - first]
        }
        return Keymap(first, rows)
