"""All the text that windows show, and where on the screen a stretch of it is.

The host asks for the one, looks for its secrets, and asks for the other.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import accumulate, groupby
from typing import Any, Callable, NamedTuple

from ..operations import Call, Pace, Refusal, operation
from . import accessibility as a11y
from .accessibility import Bus, Node
from .controls import Control, Item, survey
from .portable import Terminal, Window, Windows
from .session import desktop

Box = Sequence[int]
MOST_LETTERS = 3000
"""With more than these to place, a whole control is given."""
MOST_TEXT = 4 * 2**20
CELL = re.compile(r"([A-Z]{1,3})([1-9]\d{0,6})\b")


class Text(NamedTuple):
    text: str
    place: Callable[[Bus | None, list[int]], list[Box]]
    """The boxes of the characters at these offsets."""


_read: dict[int, list[Text]] = {}


def _whole(text: str, box: Box) -> Text:
    return Text(text, lambda bus, offsets: [box])


def _overlap(one: Box, other: Box) -> Box | None:
    left, top = max(one[0], other[0]), max(one[1], other[1])
    right, bottom = (min(one[at] + one[at + 2], other[at] + other[at + 2]) for at in (0, 1))
    return (left, top, right - left, bottom - top) if left < right and top < bottom else None


def _letters(item: Item, control: Control, bus: Bus | None, offsets: list[int]) -> list[Box]:
    if bus is None or len(offsets) > MOST_LETTERS or item.box[2] <= 0:
        return [control.box]
    if (bus.one(item.node.get("Text.CharacterCount")) or 0) > len(item.text):
        # LibreOffice counts an emoji as two.
        units = [0, *accumulate(1 + (letter > "\uffff") for letter in item.text)]
        offsets = [units[at] for at in offsets]
    asked = [item.node.ask("Text.GetCharacterExtents", "iu", at, a11y.SCREEN) for at in offsets]
    found = [box for box in bus.all(asked) if box and box[2] > 0 and box[3] > 0]
    # They need the corrections that the control's own box has had.
    scale, (left, top) = control.box[2] // item.box[2], control.box[:2]
    boxes: list[Box] = [
        (left + (x - item.box[0]) * scale, top + (y - item.box[1]) * scale, w * scale, h * scale)
        for x, y, w, h in found
    ]
    if control.role == "table cell":
        # Its text runs on over empty neighbours, and is drawn a little wider than is said.
        return [control.box, *((x, y, w + abs(x - left) // 12, h) for x, y, w, h in boxes)]
    return (
        [part for box in boxes if (part := _overlap(box, control.box))] if boxes else [control.box]
    )


def _of_controls(bus: Bus, window: Window) -> Iterator[Text]:
    top = bus.top_of(window)
    found = survey(bus, window, top)[0][1:] if top else []
    runs = []
    for item, control in found:
        if item.text.strip("\ufffc \n"):
            text = Text(item.text[:MOST_TEXT], partial(_letters, item, control))
            if control.role == "static":
                runs.append(text)
            yield text
        elif control.role == "combo box":
            yield _whole(f"{item.name} {_chosen(bus, item)}", control.box)
        # What holds other controls may be named after a title that it does not show.
        elif item.name and (not item.children or control.role == "page tab"):
            yield _whole(item.name, control.box)
    if runs:
        yield _joined(runs)
    if window.app == "libreoffice-calc":
        yield from _formula_bar(bus, found)


def _chosen(bus: Bus, combo: Item) -> str:
    """A closed list shows an entry that counts as not showing."""
    lists = [combo.node, *bus.children([combo.node])[0][:1]]
    chosen = bus.all([node.ask("Selection.GetSelectedChild", "i", 0) for node in lists])
    names = bus.all([Node(*node).get("Accessible.Name") for node in chosen if node and node[0]])
    return " ".join(filter(None, names))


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


def _formula_bar(bus: Bus, found: list[tuple[Item, Control]]) -> Iterator[Text]:
    """Calc's input line is an empty viewport. It repeats the cell that is named beside it."""
    sheets = [item.node for item, control in found if control.role == "table"]
    edited = [item.text for item, control in found if "focused" in control.states]
    for _, name_box in found:
        if sheets and name_box.role == "text" and (address := CELL.match(name_box.text)):
            column = sum(26**at * (ord(c) - 64) for at, c in enumerate(reversed(address[1])))
            at = sheets[0].ask("Table.GetAccessibleAt", "ii", int(address[2]) - 1, column - 1)
            cell = bus.one(at)
            text = cell and bus.one(Node(*cell).text())
            for _, line in found:
                if line.role == "viewport" and abs(line.box[1] - name_box.box[1]) < name_box.box[3]:
                    yield _whole("\n".join([text or "", *edited]), line.box)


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
            covered = any(_overlap(outline, page["outline"]) == outline for page in pages)
            if only not in (None, window.id) or covered or not windows.is_showing(window):
                continue
            found = _read[window.id] = [_whole(window.title, (x, y - top, width, top))]
            if terminal := windows.terminal(window, pace):
                found.append(_of_terminal(terminal))
            elif bus:
                found += _of_controls(bus, window)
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
