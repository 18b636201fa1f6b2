"""Windows by the EWMH properties.

On X, pywinctl garbles or crashes on titles beyond ASCII, connects to every display on the machine
and exits if xrandr is missing.
"""

from __future__ import annotations

import threading
from contextlib import closing, suppress

from Xlib import X
from Xlib.error import BadDrawable, BadWindow, XError
from Xlib.protocol.event import ClientMessage, DestroyNotify

from ...operations import Pace, Refusal
from ..activity import ACTIVITY
from ..frames import Frame, differs
from ..patience import PatientWindows
from ..portable import Cover, Terminal, Window
from .camera import read_pixels
from .connection import Connection
from .xterm import read_xterm

TITLES = ("_NET_WM_NAME", "_NET_WM_VISIBLE_NAME", "WM_NAME")
FURNITURE = tuple(f"_NET_WM_WINDOW_TYPE_{kind}" for kind in ("DESKTOP", "DOCK", "SPLASH"))
TOOLTIP = "_NET_WM_WINDOW_TYPE_TOOLTIP"
BY_THE_USER = 2
ADD_STATE = 1
REDIRECT_AUTOMATIC = 0


class XWindows(PatientWindows):
    def __init__(self) -> None:
        self._x = Connection()
        self._lock = threading.RLock()

    def all(self) -> list[Window]:
        """Front to back."""
        with self._lock:
            x = self._x
            if not self._has_manager():
                raise Refusal("No window manager is running, so windows cannot be listed.")
            stack = x.numbers(x.root, "_NET_CLIENT_LIST_STACKING")
            active = x.numbers(x.root, "_NET_ACTIVE_WINDOW")
            numbers = reversed(stack or x.numbers(x.root, "_NET_CLIENT_LIST"))
            found = [self._read(number, number in active) for number in numbers]
        return [window for window in found if window]

    def active(self) -> Window | None:
        with self._lock:
            numbers = self._x.numbers(self._x.root, "_NET_ACTIVE_WINDOW")
            return self._read(numbers[0], True) if numbers and numbers[0] else None

    def traits(self, number: int) -> list[str]:
        with self._lock, suppress(XError):
            x, window = self._x, self._x.window(number)
            kinds = x.numbers(window, "_NET_WM_WINDOW_TYPE")
            owners = x.numbers(window, "WM_TRANSIENT_FOR")
            found = {
                "dialog": bool(owners) or x.atom("_NET_WM_WINDOW_TYPE_DIALOG") in kinds,
                "modal": x.atom("_NET_WM_STATE_MODAL") in x.numbers(window, "_NET_WM_STATE"),
                "chooser": x.text(window, "WM_WINDOW_ROLE") == "GtkFileChooserDialog",
            }
            return [trait for trait, holds in found.items() if holds]
        return []

    def above(self, window: Window) -> list[Cover]:
        covers: list[Cover] = []
        with self._lock, suppress(XError, ValueError):
            x, frame = self._x, self._x.window(window.id)
            while (parent := frame.query_tree().parent).id != x.root.id:
                frame = parent
            stack = x.root.query_tree().children
            for other in stack[[one.id for one in stack].index(frame.id) + 1 :]:
                with suppress(XError):
                    facts = other.get_attributes()
                    if facts.map_state != X.IsViewable or facts.win_class == X.InputOnly:
                        continue
                    size, kinds = other.get_geometry(), x.numbers(other, "_NET_WM_WINDOW_TYPE")
                    own = bool(facts.override_redirect) and x.same_client(other.id, window.id)
                    # A tooltip goes when the pointer moves.
                    if size.x + size.width > 1 and x.atom(TOOLTIP) not in kinds:
                        covers.append(Cover((size.x, size.y, size.width, size.height), own))
        return covers

    def in_front_of(self, window: Window) -> Window:
        with self._lock, suppress(XError, ValueError):
            x, windows = self._x, self.all()
            owners = {w.id: x.numbers(x.window(w.id), "WM_TRANSIENT_FOR") for w in windows}
            for other in windows[: [w.id for w in windows].index(window.id)]:
                line = [other.id]
                while owners.get(line[-1]) and len(line) <= len(windows):
                    line.append(owners[line[-1]][0])
                if window.id in line and "modal" in self.traits(other.id):
                    return other
        return window

    def borders(self, number: int) -> list[int]:
        with self._lock, suppress(XError):
            if widths := self._x.numbers(self._x.window(number), "_NET_FRAME_EXTENTS"):
                return widths
        return [0, 0, 0, 0]

    def is_showing(self, window: Window) -> bool:
        with self._lock, suppress(XError):
            return bool(self._x.window(window.id).get_attributes().map_state == X.IsViewable)
        return False

    def terminal(self, window: Window, pace: Pace) -> Terminal | None:
        with self._lock, suppress(XError):
            return read_xterm(self._x, window, pace)
        return None

    def focus(self, number: int) -> None:
        with self._lock, suppress(XError):
            for workspace in self._x.numbers(self._x.window(number), "_NET_WM_DESKTOP"):
                if workspace != 0xFFFFFFFF:  # which means all of them
                    self._ask(self._x.root.id, "_NET_CURRENT_DESKTOP", workspace)
            self._ask(number, "_NET_ACTIVE_WINDOW", BY_THE_USER)

    def maximize(self, number: int) -> None:
        with self._lock:
            ways = [self._x.atom(f"_NET_WM_STATE_MAXIMIZED_{way}") for way in ("VERT", "HORZ")]
            self._ask(number, "_NET_WM_STATE", ADD_STATE, *ways, BY_THE_USER)

    def close(self, number: int) -> None:
        self._ask(number, "_NET_CLOSE_WINDOW", X.CurrentTime, BY_THE_USER)

    def picture(self, number: int, pace: Pace) -> Frame | None:
        """Have the window draw itself off the screen for as long as a new connection lasts."""
        x = Connection()
        with closing(x.display), suppress(XError):
            window = x.window(number)
            viewable = window.get_attributes().map_state == X.IsViewable
            if not viewable or not x.display.has_extension("Composite"):
                return None
            window.composite_redirect_window(REDIRECT_AUTOMATIC)
            pixmap = window.composite_name_window_pixmap()
            frame = read_pixels(pixmap)
            for _ in range(8):
                pace.pause(0.08)
                ACTIVITY.wait_for_rest(pace)
                earlier, frame = frame, read_pixels(pixmap)
                if not differs(earlier, frame):
                    break
            return frame
        return None

    def _has_manager(self) -> bool:
        """One that has died leaves its properties behind, but not its window."""
        with suppress(XError):
            marks = self._x.numbers(self._x.root, "_NET_SUPPORTING_WM_CHECK")
            return bool(marks and self._x.window(marks[0]).get_geometry())
        return False

    def _read(self, number: int, active: bool) -> Window | None:
        x, window = self._x, self._x.window(number)
        try:
            kinds = x.numbers(window, "_NET_WM_WINDOW_TYPE")
            if any(x.atom(kind) in kinds for kind in FURNITURE):
                return None
            size, corner = window.get_geometry(), x.root.translate_coords(window, 0, 0)
            return Window(
                id=number,
                title=next(filter(None, (x.text(window, name) for name in TITLES)), ""),
                app=x.text(window, "WM_CLASS").rstrip("\0").rpartition("\0")[2],
                pid=next(iter(x.numbers(window, "_NET_WM_PID")), None),
                box=(corner.x, corner.y, size.width, size.height),
                active=active,
                minimized=x.atom("_NET_WM_STATE_HIDDEN") in x.numbers(window, "_NET_WM_STATE"),
            )
        except (BadWindow, BadDrawable):
            self._report_closed(number)
            return None

    def _report_closed(self, number: int) -> None:
        """Openbox misses the end of a window that closes as it opens.

        It then never shows the next window to be given the same id.
        """
        event = DestroyNotify(event=self._x.root, window=number)
        self._x.root.send_event(event, event_mask=X.SubstructureRedirectMask)
        self._x.display.sync()

    def _ask(self, number: int, request: str, *values: int) -> None:
        with self._lock:
            data = (32, [*values, 0, 0, 0, 0][:5])
            event = ClientMessage(window=number, client_type=self._x.atom(request), data=data)
            mask = X.SubstructureRedirectMask | X.SubstructureNotifyMask
            self._x.root.send_event(event, event_mask=mask)
            self._x.display.sync()
