"""Operations that read a page and change nothing.

Canvases and PDFs have no controls. One that shows only under the pointer is listed once the pointer
is there, and a list that draws only the rows in view must be scrolled.
"""

from __future__ import annotations

import secrets
import threading
import time
from contextlib import suppress
from typing import Any

from mycdp import dom

from ..operations import Call, Pace, Refusal, operation
from .pipe import Failed, Message
from .probing import probe
from .tabs import ANSWER_S, Dialog, Document, Interrupted, Row, Silent, Tab
from .windows import Window, browser_of, front_tab, require_tab

LOAD_S = 5.0
"""A page that has only just begun to load is given this long."""
LOOK_S = 5.0
FRAME_S = 2.0
PROBES = 8
TRIES = 5
ANYWHERE = [0, 0, 2**15, 2**15]
KEPT_VIEWS = 8
LEAVING = "Leave this page? Changes that you made may not be saved."
DOWNLOADS = {"inProgress": "started", "completed": "finished", "canceled": "failed"}
Box = list[float]

_views: dict[str, list[Row]] = {}
_one_at_a_time = threading.Lock()


def _row(key: str, role: str, name: str, value: str = "") -> Row:
    return [key, role, name, value, "", "", []]


def _dialog_rows(dialog: Dialog) -> list[Row]:
    message = LEAVING if dialog.kind == "beforeunload" else dialog.message
    rows = [_row(f"{dialog.id}.message", "message", message)]
    if dialog.kind == "prompt":
        rows.append(_row(f"{dialog.id}.text", "field", message or "Answer", dialog.text))
    answers = ["OK"] if dialog.kind == "alert" else ["OK", "Cancel"]
    return rows + [_row(f"{dialog.id}.{answer}", "button", answer) for answer in answers]


def _read(document: Document, pace: Pace, limit: float) -> Message:
    for probes_left in reversed(range(PROBES)):
        # A large page takes long to read for the first time.
        patience = limit if document.version >= 0 or document.tab.loading else ANSWER_S
        seen: Message = document.call(pace, "view", document.version, probes_left, limit=patience)
        if seen:
            break
        probe(document, pace)
    if seen["parts"] is not None:
        rows: list[Row] = []
        for part in seen["parts"]:
            if len(part) == 2:
                rows += document.rows[part[0] : part[1]]
            else:
                rows.append([f"{document.id}.{part[0]}", *part[1:]])
        document.rows, document.version = rows, seen["version"]
        document.framing = [index for index, row in enumerate(rows) if row[1] == "frame"]
    return seen


def _framed(document: Document, own: str, pace: Pace) -> Document | None:
    if own not in document.frames:
        node = document.ask(pace, dom.describe_node(object_id=document.handle(pace, own)))["node"]
        document.frames[own] = node.get("frameId", "")
    inner = document.tab.documents.get(document.frames[own])
    if inner:
        inner.holder = document, own
    return inner


def _gather(document: Document, pace: Pace, limit: float) -> tuple[list[Row], Message]:
    """With the rows of its frames in their places."""
    seen = _read(document, pace, limit)
    if not document.framing:
        return document.rows, seen
    rows: list[Row] = []
    done = 0
    for index in document.framing:
        rows += document.rows[done:index]
        key, _, name, *_ = document.rows[index]
        own, done = key.partition(".")[2], index + 1
        try:
            if not (inner := _framed(document, own, pace)):
                continue
            inner_rows, inner_seen = _gather(inner, pace, FRAME_S)
            if inner_seen["drawn"]:
                moved = document.call(pace, "boxesThrough", own, inner_seen["drawn"])
                seen["drawn"] += filter(None, moved)
        except (Failed, Silent):
            seen["complete"] = False
            continue
        within = name or inner_seen["title"]
        rows += [row if row[5] else [*row[:5], within, row[6]] for row in inner_rows]
        seen["complete"] &= inner_seen["complete"]
    return rows + document.rows[done:], seen


def _await_load(tab: Tab, pace: Pace) -> None:
    if began := tab.loading.get(tab.id):
        left = LOAD_S - (time.monotonic() - began) / pace.slowness
        tab.until(lambda: tab.id not in tab.loading or tab.dialog, pace, left)


def _on_screen(box: Box | None, window: Window, viewport: list[float]) -> list[int] | None:
    """The page fills the window's width and lies at its bottom, within an even border."""
    if box is None or not window["box"][2]:  # Wayland does not say where a window is
        return None
    left, top, width, height = window["box"]
    across, down, scale = viewport
    border = min(max(0.0, (width - across * scale) / 2), 16 * scale)
    x, y = left + border, top + height - border - down * scale
    return [
        round(n) for n in (x + box[0] * scale, y + box[1] * scale, *(n * scale for n in box[2:]))
    ]


def _look(tab: Tab, window: Window, pace: Pace) -> tuple[list[Row], dict[str, Any]]:
    about = {"title": tab.title, "address": tab.address, "drawn": [], "complete": True}
    trouble = "The page keeps loading anew."
    for _ in range(TRIES):
        _await_load(tab, pace)
        if dialog := tab.dialog:
            return _dialog_rows(dialog), {**about, "key": dialog.id, "asks": True}
        try:
            document = tab.top(pace, LOOK_S)
            rows, seen = _gather(document, pace, LOOK_S)
        except (Failed, Interrupted):
            pace.pause(0.02)
            continue
        except Silent as error:
            trouble = str(error)
            break
        tab.title, document.viewport = seen["title"], seen["viewport"]
        if not seen["address"].startswith("chrome-error:"):
            tab.address = seen["address"]
        notes = [
            _row(f"{key}.{state}", "message", f"Download {DOWNLOADS[state]}: {name}")
            for key, (name, state) in list(tab.downloads.items())
        ]
        return [*rows, *notes] if notes else rows, {
            "key": document.id,
            "asks": seen["asks"],
            "title": tab.title,
            "address": tab.address,
            "drawn": [_on_screen(b, window, seen["viewport"]) or ANYWHERE for b in seen["drawn"]],
            "complete": seen["complete"] and tab.id not in tab.loading,
        }
    rows = [_row(f"{tab.id}.silent", "message", trouble)]
    return rows, {**about, "key": tab.id, "complete": False}


def _as_parts(rows: list[Row], old: list[Row]) -> list[Any]:
    """Rows that the host has are sent as [start, end] of its own list."""
    places = {row[0]: index for index, row in enumerate(old)}
    parts: list[Any] = []
    for row in rows:
        place = places.get(row[0])
        if place is None or (old[place] is not row and old[place] != row):
            parts.append(row)
        elif parts and len(parts[-1]) == 2 and parts[-1][1] == place:
            parts[-1][1] += 1
        else:
            parts.append([place, place + 1])
    return parts


def view_of(tab: Tab, window: Window, known: str, pace: Pace) -> dict[str, Any]:
    with _one_at_a_time:
        rows, about = _look(tab, window, pace)
        old = _views.get(known)
        if old is rows or old == rows:
            return {**about, "version": known, "parts": None}
        version = secrets.token_hex(4)
        _views[version] = rows
        for stale in list(_views)[:-KEPT_VIEWS]:
            del _views[stale]
        return {**about, "version": version, "parts": _as_parts(rows, old or [])}


@operation(repeatable=True)
def reachable(call: Call, window: Window) -> bool:
    browser = browser_of(window, call.pace)
    return bool(browser and front_tab(browser, window, call.pace))


@operation(repeatable=True)
def view(call: Call, window: Window, known: str) -> dict[str, Any]:
    return view_of(require_tab(window, call.pace)[1], window, known, call.pace)


def _text(document: Document, pace: Pace) -> str:
    lines = []
    for line in document.call(pace, "text"):
        if isinstance(line, str):
            lines.append(line)
            continue
        try:
            inner = _framed(document, line[0], pace)
            lines.append(_text(inner, pace) if inner else "[A frame has not loaded.]")
        except (Failed, Silent):
            lines.append("[A frame could not be read.]")
    return "\n".join(filter(None, lines))


@operation(repeatable=True)
def text(call: Call, window: Window) -> str:
    tab = require_tab(window, call.pace)[1]
    for _ in range(TRIES):
        with _one_at_a_time, suppress(Failed, Interrupted):
            rows, about = _look(tab, window, call.pace)
            if tab.dialog or about["key"] == tab.id:
                return f"{rows[0][2]}\n[The page itself cannot be read just now.]"
            loading = "\n[The page is still loading.]" * (tab.id in tab.loading)
            return _text(tab.top(call.pace), call.pace) + loading
    raise Refusal("The page keeps loading anew.")


@operation(repeatable=True)
def boxes(call: Call, window: Window, controls: list[str]) -> list[list[int] | None]:
    tab = require_tab(window, call.pace)[1]
    found: dict[str, list[int] | None] = {}
    for document in [] if tab.dialog else list(tab.documents.values()):
        keys = [key for key in controls if key.startswith(f"{document.id}.")]
        if not keys:
            continue
        with suppress(Failed, Interrupted):
            placed = document.call(call.pace, "boxes", [key.partition(".")[2] for key in keys])
            while document.holder:
                document, frame = document.holder
                placed = document.call(call.pace, "boxesThrough", frame, placed)
            found.update(zip(keys, (_on_screen(box, window, document.viewport) for box in placed)))
    return [found.get(key) for key in controls]


@operation(repeatable=True)
def at(call: Call, window: Window, point: list[int]) -> str:
    """The id of the usable control at a point of the screen, as of the last view."""
    with suppress(Failed, Interrupted):
        document: Document | None = require_tab(window, call.pace)[1].top(call.pace)
        assert document
        if not (corner := _on_screen([0, 0, 0, 0], window, document.viewport)):
            return ""
        left, top = corner[:2]
        inner = [(point[0] - left) / document.viewport[2], (point[1] - top) / document.viewport[2]]
        while document and (found := document.call(call.pace, "at", inner)):
            if not (inner := found.get("inner")):
                return f"{document.id}.{found['id']}"
            document = _framed(document, found["id"], call.pace)
    return ""


@operation(repeatable=True)
def entries(call: Call, window: Window, control: str) -> list[str]:
    """All of a list's, where its row has only the first."""
    with suppress(Failed, Interrupted):
        document, own = require_tab(window, call.pace)[1].find(control)
        return list(document.call(call.pace, "entriesOf", own) or [])
    return []


@operation(repeatable=True)
def focus(call: Call, window: Window, near: str) -> str:
    """The id of the control that has the keyboard, in the document of the control `near`."""
    with suppress(Failed, Interrupted):
        document, _ = require_tab(window, call.pace)[1].find(near)
        return f"{document.id}.{document.call(call.pace, 'focusedId')}"
    return ""
