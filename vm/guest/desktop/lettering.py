"""All the text that windows show, and where on the screen a stretch of it is.

The host asks for the one, looks for its secrets, and asks for the other.

Text past the limits of a `Walk` is not found, and so not blanked.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import accumulate, groupby
from typing import Any, Callable, NamedTuple

from ..operations import Call, Pace, Refusal, operation
from . import accessibility as a11y
from .accessibility import Bus
from .elements import sheets
from .elements.item import NAME_IS_TEXT, Item
from .elements.kinds import State, overlap, place_of
from .elements.walk import Walk
from .portable import Terminal, Window, Windows
from .session import desktop

Box = Sequence[int]
MOST_LETTERS = 3000
"""With more than these to place, a whole control is given."""


class Text(NamedTuple):
    text: str
    place: Callable[[Bus | None, list[int]], list[Box]]
    """The boxes of the characters at these offsets."""


_read: dict[int, list[Text]] = {}


def _whole(text: str, box: Box) -> Text:
    return Text(text, lambda bus, offsets: [box])


def _letters(item: Item, whole: Box, bus: Bus | None, offsets: list[int]) -> list[Box]:
    text, given = item.text or "", item.given
    if bus is None or len(offsets) > MOST_LETTERS or not given or given[2] <= 0:
        return [whole]
    if (bus.one(item.node.get("Text.CharacterCount")) or 0) > len(text):
        # LibreOffice counts an emoji as two.
        units = [0, *accumulate(1 + (letter > "\uffff") for letter in text)]
        offsets = [units[at] for at in offsets]
    asked = [item.node.ask("Text.GetCharacterExtents", "iu", at, a11y.SCREEN) for at in offsets]
    found = [box for box in bus.all(asked) if box and box[2] > 0 and box[3] > 0]
    # They need the corrections that the control's own box has had.
    scale, (left, top) = whole[2] / given[2], whole[:2]
    boxes: list[Box] = [
        (
            left + int((x - given[0]) * scale),
            top + int((y - given[1]) * scale),
            *_scaled(w, h, scale),
        )
        for x, y, w, h in found
    ]
    if item.role == "table cell":
        # Its text runs on over empty neighbours, and is drawn a little wider than is said.
        return [whole, *((x, y, w + abs(x - left) // 12, h) for x, y, w, h in boxes)]
    return [part for box in boxes if (part := overlap(box, whole))] if boxes else [whole]


def _scaled(width: int, height: int, scale: float) -> tuple[int, int]:
    return math.ceil(width * scale), math.ceil(height * scale)


def _in_cell(cell: Item, whole: Box, bus: Bus | None, offsets: list[int]) -> list[Box]:
    own = bus and sheets.own_object(bus, cell)
    return _letters(own, whole, bus, offsets) if own else [whole]


def _of_controls(bus: Bus, window: Window) -> Iterator[Text]:
    top = bus.top_of(window)
    items = Walk(bus, window, "showing").read([top]).items if top else []
    runs = []
    for item in _in_reading_order(items[0].children if items else []):
        if not (box := item.box):
            continue
        if item.role == "combo box":
            yield _whole(f"{item.name} {item.text or ''}", box)
        elif item.text and item.text.strip("\ufffc \n") and item.role != "password text":
            text = Text(item.text, partial(_in_cell if item.key else _letters, item, box))
            if item.role == "static":
                runs.append(text)
            yield text
        # What holds other controls may be named after a title that it does not show.
        elif item.name and (not item.children or item.role in NAME_IS_TEXT):
            yield _whole(item.name, box)
    if runs:
        yield _joined(runs)
    if window.app == "libreoffice-calc":
        yield from _formula_bar(bus, items)


def _in_reading_order(tops: list[Item]) -> Iterator[Item]:
    waiting = tops[::-1]
    while waiting:
        yield (item := waiting.pop())
        waiting += reversed(item.children)


def _joined(runs: list[Text]) -> Text:
    """A web page's text is broken up by every link and change of style."""
    starts = [0, *accumulate(len(run.text) for run in runs)]

    def place(bus: Bus | None, offsets: list[int]) -> list[Box]:
        return [
            box
            for index, own in groupby(offsets, lambda at: bisect_right(starts, at) - 1)
            for box in runs[index].place(bus, [at - starts[index] for at in own])
        ]

    return Text("".join(run.text for run in runs), place)


def _formula_bar(bus: Bus, items: list[Item]) -> Iterator[Text]:
    """Calc's input line is an empty viewport. It repeats the cell that is named beside it."""
    sheet = next((item for item in items if item.role == "table"), None)
    edited = [item.text or "" for item in items if item.state & State.FOCUSED]
    lines = [item.box for item in items if item.role == "viewport" and item.box]
    for field in items:
        if sheet and field.role == "text" and field.box and (place := place_of(field.text or "")):
            text = "\n".join([sheets.cell_text(bus, sheet, place), *edited])
            yield from (
                _whole(text, box) for box in lines if abs(box[1] - field.box[1]) < field.box[3]
            )


def _of_terminal(terminal: Terminal) -> Text:
    left, top, width, height = terminal.first_cell
    text, boxes = "", list[Box]()
    for row, line in enumerate(terminal.rows):
        line += "\n" * (len(line) < terminal.columns)
        text, y = text + line, top + row * height
        # Other characters may take up two cells, or none.
        whole = None if line.isascii() else (left, y, terminal.columns * width, height)
        boxes += [whole or (left + at * width, y, width, height) for at in range(len(line))]
    return Text(text, lambda bus, offsets: [boxes[at] for at in offsets if text[at] != "\n"])


def _listed(windows: Windows) -> list[Window]:
    with suppress(Refusal):  # With no window manager there is still a screen to show.
        return windows.all()
    return []


def _bus(stack: ExitStack, pace: Pace) -> Bus | None:
    with suppress(Refusal):
        return stack.enter_context(a11y.connect(pace))
    return None


@operation(repeatable=True)
def texts(call: Call, only: int | None) -> list[dict[str, Any]]:
    """Of one window, or front first of each that can be seen. A window's title comes first."""
    pace, pages = call.pace, list[dict[str, Any]]()
    _read.clear()
    with desktop() as session, ExitStack() as stack:
        windows, bus = session.windows, _bus(stack, pace)
        for window in _listed(windows):
            x, y, width, height = window.box
            left, right, top, bottom = windows.borders(window.id)
            outline = (x - left, y - top, width + left + right, height + top + bottom)
            covered = any(overlap(outline, page["outline"]) == outline for page in pages)
            if only not in (None, window.id) or covered or not windows.is_showing(window):
                continue
            found = _read[window.id] = [_whole(window.title, (x, y - top, width, top))]
            if terminal := windows.terminal(window, pace):
                found.append(_of_terminal(terminal))
            elif bus:
                found += _of_controls(bus, window)
            if not width:  # nothing says where it is, so a text could be anywhere
                screen = (0, 0, *session.camera.area().pixels)
                found[:] = [_whole(one.text, screen) for one in found]
            pages.append({"id": window.id, "outline": outline, "texts": [t.text for t in found]})
    return pages


@operation(repeatable=True)
def places(call: Call, number: int, spans: list[list[list[int]]]) -> list[Box]:
    """`spans` has the starts and ends that are wanted in each of the window's texts."""
    if number not in _read:
        raise Refusal("The screen must be read again.")
    with ExitStack() as stack:
        bus = _bus(stack, call.pace)
        return [
            box
            for text, wanted in zip(_read[number], spans)
            if wanted
            for box in text.place(bus, [at for start, end in wanted for at in range(start, end)])
        ]
