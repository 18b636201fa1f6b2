"""The desktop of macOS. A screenshot has one pixel for each point, on a Retina screen too."""

# ruff: noqa: E402
from __future__ import annotations

import math
import sys
import time
from typing import Any

from ..operations import Refusal
from . import keys
from .camera import Camera, OwnCamera
from .portable import Keyboard, Pointer, Window, Windows, require_password_field
from .session import Session

assert sys.platform == "darwin"

import ApplicationServices as Access
import Quartz

CATCH_UP_S = 0.01
LINES_A_NOTCH = 3
ANSWER_S = 2.0
LAYERS = (0, 8)
"""Of ordinary windows and of modal panels."""
SMALLEST_WINDOW = 40
BUTTONS = {"left": ("Left", 0), "right": ("Right", 1), "middle": ("Other", 2)}
SHIFT, CONTROL, OPTION, COMMAND = 0x38, 0x3B, 0x3A, 0x37
FLAGS = {
    **dict.fromkeys((SHIFT, 0x3C), Quartz.kCGEventFlagMaskShift),
    **dict.fromkeys((CONTROL, 0x3E), Quartz.kCGEventFlagMaskControl),
    **dict.fromkeys((OPTION, 0x3D), Quartz.kCGEventFlagMaskAlternate),
    **dict.fromkeys((COMMAND, 0x36), Quartz.kCGEventFlagMaskCommand),
}
OWN_FLAGS = Quartz.kCGEventFlagMaskSecondaryFn | Quartz.kCGEventFlagMaskNumericPad
"""The system gives these to arrows and function keys, and its shortcuts ask for them."""
SPECIAL_KEYS = {"Super_L": COMMAND, "Super_R": 0x36, "Alt_R": 0x3D, "KP_Enter": 0x4C}
CHARACTER_KEYS, SHIFTED = range(0x33), '~!@#$%^&*()_+{}|:"<>?'


def _post(event: Any, held: list[int], own_flags: int = 0) -> None:
    """Apps read the modifiers from each event, not from the keys that went down before it."""
    Quartz.CGEventSetFlags(event, own_flags | sum({FLAGS.get(code, 0) for code in held}))
    Quartz.CGEventPost(Quartz.kCGHIDEventTap, event)
    time.sleep(CATCH_UP_S)


class MacKeyboard(Keyboard):
    def __init__(self, gui: Any) -> None:
        super().__init__()
        american = gui.platformModule.keyboardMapping.items()
        self._known = {keys.canonical(name): code for name, code in american if code is not None}
        self._known.update(SPECIAL_KEYS)
        self.down: list[int] = []

    def vet_secret(self, text: str) -> None:
        focus = _attribute(Access.AXUIElementCreateSystemWide(), "AXFocusedUIElement")
        role = None if focus is None else _attribute(focus, "AXSubrole")
        require_password_field(text, role == "AXSecureTextField")

    def _codes(self, name: str) -> list[int]:
        """By the layout: where an American keyboard has A, a French one has Q, which quits."""
        for code in CHARACTER_KEYS if len(name) == 1 else ():
            event = Quartz.CGEventCreateKeyboardEvent(None, code, True)
            text = Quartz.CGEventKeyboardGetUnicodeString(event, 4, None, None)[1]
            if text.lower() == name.lower():
                return [*[SHIFT] * name.isupper(), code]
        if name not in self._known:
            raise keys.unknown(name)
        shifted = len(name) == 1 and (name.isupper() or name in SHIFTED)
        return [*[SHIFT] * shifted, self._known[name]]

    def _press(self, name: str, code: int, down: bool) -> None:
        self.down = [each for each in self.down if each != code] + [code] * down
        event = Quartz.CGEventCreateKeyboardEvent(None, code, down)
        _post(event, self.down, 0 if code in FLAGS else Quartz.CGEventGetFlags(event) & OWN_FLAGS)

    def _write(self, character: str) -> None:
        for down in (True, False):
            event = Quartz.CGEventCreateKeyboardEvent(None, 0, down)
            units = len(character.encode("utf-16-le")) // 2
            Quartz.CGEventKeyboardSetUnicodeString(event, units, character)
            _post(event, [])


class MacPointer(Pointer):
    """pyautogui's clicks carry no count, so that two of them are never a double click."""

    def __init__(self, gui: Any, camera: Camera, keyboard: MacKeyboard) -> None:
        super().__init__(gui, camera)
        self._keyboard = keyboard

    def _go_to(self, target: tuple[int, int]) -> None:
        if self._held:
            self._send(min(self._held), "Dragged", target)
        else:
            moved = Quartz.CGEventCreateMouseEvent(None, Quartz.kCGEventMouseMoved, target, 0)
            _post(moved, self._keyboard.down)
        for _ in range(20):  # The window server moves it in its own time.
            if math.dist(self._gui.position(), target) >= 2:
                time.sleep(CATCH_UP_S)

    def button(self, name: str, down: bool) -> None:
        self._send(name, "Down" if down else "Up", self._gui.position())
        (self._held.add if down else self._held.discard)(name)

    def click(self, name: str, count: int) -> None:
        if name in self._held:
            self.button(name, down=False)
        point = self._gui.position()
        for number in range(1, count + 1):
            self._send(name, "Down", point, number)
            self._send(name, "Up", point, number)

    def scroll(self, direction: str) -> None:
        lines = LINES_A_NOTCH if direction in ("up", "left") else -LINES_A_NOTCH
        wheels = (lines, 0) if direction in ("up", "down") else (0, lines)
        event = Quartz.CGEventCreateScrollWheelEvent(
            None, Quartz.kCGScrollEventUnitLine, 2, *wheels
        )
        _post(event, self._keyboard.down)

    def _send(self, name: str, what: str, point: tuple[int, int], count: int = 1) -> None:
        side, button = BUTTONS[name]
        kind = getattr(Quartz, f"kCGEvent{side}Mouse{what}")
        event = Quartz.CGEventCreateMouseEvent(None, kind, tuple(point), button)
        Quartz.CGEventSetIntegerValueField(event, Quartz.kCGMouseEventClickState, count)
        _post(event, self._keyboard.down)


def _attribute(element: Any, name: str) -> Any:
    return Access.AXUIElementCopyAttributeValue(element, name, None)[1]


class MacWindows(Windows):
    """pywinctl runs an AppleScript for each fact of each window, and needs a third permission."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera

    def all(self) -> list[Window]:
        """Those of this space that are not minimised, in one question to the window server."""
        shown = Quartz.kCGWindowListOptionOnScreenOnly | Quartz.kCGWindowListExcludeDesktopElements
        area, found = self._camera.area(), list[Window]()
        for facts in Quartz.CGWindowListCopyWindowInfo(shown, Quartz.kCGNullWindowID) or ():
            x, y, *size = (facts["kCGWindowBounds"][key] for key in ("X", "Y", "Width", "Height"))
            visible = facts["kCGWindowAlpha"] and min(size) >= SMALLEST_WINDOW
            if visible and facts["kCGWindowLayer"] in LAYERS:
                box = (*area.to_pixel(x, y), *(round(each * area.density) for each in size))
                title, app = (str(facts.get(f"kCGWindow{k}") or "") for k in ("Name", "OwnerName"))
                number, pid = int(facts["kCGWindowNumber"]), int(facts["kCGWindowOwnerPID"])
                found.append(Window(number, title, app, pid, box, not found, False))
        return found

    def focus(self, number: int) -> None:
        app, window = self._elements(number)
        Access.AXUIElementPerformAction(window, "AXRaise")
        Access.AXUIElementSetAttributeValue(window, "AXMain", True)
        Access.AXUIElementSetAttributeValue(app, "AXFrontmost", True)

    def maximize(self, number: int) -> None:
        """The system keeps it clear of the menu bar. Its green button would open a new space."""
        _, window = self._elements(number)
        screen = Quartz.CGDisplayBounds(Quartz.CGMainDisplayID())
        for name, kind, value in (
            ("AXPosition", Access.kAXValueCGPointType, screen.origin),
            ("AXSize", Access.kAXValueCGSizeType, screen.size),
        ):
            Access.AXUIElementSetAttributeValue(window, name, Access.AXValueCreate(kind, value))

    def close(self, number: int) -> None:
        button = _attribute(self._elements(number)[1], "AXCloseButton")
        if button is None:
            raise Refusal("That window has no close button.")
        Access.AXUIElementPerformAction(button, "AXPress")

    def _elements(self, number: int) -> tuple[Any, Any]:
        """Its app and itself. Accessibility knows no numbers, so it is found by place and title."""
        for window in (each for each in self.all() if each.id == number):
            app, there = Access.AXUIElementCreateApplication(window.pid), []
            Access.AXUIElementSetMessagingTimeout(app, ANSWER_S)
            for element in _attribute(app, "AXWindows") or ():
                if (place := _attribute(element, "AXPosition")) is not None:
                    corner = Access.AXValueGetValue(place, Access.kAXValueCGPointType, None)[1]
                    if math.dist(self._camera.area().to_pixel(*corner), window.box[:2]) < 3:
                        there.append(element)
            named = [each for each in there if window.title in (_attribute(each, "AXTitle") or "")]
            for candidates in (there, named):
                if len(candidates) == 1:
                    return app, candidates[0]
        raise Refusal("That window cannot be reached by its name. Use the pointer.")


class MacSession(Session):
    def __init__(self) -> None:
        self.camera = OwnCamera()
        self.windows = MacWindows(self.camera)
        self.keyboard = keyboard = MacKeyboard(self._pyautogui)
        self.pointer = MacPointer(self._pyautogui, self.camera, keyboard)
