"""Pointer, keyboard and windows of a screen that takes bare events and tells nothing back."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ..operations import Pace, Refusal
from .camera import Camera
from .portable import Keyboard, Manner, Pointer, Window, Windows
from .x11.keymap import keysym

SEPARATORS = {"\t": "Tab", "\n": "Return"}


class EventPointer(Pointer):
    """It is where it was last put. A subclass has `_place`, `_press` and `scroll`."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._held: set[str] = set()
        self._at: tuple[int, int] | None = None

    def _place(self, x: int, y: int) -> None:
        """In screenshot pixels."""
        raise NotImplementedError

    def _press(self, name: str, down: bool) -> None:
        raise NotImplementedError

    def position(self) -> tuple[int, int]:
        if self._at is None:
            raise Refusal("This screen does not tell where the pointer is. Give a point.")
        return self._at

    def move(self, x: int, y: int) -> None:
        self.check(x, y)
        self._place(x, y)
        self._at = x, y

    def button(self, name: str, down: bool) -> None:
        if down != (name in self._held):
            self._press(name, down)
            self._held ^= {name}

    def click(self, name: str, count: int) -> None:
        for down in (False, *(True, False) * count):
            self.button(name, down)


class KeysymKeyboard(Keyboard):
    """The other side finds the key for each symbol. A subclass has `_send`."""

    def __init__(self) -> None:
        self._held: list[str] = []

    def _send(self, symbol: int, down: bool) -> None:
        raise NotImplementedError

    @contextmanager
    def ready(self, names: list[str], pace: Pace) -> Iterator[None]:
        for name in names:
            keysym(name)
        self.release()
        try:
            yield
        finally:
            self.release()

    def key(self, name: str, down: bool) -> None:
        if down or name in self._held:
            self._send(keysym(name), down)
            self._held = [held for held in self._held if held != name] + [name] * down

    def release(self) -> None:
        while self._held:
            self.key(self._held[-1], down=False)
        self.flush()

    def type(self, text: str, pace: Pace, manner: Manner) -> None:
        for character in text:
            pace.check()
            self.tap(SEPARATORS.get(character, character))
        self.flush()


class NoWindows(Windows):
    listed = False

    def __init__(self) -> None:
        pass

    def all(self) -> list[Window]:
        raise Refusal("This screen does not list its windows. Use the screenshot.")
