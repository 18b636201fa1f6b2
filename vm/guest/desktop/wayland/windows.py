"""The windows that apps describe through accessibility, or that a wlroots compositor lists.

Neither says where a window is, so each has an empty box.
"""

from __future__ import annotations

import re
import threading
import time
from contextlib import suppress
from itertools import count
from typing import Callable, NamedTuple

from ...operations import Call, Pace, Refusal
from .. import accessibility as a11y
from ..accessibility import Node
from ..activity import ACTIVITY
from ..elements.item import Item, recognise
from ..elements.kinds import State
from ..patience import PatientWindows
from ..portable import Window
from .protocols import TOPLEVELS
from .wire import Proxy, Wire

NOWHERE = (0, 0, 0, 0)
DIALOGS = ("dialog", "alert", "file chooser")
HASTE = 0.5
"""A hung app holds up a listing for this share of the usual wait."""
JOINING_S = 5.0
"""How long after a window shows its app may still begin to describe it."""
SWITCH_S, UNDESCRIBED = 0.3, 4
"""How many windows may be in the way that are not listed."""
MINIMIZED, ACTIVATED = 1, 2


class Described(NamedTuple):
    node: Node
    pid: int | None
    app: str
    title: str
    role: str
    state: int

    @property
    def traits(self) -> list[str]:
        found = self.role in DIALOGS, self.state & State.MODAL, self.role == "file chooser"
        return [name for name, holds in zip(("dialog", "modal", "chooser"), found) if holds]


def _described(earlier: list[Described]) -> tuple[list[Described], bool]:
    """With whether all apps answered. One that is too busy keeps the windows that it had."""
    with suppress(Refusal), a11y.connect(Pace(threading.Event(), HASTE)) as bus:
        pids = bus.apps()
        names, children = bus.groups(
            [app.get("Accessible.Name") for app in pids],
            [app.ask("Accessible.GetChildren") for app in pids],
        )
        tops = {
            Item(Node(*top)): (pid, name or "")
            for pid, name, own in zip(pids.values(), names, children)
            for top in own or ()
        }
        recognise(bus, list(tops))
        shown = [t for t in tops if t.state & State.VISIBLE and t.role in ("frame", *DIALOGS)]
        titles = bus.all([top.node.get("Accessible.Name") for top in shown])
        found = [
            Described(top.node, *tops[top], title, top.role, top.state)
            for top, title in zip(shown, titles)
            if title is not None
        ]
        silent = {one.node.bus for one in earlier} - {one.node.bus for one in found}
        kept = [one for one in earlier if bus.timed_out and one.node.bus in silent]
        return kept + found, not bus.timed_out
    return earlier, False


class DescribedWindows(PatientWindows):
    """GNOME and KDE list their windows to no ordinary program."""

    def __init__(self, switch: Callable[[int], None] = lambda places: None) -> None:
        """`switch` presses the keys that go so many windows back."""
        self._switch = switch
        self._numbers: dict[Node, int] = {}
        self._known: dict[int, Described] = {}
        self._lock = threading.RLock()

    def all(self) -> list[Window]:
        with self._lock:
            return sorted(self._list(), key=lambda window: (not window.active, -window.id))

    def traits(self, number: int) -> list[str]:
        return known.traits if (known := self._known.get(number)) else []

    def in_front_of(self, window: Window) -> Window:
        own = (other for other in self.all() if window.pid and other.pid == window.pid)
        return next((other for other in own if "modal" in self.traits(other.id)), window)

    def focus(self, number: int) -> None:
        """No program may raise another's window, so each in turn is switched to."""

        def arrived() -> bool:
            ACTIVITY.wait_for_rest(Call().pace)
            windows = {window.id: window for window in self.all()}
            pid = windows[number].pid if number in windows else None
            front = [w for w in windows.values() if w.active and w.pid == pid]
            return not pid or any(w.id == number or "modal" in self.traits(w.id) for w in front)

        for places in range(1, len(self._known) + UNDESCRIBED):
            if Call().pace.until(arrived, SWITCH_S):
                return
            self._switch(places)

    def maximize(self, number: int) -> None:
        raise Refusal("This desktop lets no program maximise a window. Double-click its title.")

    def close(self, number: int) -> None:
        raise Refusal("This desktop lets no program close a window. Use its own button.")

    def _list(self) -> list[Window]:
        found, _ = _described(list(self._known.values()))
        self._known = {self._numbers.setdefault(o.node, len(self._numbers) + 1): o for o in found}
        windows = []
        for number, one in self._known.items():
            module = re.search(r"LibreOffice (\w+)$", one.title) if one.app == "soffice" else None
            app = f"libreoffice-{module[1].lower()}" if module else one.app
            states = bool(one.state & 1 << a11y.ACTIVE), not one.state & State.SHOWING
            windows.append(Window(number, one.title, app, one.pid, NOWHERE, *states))
        return windows


class Toplevel:
    def __init__(self, handle: Proxy) -> None:
        self.handle, handle.listener = handle, self
        self.title, self.app, self.states = "", "", list[int]()
        self.parent: Proxy | None = None
        self.closed = self.done = self.given_up = False
        self.titled_at = time.monotonic()

    def on_title(self, title: str) -> None:
        self.title, self.titled_at, self.given_up = title, time.monotonic(), False

    def on_app_id(self, app: str) -> None:
        self.app = app

    def on_state(self, states: bytes) -> None:
        self.states = list(memoryview(states).cast("I"))

    def on_parent(self, parent: Proxy | None) -> None:
        self.parent = parent

    def on_done(self) -> None:
        self.done = True

    def on_closed(self) -> None:
        self.closed = True


class Toplevels(DescribedWindows):
    """The compositor does not say whose a window is, so accessibility is asked by its title."""

    def __init__(self, wire: Wire, seat: Proxy) -> None:
        super().__init__()
        self._wire, self._seat, self._count = wire, seat, count(1)
        self._tops: dict[int, Toplevel] = {}
        wire.bind(TOPLEVELS, self)

    def on_toplevel(self, handle: Proxy) -> None:
        self._tops[next(self._count)] = Toplevel(handle)

    def traits(self, number: int) -> list[str]:
        top = self._tops.get(number)
        return sorted({*super().traits(number), *["dialog"] * bool(top and top.parent)})

    def focus(self, number: int) -> None:
        self._ask(number, "unset_minimized", when=MINIMIZED)
        self._ask(number, "activate", self._seat)

    def maximize(self, number: int) -> None:
        self._ask(number, "set_maximized")

    def close(self, number: int) -> None:
        self._ask(number, "close")

    def _ask(self, number: int, request: str, *more: Proxy, when: int | None = None) -> None:
        with self._lock:
            if (top := self._tops.get(number)) and when in (None, *top.states):
                top.handle.send(request, *more)
        self._wire.sync()

    def _list(self) -> list[Window]:
        self._wire.sync()
        for number in [number for number, top in self._tops.copy().items() if top.closed]:
            self._tops.pop(number).handle.send("destroy")
            self._known.pop(number, None)
        tops = {number: top for number, top in self._tops.copy().items() if top.done}
        self._match({n: top for n, top in tops.items() if not (n in self._known or top.given_up)})
        pids = {number: one.pid for number, one in self._known.items()}
        states = {n: (ACTIVATED in top.states, MINIMIZED in top.states) for n, top in tops.items()}
        return [
            Window(n, t.title, t.app, pids.get(n), NOWHERE, *states[n]) for n, t in tops.items()
        ]

    def _match(self, strangers: dict[int, Toplevel]) -> None:
        found, complete = _described([]) if strangers else ([], True)
        for number, top in strangers.items():
            taken = {one.node for one in self._known.values()}
            free = [one for one in found if one.node not in taken and top.title]
            alike = [one for one in free if one.title == top.title]
            alike = alike or [one for one in free if one.title.startswith(f"{top.title} - ")]
            if len({one.pid for one in alike}) > 1:
                active = ACTIVATED in top.states
                alike = [one for one in alike if bool(one.state & 1 << a11y.ACTIVE) == active]
            if len({one.pid for one in alike}) == 1:
                self._known[number] = alike[0]
            top.given_up = complete and not alike and time.monotonic() - top.titled_at > JOINING_S
