"""Camera, pointer and keyboard of a screen that the portal shares, as on GNOME and KDE."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jeepney import DBusAddress, new_method_call

from ...operations import Call, Pace, Refusal
from ..activity import ACTIVITY
from ..events import EventPointer
from . import pipewire
from .keyboard import LayoutKeyboard
from .layout import Layout, Stroke
from .monitors import Monitor, MonitorsCamera, Place, outline
from .portal import ANSWER_S, ENDED, Portal
from .protocols import BUTTON_CODES, WHEEL
from .wire import Wire

if TYPE_CHECKING:
    from .session import WaylandSession

KDE_LAYOUTS = DBusAddress("/Layouts", "org.kde.keyboard", "org.kde.KeyboardLayouts")
KDE_NOTCH = 15.0
SHIFT_KEY = 42


def _on_kde() -> bool:
    return "KDE" in os.environ.get("XDG_CURRENT_DESKTOP", "").split(":")


class SharedCamera(MonitorsCamera):
    def __init__(self, wire: Wire) -> None:
        super().__init__()
        self._places = [Place(wire, name) for name in wire.names("wl_output")]
        self.portal, self._asking, self._refusal = Portal(), threading.Lock(), ""
        self._facts: dict[int, dict[str, Any]] = {}
        self._streams: dict[int, pipewire.Stream] = {}

    def share(self, pace: Pace) -> None:
        """The user is asked once at most, and never again after a no."""
        with self._asking:
            if not (self._streams or self._refusal):
                try:
                    self._start(pace)
                except Refusal as refusal:
                    self._refusal = str(refusal)
                    self.portal.close()
        if self._refusal or self.portal.ended:
            raise Refusal(self._refusal or ENDED)

    def monitors(self) -> list[Monitor]:
        self.share(Call().pace)
        found: list[Monitor] = []
        for node, facts in self._facts.items():
            if picture := self._streams[node].picture:
                told = "position" in facts  # else it is all of KDE's monitors in one
                box = (*facts["position"], *facts["size"]) if told else outline(self._places)
                found.append(Monitor(node, box, picture))
        return found

    def _start(self, pace: Pace) -> None:
        pipewire.load()
        self._facts = self.portal.share(pace, apart=not _on_kde())
        streams = pipewire.connect(self.portal.open_pipewire(), [*self._facts], self.note_drawing)
        if not pace.until(lambda: all(one.picture for one in streams.values()), ANSWER_S):
            raise Refusal("The shared screen sends no picture. Is WirePlumber running?")
        # A machine with no keyboard or mouse has neither for its apps until each has been used.
        self.portal.notify("PointerMotion", "dd", 0.0, 0.0)
        for down in 1, 0:
            self.portal.notify("KeyboardKeycode", "iu", SHIFT_KEY, down)
        ACTIVITY.wait_for_rest(pace, 1)
        self._streams = streams


class SharedPointer(EventPointer):
    _camera: SharedCamera

    def __init__(self, camera: SharedCamera) -> None:
        super().__init__(camera)
        self._notify, self._exact = camera.portal.notify, (0.0, 0.0)

    def _place(self, x: int, y: int) -> None:
        monitor, across, down = self._camera.locate(x, y)
        was, self._exact = self._exact, (monitor.box[0] + across, monitor.box[1] + down)
        if monitor.density == 1 or _on_kde():
            self._notify("PointerMotionAbsolute", "udd", monitor.name, across, down)
            return
        # Mutter takes a point in pixels, and the portal refuses one beyond the size in units.
        if not (self._held and self._at):
            left, top, width, height = monitor.box
            x_near = min(across * monitor.density, width - 1)
            y_near = min(down * monitor.density, height - 1)
            self._notify("PointerMotionAbsolute", "udd", monitor.name, x_near, y_near)
            was = left + x_near / monitor.density, top + y_near / monitor.density
        self._notify("PointerMotion", "dd", self._exact[0] - was[0], self._exact[1] - was[1])

    def _press(self, name: str, down: bool) -> None:
        self._notify("PointerButton", "iu", BUTTON_CODES[name], int(down))

    def scroll(self, direction: str) -> None:
        axis, way = WHEEL[direction]
        if _on_kde():  # which takes a step for a fifteenth of a notch, and has y run upwards
            self._notify("PointerAxis", "dd", axis * way * KDE_NOTCH, (axis - 1) * way * KDE_NOTCH)
        else:
            self._notify("PointerAxisDiscrete", "ui", axis, way)


class SharedKeyboard(LayoutKeyboard):
    """It has the user's own keymap, and so only some symbols. The others are pasted."""

    def __init__(self, session: WaylandSession, portal: Portal) -> None:
        super().__init__(session)
        self._portal, self._known, self.keymap = portal, b"", Layout(b"")

    def can_provide(self, names: Sequence[str]) -> bool:
        return not self.lacks(names)

    def provide(self, names: Sequence[str], pace: Pace) -> None:
        if self.lacks(names):
            raise Refusal("The keyboard's layout lacks some of this text, and it cannot be pasted.")

    def switch(self, places: int) -> None:
        """GNOME's Alt+Tab goes from app to app, and its Alt+Escape from window to window."""
        with self.ready([], pace := Call().pace):
            self.key("Alt_L", down=True)
            for _ in range(places):
                self.tap("Tab" if _on_kde() else "Escape")
                ACTIVITY.wait_for_rest(pace)

    def _look(self) -> None:
        self._session.wire.sync()
        if self._known != (keymap := self._session.seat.keymap):
            self.keymap, self._known = Layout(keymap), keymap
        if _on_kde() and len(self.keymap.groups) > 1:
            with suppress(Refusal):
                [at] = self._portal.ask(new_method_call(KDE_LAYOUTS, "getLayout"))
                self.keymap.possible = self.keymap.groups[at : at + 1]

    def _strike(self, stroke: Stroke, down: bool) -> None:
        if stroke.code:
            self._portal.notify("KeyboardKeycode", "iu", stroke.code, int(down))
        else:  # GNOME does not say which layout is in force, but looks a symbol up in it.
            self._portal.notify("KeyboardKeysym", "iu", stroke.symbol, int(down))

    def _is_locked(self, lock: str) -> bool:
        """Only an app that has the focus is told, but the keyboard's lamp shows it."""
        with suppress(OSError):
            lamps = Path("/sys/class/leds").glob(f"input*::{lock}/brightness")
            return any(int(lamp.read_bytes()) for lamp in lamps)
        return False
