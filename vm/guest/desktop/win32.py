"""The desktop of Windows. Points are true pixels on every monitor, whatever its scaling."""

# ruff: noqa: E402
from __future__ import annotations

import ctypes
import os
import struct
import sys
from contextlib import suppress
from typing import Any

from ..operations import Refusal
from ..process_table import table
from . import keys
from .camera import Camera, OwnCamera
from .portable import Keyboard, Pointer, Window, Windows, require_password_field
from .session import Session

assert sys.platform == "win32"

import pywintypes
import win32api
import win32con
import win32gui
import win32process

NOTCH, SIDEWAYS_WHEEL = 120, 0x1000
KEY_INPUT = struct.Struct("I0PHHIIP8x")
EXTENDED, UP, UNICODE = 0x1, 0x2, 0x4
THREAD_INFO = struct.Struct("IIPP4P4i")
"""Its size, flags, the active window, the one with the focus, and more."""
CLOAKED = 14
MODIFIERS = {1: 0xA0, 2: 0xA2, 4: 0xA4}
"""Shift, Ctrl and Alt, by their bits in the answer of `VkKeyScan`."""


def _numbered(runs: dict[int, str]) -> dict[str, int]:
    """Each run of keys has the codes that follow its first."""
    return {key: code for first, run in runs.items() for code, key in enumerate(run.split(), first)}


PLAIN_KEYS = _numbered(
    {
        0x08: "BackSpace Tab",
        0x0D: "Return",
        0x13: "Pause Caps_Lock",
        0x1B: "Escape",
        0x60: " ".join(f"KP_{each}" for each in (*range(10), "Multiply", "Add")),
        0x6D: "KP_Subtract KP_Decimal",
        0x70: " ".join(f"F{number}" for number in range(1, 25)),
        0x91: "Scroll_Lock",
        0xA0: "Shift_L",
        0xA2: "Control_L",
        0xA4: "Alt_L",
    }
)
EXTENDED_KEYS = {"KP_Enter": 0x0D, "KP_Divide": 0x6F, "Num_Lock": 0x90, "Control_R": 0xA3}
EXTENDED_KEYS |= {"Shift_R": 0xA1, "Alt_R": 0xA5, "ISO_Level3_Shift": 0xA5}
EXTENDED_KEYS |= _numbered({0x21: "Page_Up Page_Down End Home Left Up Right Down"})
EXTENDED_KEYS |= _numbered({0x2C: "Print Insert Delete", 0x5B: "Super_L Super_R Menu"})
"""pyautogui sends these as the keypad's, with which Shift selects nothing while Num Lock is on."""


def _send_key(code: int, scan: int, flags: int) -> None:
    event = KEY_INPUT.pack(win32con.INPUT_KEYBOARD, code, scan, flags, 0, 0)
    if not ctypes.windll.user32.SendInput(1, event, len(event)):
        raise Refusal("Windows took no input. The screen may be locked, or asking for consent.")


class Win32Pointer(Pointer):
    def _button(self, name: str) -> str:
        """A left-handed user's buttons are swapped for us too."""
        return {"left": "primary", "right": "secondary"}.get(name, name)

    def scroll(self, direction: str) -> None:
        wheel = win32con.MOUSEEVENTF_WHEEL if direction in ("up", "down") else SIDEWAYS_WHEEL
        win32api.mouse_event(wheel, 0, 0, NOTCH if direction in ("up", "right") else -NOTCH)


class Win32Keyboard(Keyboard):
    def vet_secret(self, text: str) -> None:
        """Apps that draw their own fields, as browsers do, tell nothing of them here."""
        answer = ctypes.create_string_buffer(struct.pack("I", THREAD_INFO.size), THREAD_INFO.size)
        ctypes.windll.user32.GetGUIThreadInfo(0, answer)
        focus, hides = THREAD_INFO.unpack(answer.raw)[3], False
        with suppress(pywintypes.error):
            style = win32gui.GetWindowLong(focus, win32con.GWL_STYLE)
            hides = "edit" in win32gui.GetClassName(focus).lower() and style & win32con.ES_PASSWORD
        require_password_field(text, bool(hides))

    def _codes(self, name: str) -> list[int]:
        if code := PLAIN_KEYS.get(name) or EXTENDED_KEYS.get(name):
            return [code]
        if len(name) > 1 or name > "\uffff":
            raise keys.unknown(name)
        thread = win32process.GetWindowThreadProcessId(win32gui.GetForegroundWindow())[0]
        layout = ctypes.c_void_p(win32api.GetKeyboardLayout(thread))
        found = ctypes.windll.user32.VkKeyScanExW(ord(name), layout) & 0xFFFF
        if found != 0xFFFF:
            return [*(code for bit, code in MODIFIERS.items() if found >> 8 & bit), found & 0xFF]
        if name.isascii() and name.isalnum():  # Shortcuts keep these under a layout without them.
            return [ord(name.upper())]
        raise keys.unknown(name)

    def _press(self, name: str, code: int, down: bool) -> None:
        flags = EXTENDED * (name in EXTENDED_KEYS) | UP * (not down)
        _send_key(code, win32api.MapVirtualKey(code, 0), flags)

    def _write(self, character: str) -> None:
        for flags in (UNICODE, UNICODE | UP):
            for (unit,) in struct.iter_unpack("<H", character.encode("utf-16-le")):
                _send_key(0, unit, flags)


class Win32Windows(Windows):
    """pywinctl would list every button as a window, and ask WMI for each one's program."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera

    def all(self) -> list[Window]:
        handles: list[int] = []
        win32gui.EnumWindows(lambda handle, _: handles.append(handle) or True, None)
        area, active, found = self._camera.area(), win32gui.GetForegroundWindow(), []
        programs = {process.pid: process.name for process in table()}
        for handle in filter(win32gui.IsWindowVisible, handles):
            with suppress(pywintypes.error):  # It has closed meanwhile.
                title = win32gui.GetWindowText(handle)
                if handle == active or (title and not _is_out_of_sight(handle)):
                    pid = win32process.GetWindowThreadProcessId(handle)[1]
                    app = os.path.splitext(programs.get(pid, ""))[0]
                    corner = area.to_pixel(*win32gui.ClientToScreen(handle, (0, 0)))
                    box = (*corner, *win32gui.GetClientRect(handle)[2:])
                    states = handle == active, bool(win32gui.IsIconic(handle))
                    found.append(Window(handle, title, app, pid, box, *states))
        return found

    def focus(self, number: int) -> None:
        window = _controlled(number)
        if window.isMinimized:
            window.restore()
        # Only the program that gave the last input may bring a window forward.
        win32api.mouse_event(win32con.MOUSEEVENTF_MOVE, 0, 0)
        window.activate()

    def maximize(self, number: int) -> None:
        _controlled(number).maximize(wait=True)

    def close(self, number: int) -> None:
        _controlled(number).close()

    def borders(self, number: int) -> list[int]:
        with suppress(pywintypes.error):
            left, top, right, bottom = win32gui.GetWindowRect(number)
            x, y = win32gui.ClientToScreen(number, (0, 0))
            width, height = win32gui.GetClientRect(number)[2:]
            return [x - left, right - x - width, y - top, bottom - y - height]
        return super().borders(number)


def _controlled(handle: int) -> Any:
    import pywinctl

    return pywinctl.Window(handle)


def _is_out_of_sight(handle: int) -> bool:
    """A palette, a suspended app, or a window on another virtual desktop."""
    cloaked = ctypes.c_int()
    ask = ctypes.windll.dwmapi.DwmGetWindowAttribute
    ask(ctypes.c_void_p(handle), CLOAKED, ctypes.byref(cloaked), ctypes.sizeof(cloaked))
    style = win32gui.GetWindowLong(handle, win32con.GWL_EXSTYLE)
    return bool(cloaked.value or style & win32con.WS_EX_TOOLWINDOW)


class Win32Session(Session):
    pointer_class, keyboard_class = Win32Pointer, Win32Keyboard

    def __init__(self) -> None:
        self.camera = OwnCamera()
        # mss asks to know each monitor's scaling. pyautogui and pywinctl would settle for less.
        self.camera.bounds()
        self.windows = Win32Windows(self.camera)
