"""The controls and text that a window shows, from its accessibility tree."""

from __future__ import annotations

import time
from dataclasses import asdict, dataclass, field
from typing import Any

from ..operations import Call, Refusal, operation
from . import accessibility as a11y
from .accessibility import Bus, Node, has
from .portable import Window
from .session import desktop
from .windows import find

MOST_NODES = 4000
MOST_CHILDREN = 500
MOST_CELLS = 600
MOST_TEXT = 4000
READING_S = 10.0
NOWHERE = -(2**31)
STATES = {
    a11y.FOCUSED: "focused",
    a11y.CHECKED: "checked",
    a11y.PRESSED: "pressed",
    a11y.SELECTED: "selected",
    a11y.EXPANDED: "expanded",
}


@dataclass
class Control:
    role: str
    name: str
    box: list[int]
    states: list[str]
    text: str = ""


@dataclass
class Item:
    node: Node
    order: tuple[int, ...]
    """Its path from the top, by which the levels are put back into reading order."""
    state: list[int] = field(default_factory=list)
    interfaces: list[str] = field(default_factory=list)
    children: int = 0
    box: list[int] = field(default_factory=list)
    """As the app gives it, before any correction."""
    name: str = ""
    text: str = ""

    def offers(self, interface: str) -> bool:
        return a11y.ATSPI + interface in self.interfaces


def _showing(bus: Bus, items: list[Item]) -> list[Item]:
    states = bus.all([item.node.ask("Accessible.GetState") for item in items])
    for item, state in zip(items, states):
        item.state = state
    return [item for item in items if has(item.state, a11y.SHOWING)]


def _describe(bus: Bus, items: list[Item]) -> list[Control]:
    questions = [
        question
        for node in (item.node for item in items)
        for question in (
            node.ask("Accessible.GetRoleName"),
            node.get("Accessible.Name"),
            node.ask("Component.GetExtents", "u", a11y.SCREEN),
            node.ask("Accessible.GetInterfaces"),
            node.get("Accessible.ChildCount"),
        )
    ]
    answers, controls = bus.all(questions), []
    for index, item in enumerate(items):
        role, name, box, interfaces, children = answers[index * 5 : index * 5 + 5]
        item.interfaces, item.children = interfaces or [], children or 0
        item.box = list(box or (NOWHERE, NOWHERE, 0, 0))
        states = [word for bit, word in STATES.items() if has(item.state, bit)]
        states += [] if has(item.state, a11y.ENABLED) else ["disabled"]
        item.name = (name or "").strip()
        controls.append(Control(role or "", item.name[:MOST_TEXT], list(item.box), states))
    readable = [
        (item, control)
        for item, control in zip(items, controls)
        if item.offers("Text") and control.role != "password text"
    ]
    texts = bus.all([item.node.text() for item, _ in readable])
    for (item, control), text in zip(readable, texts):
        item.text = text or ""
        control.text = item.text.replace("\ufffc", "").strip()[:MOST_TEXT]
    return controls


def _visible_cells(bus: Bus, table: Item) -> list[Node]:
    """A sheet has billions of cells, and asking for its children would hang the app."""
    left, top, width, height = table.box
    corners = (left + 2, top + 2), (left + width - 3, top + height - 3)
    at = [table.node.ask("Component.GetAccessibleAtPoint", "iiu", *c, a11y.SCREEN) for c in corners]
    cells = [Node(*cell) for cell in bus.all(at) if cell]
    places = [place for place in bus.all([c.get("TableCell.Position") for c in cells]) if place]
    row, column = places[0] if places else (0, 0)
    if len(places) == 2:
        last_row, last_column = places[1]
    else:
        counts = bus.all([table.node.get("Table.NRows"), table.node.get("Table.NColumns")])
        last_row, last_column = (counts[0] or 0) - 1, (counts[1] or 0) - 1
    columns = range(column, min(last_column + 1, column + 30))
    rows = range(row, min(last_row + 1, row + MOST_CELLS // max(1, len(columns))))
    asked = [table.node.ask("Table.GetAccessibleAt", "ii", r, c) for r in rows for c in columns]
    return [Node(*cell) for cell in bus.all(asked) if cell]


def _below(bus: Bus, items: list[Item]) -> list[Item]:
    small = [item for item in items if 0 < item.children <= MOST_CHILDREN]
    found = list(zip(small, bus.children([item.node for item in small])))
    for item in items:
        if item.children > MOST_CHILDREN or item.children < 0:
            if item.offers("Table"):
                found.append((item, _visible_cells(bus, item)))
            else:
                first = range(MOST_CHILDREN)
                asked = [item.node.ask("Accessible.GetChildAtIndex", "i", at) for at in first]
                found.append((item, [Node(*child) for child in bus.all(asked) if child]))
    return [Item(node, (*item.order, at)) for item, nodes in found for at, node in enumerate(nodes)]


def _allow_for_menu_bar(found: dict[tuple[int, ...], Control]) -> None:
    """LibreOffice places its own widgets as if it had no menu bar, and its GTK ones rightly.

    Where one kind holds the other, the child fills its parent, and so shows the error.
    """
    errors: dict[tuple[int, ...], int] = {(): 0}
    for order in sorted(found)[1:]:
        box, parent = found[order].box, found[order[:-1]].box
        fills = box[0] == parent[0] and all(abs(box[at] - parent[at]) <= 2 for at in (2, 3))
        errors[order] = parent[1] - box[1] if fills and order[1:] else errors[order[:-1]]
        box[1] += errors[order]


def _to_pixels(controls: list[Control], window: Window) -> None:
    """Toolkits count in their own units on scaled screens, and some from the window's corner."""
    left, top, width, height = controls[0].box
    scale = max(1, round(window.box[2] / width)) if width > 0 else 1
    relative = (left, top) == (0, 0) and (width * scale, height * scale) == window.box[2:]
    shift = (*window.box[:2], 0, 0) if relative else (0, 0, 0, 0)
    for control in controls:
        control.box = [value * scale + by for value, by in zip(control.box, shift)]


def survey(bus: Bus, window: Window, top: Node) -> tuple[list[tuple[Item, Control]], bool]:
    """What is showing, in reading order and with the window first, and whether that is all."""
    deadline = time.monotonic() + READING_S * bus.pace.slowness
    items: list[Item] = []
    found: dict[tuple[int, ...], Control] = {}
    level = [Item(top, ())]
    while level and len(found) < MOST_NODES and time.monotonic() < deadline:
        items += level
        found.update(zip((item.order for item in level), _describe(bus, level)))
        level = _showing(bus, _below(bus, level)[:MOST_NODES])
    if window.app.startswith("libreoffice-"):
        _allow_for_menu_bar(found)
    items.sort(key=lambda item: item.order)
    controls = [found[item.order] for item in items]
    _to_pixels(controls, window)
    return list(zip(items, controls)), not level


@operation(repeatable=True)
def read(call: Call, number: int) -> dict[str, Any]:
    with desktop() as session:
        window = find(session, number)
    with a11y.connect(call.pace) as bus:
        top = bus.top_of(window)
        if top is None:
            raise Refusal("This window does not describe its controls. Use the screenshot.")
        found, complete = survey(bus, window, top)
    return {"controls": [asdict(control) for _, control in found[1:]], "complete": complete}
