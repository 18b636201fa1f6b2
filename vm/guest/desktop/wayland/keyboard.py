"""Keys by their places in a keymap. How they are sent is left to a subclass."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ...operations import Pace, Refusal
from ..portable import Manner
from ..typist import Typist
from ..typists_tools import MappedKeyboard
from .layout import Layout, Stroke
from .wire import Proxy, Wire

if TYPE_CHECKING:
    from .session import WaylandSession


class Seat:
    """Follows the keymap that apps are given."""

    def __init__(self, wire: Wire) -> None:
        self.keymap = b""
        self._keyboard: Proxy | None = None
        with wire.changed:
            self.proxy = wire.bind("wl_seat", self)

    def on_capabilities(self, devices: int) -> None:
        if self._keyboard:
            self._keyboard.send("release")
        self._keyboard = self.proxy.send("get_keyboard", listener=self) if devices & 2 else None

    def on_keymap(self, form: int, descriptor: int, size: int) -> None:
        self.keymap = os.pread(descriptor, size, 0)
        os.close(descriptor)


class LayoutKeyboard(MappedKeyboard):
    """A subclass has `_look`, `_strike`, `_is_locked`, `can_provide` and `provide`."""

    keymap: Layout

    def __init__(self, session: WaylandSession) -> None:
        self._session = session
        self._down: dict[str, list[Stroke]] = {}

    def _look(self) -> None:
        """Bring `keymap` up to date."""
        raise NotImplementedError

    def _strike(self, stroke: Stroke, down: bool) -> None:
        raise NotImplementedError

    def _is_locked(self, lock: str) -> bool:
        """`capslock` or `numlock`."""
        raise NotImplementedError

    def lacks(self, names: Sequence[str]) -> list[str]:
        return self.keymap.lacks(names)

    @contextmanager
    def ready(self, names: list[str], pace: Pace) -> Iterator[None]:
        self.release()
        self._look()
        self._prepare(names, pace)
        try:
            yield
        finally:
            self.release()

    def key(self, name: str, down: bool) -> None:
        if not down:
            for stroke in reversed(self._down.pop(name, [])):
                self._strike(stroke, down=False)
        elif name not in self._down:
            stroke = self._under_locks(name)
            shifts = stroke.shifted and not {"Shift_L", "Shift_R"} & self._down.keys()
            self._down[name] = [self._stroke("Shift_L")] * shifts + [stroke]
            for stroke in self._down[name]:
                self._strike(stroke, down=True)

    def lone_key(self, name: str, down: bool, pace: Pace) -> None:
        if down and not self._down:
            self._look()
        if len(name) > 1:
            self._prepare([name] * down, pace)
            self.key(name, down)
        elif down:
            with self.levels_lifted(list(self._down)) as shortcut:
                if shortcut or self.can_provide([name]):
                    self._prepare([name], pace)
                    self.tap(name)
                else:
                    self.type(name, pace, Manner(private=False, at_once=True, after_text=False))
        self.flush()

    def release(self) -> None:
        for name in reversed(list(self._down)):
            self.key(name, down=False)
        self.flush()

    def type(self, text: str, pace: Pace, manner: Manner) -> None:
        Typist(self, self._session.selections, self._session.windows, pace, manner).type(text)

    def _prepare(self, names: list[str], pace: Pace) -> None:
        if self.can_provide(names):
            self.provide(names, pace)
        for name in names:
            self._stroke(name)

    def _stroke(self, name: str) -> Stroke:
        if not (strokes := self.keymap.strokes(name)):
            raise Refusal(f"The keyboard's layout has no key {name!r}. To enter text, use type.")
        return strokes[0] if len(strokes) == 1 else Stroke(0, False, strokes[0].symbol)

    def _under_locks(self, name: str) -> Stroke:
        stroke = self._stroke(name)
        if digit := re.fullmatch(r"KP_(?:(\d)|Decimal)", name):
            if self._is_locked("numlock"):
                return stroke._replace(shifted=False)
            return self._stroke(digit[1] or ".")  # the keypad has no digits now
        cased = len(name) == len(name.swapcase()) == 1 and name.swapcase() != name
        if cased and not self._down and self._is_locked("capslock"):
            return stroke._replace(shifted=not stroke.shifted)
        return stroke
