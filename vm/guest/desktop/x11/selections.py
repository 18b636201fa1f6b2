"""Owns X selections: lends them out for a paste, and then holds what they held before.

What was put back is lost when this program exits, unless a clipboard manager has taken it.
"""

from __future__ import annotations

import select
import threading
import time
from contextlib import suppress
from typing import Any, Callable, NamedTuple

from Xlib import X, Xatom
from Xlib.error import ConnectionClosedError
from Xlib.protocol.event import SelectionNotify

from ...operations import Pace
from ..typists_tools import NOT_FOR_HISTORY, SAVING_S, TEXT_TARGETS, saving_order
from .connection import Connection, as_bytes

NOT_CONTENT = ("TARGETS", "TIMESTAMP", "MULTIPLE", "SAVE_TARGETS", "DELETE")
CHUNK = 60_000
ANSWER_S = 2.0


class Value(NamedTuple):
    type: int
    format: int
    data: Any


Content = dict[int, Value]


class Selections:
    def __init__(self) -> None:
        self._x = Connection()
        self._window = self._x.root.create_window(
            0, 0, 1, 1, 0, X.CopyFromParent, event_mask=X.PropertyChangeMask
        )
        self._lock = threading.RLock()
        self._held: dict[int, tuple[Content, int]] = {}
        self._events: list[Any] | None = None
        self.reads = 0
        """How often an app has fetched content."""
        threading.Thread(target=self._serve_forever, daemon=True).start()

    def owned_by(self, name: str, window: int) -> bool | None:
        with self._lock:
            owner = self._owner(name)
            self._drain()
            return bool(owner) and self._x.same_client(owner, window)

    def text(self, text: str) -> Content:
        with self._lock:
            utf8 = Value(self._x.atom("UTF8_STRING"), 8, text.encode())
            content = {self._x.atom(target): utf8 for target in TEXT_TARGETS}
            content[self._x.atom(NOT_FOR_HISTORY)] = Value(Xatom.STRING, 8, b"secret")
            with suppress(UnicodeEncodeError):
                content[Xatom.STRING] = Value(Xatom.STRING, 8, text.encode("latin-1"))
            self._drain()
        return content

    def save(self, name: str, pace: Pace) -> Content:
        """Every form in which the selection's owner offers it, text first."""
        with self._lock:
            try:
                owner, selection = self._owner(name), self._x.atom(name)
                if owner == self._window.id:
                    return self._held[selection][0]
                return self._fetch_all(selection, pace) if owner else {}
            finally:
                self._events = None
                self._drain()

    def hold(self, name: str, content: Content, pace: Pace) -> None:
        """With no content, leave the selection empty."""
        with self._lock:
            selection, self._events = self._x.atom(name), []
            # Owning needs the server's time, which only an event tells.
            self._window.change_property(Xatom.WM_NAME, Xatom.STRING, 8, b"longdesk")
            changed = self._await(lambda event: event.type == X.PropertyNotify, pace)
            now, self._events = changed.time if changed else X.CurrentTime, None
            self._held[selection] = content, now
            owner = self._window if content else self._x.window(X.NONE)
            owner.set_selection_owner(selection, now)
            self._x.display.sync()
            self._drain()

    def serve(self) -> None:
        with self._lock:
            self._drain()

    def _owner(self, name: str) -> int:
        return int(getattr(self._x.display.get_selection_owner(self._x.atom(name)), "id", 0))

    def _fetch_all(self, selection: int, pace: Pace) -> Content:
        listed = self._fetch(selection, self._x.atom("TARGETS"), pace)
        if not listed or listed.format != 32:
            return {}
        names = {atom: str(self._x.display.get_atom_name(atom)) for atom in listed.data if atom}
        deadline = time.monotonic() + SAVING_S * pace.slowness
        content = {}
        for target in sorted(names, key=lambda atom: saving_order(names[atom])):
            if names[target] not in NOT_CONTENT and time.monotonic() < deadline:
                value = self._fetch(selection, target, pace)
                if value:
                    content[target] = value
        return content

    def _fetch(self, selection: int, target: int, pace: Pace) -> Value | None:
        self._events = []
        self._window.convert_selection(selection, target, target, X.CurrentTime)
        answer = self._await(lambda e: e.type == X.SelectionNotify and e.target == target, pace)
        value = self._take(target) if answer and answer.property else None
        if not value or value.type != self._x.atom("INCR"):
            return value
        parts: list[Value] = []
        while self._await(lambda event: _is_new_value(event, target), pace):
            part = self._take(target)
            if part and not part.data:
                whole = b"".join(piece.data for piece in parts if piece.format == 8)
                return Value(part.type, 8, whole)
            parts += [part] if part else []
        return None

    def _take(self, atom: int) -> Value | None:
        found = self._window.get_property(atom, X.AnyPropertyType, 0, 1 << 24, True)
        if not found:
            return None
        data = as_bytes(found.value) if found.format == 8 else list(found.value)
        return Value(found.property_type, found.format, data)

    def _await(self, wanted: Callable[[Any], bool], pace: Pace) -> Any:
        deadline = time.monotonic() + ANSWER_S * pace.slowness
        self._x.display.flush()
        while time.monotonic() < deadline:
            self._drain()
            while self._events:
                event = self._events.pop(0)
                if wanted(event):
                    return event
            select.select([self._x.display], [], [], 0.02)
            pace.check()
        return None

    def _drain(self) -> None:
        while self._x.display.pending_events():
            event = self._x.display.next_event()
            if event.type == X.SelectionRequest:
                self._answer(event)
            elif self._events is not None:
                self._events.append(event)

    def _answer(self, request: Any) -> None:
        content, since = self._held.get(request.selection, ({}, 0))
        targets, timestamp = self._x.atom("TARGETS"), self._x.atom("TIMESTAMP")
        value = {
            targets: Value(Xatom.ATOM, 32, [targets, timestamp, *content]),
            timestamp: Value(Xatom.INTEGER, 32, [since]),
            **content,
        }.get(request.target)
        place = (request.property or request.target) if value else X.NONE
        if value:
            for start in range(0, len(value.data) or 1, CHUNK):
                mode = X.PropModeAppend if start else X.PropModeReplace
                part = value.data[start : start + CHUNK]
                request.requestor.change_property(place, value.type, value.format, part, mode)
        same = {key: getattr(request, key) for key in ("time", "requestor", "selection", "target")}
        request.requestor.send_event(SelectionNotify(property=place, **same))
        self._x.display.sync()
        self.reads += request.target in content

    def _serve_forever(self) -> None:
        with suppress(ConnectionClosedError, OSError, ValueError):
            while True:
                select.select([self._x.display], [], [], 1)
                self.serve()


def _is_new_value(event: Any, atom: int) -> bool:
    changed = event.type == X.PropertyNotify and event.atom == atom
    return bool(changed and event.state == X.PropertyNewValue)
