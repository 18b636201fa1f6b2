"""A desktop on an X server."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from Xlib import X
from Xlib.error import ConnectionClosedError, DisplayError

from ...operations import Call, DisplayLost
from ..portable import BUTTONS, Keyboard, Pointer, load_pyautogui
from ..session import Session
from .camera import XCamera
from .connection import connecting, notice_server_death
from .windows import XWindows

if TYPE_CHECKING:
    from .selections import Selections

GONE = (ConnectionClosedError, DisplayError, OSError)
LONGEST_FREEZE_S = 3.0


class XPointer(Pointer):
    """A window manager freezes the pointer at each press, until it has had a look at it.

    If it lets go while the next press is down, the server drops the release between the two.
    """

    def button(self, name: str, down: bool) -> None:
        if down and name not in self._held:
            self._comes_true(lambda: name not in self._down())
        super().button(name, down)

    def click(self, name: str, count: int) -> None:
        with self._uninterrupted():
            super().click(name, count)

    def scroll(self, direction: str) -> None:
        with self._uninterrupted():
            super().scroll(direction)

    def release(self) -> None:
        """Every button that is down, also one that a process held when it died."""
        self._held |= self._down()
        super().release()

    @property
    def _display(self) -> Any:
        return self._gui.platformModule._display

    def _down(self) -> set[str]:
        state = self._display.screen().root.query_pointer().mask
        return {name for at, name in enumerate(BUTTONS) if state & X.Button1Mask << at}

    def _comes_true(self, effect: Callable[[], bool]) -> bool:
        """A frozen pointer shows its button as down."""
        Call().pace.until(lambda: effect() or not self._down(), LONGEST_FREEZE_S)
        return effect()

    @contextmanager
    def _uninterrupted(self) -> Iterator[None]:
        self._display.grab_server()
        try:
            yield
        finally:
            self._display.ungrab_server()
            self._display.sync()


class XSession(Session):
    windows: XWindows
    pointer_class = XPointer

    def __init__(self) -> None:
        self.camera = XCamera()
        self.windows = XWindows()

    @cached_property
    def _pyautogui(self) -> Any:
        with connecting():
            gui = load_pyautogui()
        notice_server_death(gui.platformModule._display)
        return gui

    @cached_property
    def selections(self) -> Selections:
        from .selections import Selections

        return Selections()

    @cached_property
    def keyboard(self) -> Keyboard:
        from .keyboard import XKeyboard

        return XKeyboard(self.windows, self.selections)

    def alive(self) -> bool:
        try:
            return bool(self.camera.bounds())
        except GONE:
            return False


def open_session() -> XSession:
    try:
        return XSession()
    except GONE as error:
        raise DisplayLost() from error
