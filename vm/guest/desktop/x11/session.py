"""A desktop on an X server."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from Xlib import X
from Xlib.error import ConnectionClosedError, DisplayError

from ...operations import DisplayLost
from ..portable import BUTTONS, Keyboard, Pointer, load_pyautogui
from ..session import Session
from .camera import XCamera
from .connection import connecting, notice_server_death
from .windows import XWindows

GONE = (ConnectionClosedError, DisplayError, OSError)


class XPointer(Pointer):
    def release(self) -> None:
        """Every button that is down, also one that a process held when it died."""
        state = self._gui.platformModule._display.screen().root.query_pointer().mask
        self._held |= {name for at, name in enumerate(BUTTONS) if state & X.Button1Mask << at}
        super().release()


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
    def keyboard(self) -> Keyboard:
        from .keyboard import XKeyboard

        return XKeyboard(self.windows)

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
