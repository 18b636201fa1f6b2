"""What every desktop's pointer, keyboard and windows have in common."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..operations import Pace, Refusal
from . import keys
from .camera import Camera
from .frames import Frame

BUTTONS = ("left", "middle", "right")
AFTER_CHARACTER_S, AFTER_ENDING_S = 0.005, 0.05
"""Nothing tells when an app has taken a key, and Tab or Enter may move the focus."""


def load_pyautogui() -> Any:
    """A new copy each time, since one keeps the display that it first saw."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "pyautogui"]:
        del sys.modules[name]
    for name in ("mouseinfo", "pyscreeze", "pymsgbox"):  # the first exits without tkinter
        sys.modules[name] = None  # type: ignore[assignment]
    import pyautogui

    pyautogui.FAILSAFE = False  # else one click on a corner disables it for good
    pyautogui.PAUSE = 0
    return pyautogui


class Pointer:
    """Takes and gives screenshot pixels."""

    def __init__(self, gui: Any, camera: Camera) -> None:
        self._gui, self._camera = gui, camera
        self._held: set[str] = set()

    def position(self) -> tuple[int, int]:
        return self._camera.area().to_pixel(*self._gui.position())

    def check(self, x: int, y: int) -> None:
        width, height = self._camera.area().pixels
        if not (type(x) is type(y) is int and 0 <= x < width and 0 <= y < height):
            raise Refusal(f"({x!r}, {y!r}) is not a pixel of the {width}x{height} screen.")

    def move(self, x: int, y: int) -> None:
        self.check(x, y)
        target = self._camera.area().to_pointer(x, y)
        self._go_to(target)
        if not self._comes_true(lambda: math.dist(self._gui.position(), target) < 2):
            raise Refusal("The pointer cannot reach that point: no monitor shows it.")

    def _go_to(self, target: tuple[int, int]) -> None:
        self._gui.moveTo(*target)

    def _button(self, name: str) -> str:
        """As pyautogui is to be told."""
        return name

    def _comes_true(self, effect: Callable[[], bool]) -> bool:
        """Once the desktop has dealt with the input so far."""
        return effect()

    def button(self, name: str, down: bool) -> None:
        if down:
            self._held.add(name)
            self._gui.mouseDown(button=self._button(name))
        else:
            self._gui.mouseUp(button=self._button(name))
            self._held.discard(name)

    def click(self, name: str, count: int) -> None:
        if name in self._held:
            self.button(name, down=False)
        self._gui.click(button=self._button(name), clicks=count)

    def scroll(self, direction: str) -> None:
        """One notch."""
        amount = 1 if direction in ("up", "right") else -1
        (self._gui.scroll if direction in ("up", "down") else self._gui.hscroll)(amount)

    def release(self) -> None:
        for name in sorted(self._held):
            self.button(name, down=False)


class Manner(NamedTuple):
    """Of typing."""

    private: bool
    at_once: bool
    after_text: bool
    """The last action typed some, which this one carries on."""


class Keyboard:
    """For a system that takes text as such. A subclass has `_codes`, `_press` and `_write`."""

    def __init__(self) -> None:
        self._held: list[str] = []

    @contextmanager
    def ready(self, names: list[str], pace: Pace) -> Iterator[None]:
        """Refuse unknown keys before any is pressed, and leave none held."""
        for name in names:
            self._codes(name)
        try:
            yield
        finally:
            self.release()

    def key(self, name: str, down: bool) -> None:
        codes = self._codes(name)
        self._held = [held for held in self._held if held != name] + [name] * down
        for code in codes if down else reversed(codes):
            self._press(name, code, down)

    def lone_key(self, name: str, down: bool, pace: Pace) -> None:
        """One half of a key press, as a person at a live view makes it."""
        self.key(name, down)

    def tap(self, *chord: str) -> None:
        for name in chord:
            self.key(name, down=True)
        for name in reversed(chord):
            self.key(name, down=False)

    def flush(self) -> None:
        """Return once the keys so far have been delivered."""

    def release(self) -> None:
        while self._held:
            self.key(self._held[-1], down=False)

    def restore(self) -> None:
        """Undo whatever was changed in order to type."""
        self.release()

    def type(self, text: str, pace: Pace, manner: Manner) -> None:
        """With no use of the layout or the clipboard."""
        for character in text:
            if character in "\t\n":
                self.tap(keys.canonical(character))
            else:
                self._write(character)
            pace.pause(AFTER_ENDING_S if character in "\t\n" else AFTER_CHARACTER_S)

    def vet_secret(self, text: str) -> None:
        """Refuses one that would show where nothing can blank it."""

    def _codes(self, name: str) -> list[int]:
        """The modifiers that the key needs, and then itself. Refuses an unknown one."""
        raise NotImplementedError

    def _press(self, name: str, code: int, down: bool) -> None:
        raise NotImplementedError

    def _write(self, character: str) -> None:
        raise NotImplementedError


def require_password_field(text: str, is_focused: bool) -> None:
    """After a tab or a line break, the rest would go to a field that nobody has looked at."""
    if not is_focused or {"\t", "\n"} & {*text.rstrip()}:
        raise Refusal(
            "Nothing was typed. A secret cannot be blanked on this screen, so it goes only by "
            "itself, and into what the system knows to be a password field."
        )


@dataclass(frozen=True)
class Window:
    id: int
    title: str
    app: str
    pid: int | None
    box: tuple[int, int, int, int]
    """Left, top, width and height of its content, in screenshot pixels."""
    active: bool
    minimized: bool


class Cover(NamedTuple):
    """Something that is stacked above a window."""

    box: tuple[int, int, int, int]
    popup: bool
    """One of the app's own menus or lists, rather than another window."""


@dataclass(frozen=True)
class Terminal:
    rows: list[str]
    columns: int
    first_cell: tuple[int, int, int, int]


class Windows:
    def all(self) -> list[Window]:
        """Front to back."""
        raise NotImplementedError

    def focus(self, number: int) -> None:
        raise NotImplementedError

    def maximize(self, number: int) -> None:
        raise NotImplementedError

    def close(self, number: int) -> None:
        raise NotImplementedError

    def borders(self, number: int) -> list[int]:
        """How far its frame reaches to the left, right, top and bottom of its box."""
        return [0, 0, 0, 0]

    def traits(self, number: int) -> list[str]:
        """Of: dialog, modal, chooser (GTK's, for files)."""
        return []

    def above(self, window: Window) -> list[Cover]:
        """Back to front."""
        return []

    def in_front_of(self, window: Window) -> Window:
        """The modal dialog that takes the window's input, else the window."""
        return window

    def is_showing(self, window: Window) -> bool:
        return not window.minimized

    def terminal(self, window: Window, pace: Pace) -> Terminal | None:
        """What it shows, if it is a terminal that has no accessibility but can be read."""
        return None

    def wait_until_ready(self, pace: Pace) -> None:
        """Return once the active app would take input in the order in which it is sent."""

    @contextmanager
    def answering(self, pace: Pace) -> Iterator[None]:
        """Around keys that may press one of a dialog's buttons."""
        yield

    def picture(self, number: int, pace: Pace) -> Frame | None:
        """The window's own pixels, where the platform can give them while it is covered."""
        return None
