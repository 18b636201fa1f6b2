"""This desktop's camera, pointer, keyboard and windows, made when first used."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from ..operations import DisplayLost, Refusal
from .camera import Camera
from .portable import Keyboard, Pointer, Windows, load_pyautogui
from .typists_tools import Lender


class Session:
    camera: Camera
    windows: Windows
    pointer_class, keyboard_class = Pointer, Keyboard

    @cached_property
    def _pyautogui(self) -> Any:
        return load_pyautogui()

    @cached_property
    def pointer(self) -> Pointer:
        return self.pointer_class(self._pyautogui, self.camera)

    @cached_property
    def keyboard(self) -> Keyboard:
        return self.keyboard_class()

    @cached_property
    def selections(self) -> Lender | None:
        return None

    def alive(self) -> bool:
        return True


_lock = threading.Lock()
_current: Session | None = None


def _open() -> Session:
    if sys.platform == "win32":
        from .win32 import Win32Session

        return Win32Session()
    if sys.platform == "darwin":
        from .macos import MacSession

        return MacSession()
    if os.environ.get("WAYLAND_DISPLAY"):
        from .wayland.session import open_session as open_wayland

        return open_wayland()
    if not os.environ.get("DISPLAY"):
        raise Refusal("This machine has no screen: DISPLAY is not set.")
    from .x11.session import open_session

    return open_session()


def use(session: Session) -> None:
    """In place of this machine's own desktop."""
    global _current
    with _lock:
        _current = session


@contextmanager
def desktop() -> Iterator[Session]:
    """Each library reports a dead display in its own way. This makes it `DisplayLost`."""
    global _current
    with _lock:
        session = _current = _current or _open()
    try:
        yield session
    except Exception as error:
        if session.alive():
            raise
        with _lock:
            _current = None if _current is session else _current
        raise DisplayLost() from error
