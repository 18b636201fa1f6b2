"""The cells of a sheet in Calc. It has billions, and asking for its children would hang it."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from itertools import product

from ..accessibility import SCREEN, Bus, Node
from ..frames import Frame
from .item import Item, as_box, exists, identity
from .kinds import Box, State, address, place_of

PROBE_PIXELS = 7
LETTER_PIXELS = 8
MOST_COLUMNS = 256
EMPTY_ROWS, EMPTY_COLUMNS = 40, 8
"""After this many, the content is taken to have ended."""
CELL = State.USABLE | State.SHOWING | State.VISIBLE


_texts: dict[tuple[Node, int, int], tuple[int, str]] = {}
"""What was last read of each cell in view, with a checksum of its row's pixels at the time."""
_probed: dict[tuple[Node, int], list[tuple[int, int]]] = {}
"""Where a sheet's rows and columns were last found."""


def in_view(bus: Bus, sheet: Item, screen: Frame | None) -> list[Item]:
    """`screen` is a picture in which nothing covers it, and saves reading what looks as it did."""
    global _texts
    rows, columns = _lines(bus, sheet, 0), _lines(bus, sheet, 1)
    if not (sheet.box and sheet.given and sheet.given[2]):
        return []
    scale = sheet.box[2] / sheet.given[2]

    def placed(line: tuple[int, int], axis: int) -> tuple[int, int]:
        assert sheet.box and sheet.given
        return sheet.box[axis] + round((line[0] - sheet.given[axis]) * scale), round(
            line[1] * scale
        )

    boxes, sums, texts = {}, {}, {}
    for row, line in rows.items():
        top, height = placed(line, 1)
        if screen:
            band = memoryview(screen.data)[top * screen.stride : (top + height) * screen.stride]
            sums[row] = zlib.crc32(band, zlib.crc32(repr(columns).encode())) if band else -1
        for column, (left, width) in ((at, placed(one, 0)) for at, one in columns.items()):
            boxes[row, column] = left, top, width, height
            pixels, text = _texts.get((sheet.node, row, column), (-1, ""))
            # The end of a long text may be out of sight, and could have changed unseen.
            if pixels == sums.get(row) != -1 and len(text) * LETTER_PIXELS * scale < width:
                texts[row, column] = text
    texts.update(_read(bus, sheet, [place for place in boxes if place not in texts]))
    _texts = {(sheet.node, *at): (sums.get(at[0], -1), text) for at, text in texts.items()}
    sheet.columns = len(columns)
    return [_cell(sheet, place, texts.get(place, ""), box) for place, box in boxes.items()]


def from_the_top(bus: Bus, sheet: Item, most: int, enough: int | None) -> list[Item]:
    """Accessibility does not say where the content ends, so this reads until it seems to."""
    texts: dict[tuple[int, int], str] = {}
    height = width = 0
    shown = [max(_lines(bus, sheet, axis), default=0) + 1 for axis in (0, 1)]
    while True:
        filled = [place for place, text in texts.items() if text] or [(-1, -1)]
        needed = max(row for row, _ in filled) + 1 + EMPTY_ROWS
        across = max(column for _, column in filled) + 1 + EMPTY_COLUMNS
        needed, across = max(needed, shown[0]), min(max(across, shown[1]), MOST_COLUMNS)
        sheet.partial = needed * across > most
        needed = max(height, min(needed, most // across))
        if (needed, across) == (height, width) or height * across > most:
            break
        if enough is not None and sum(len(text) + 1 for text in texts.values() if text) > enough:
            sheet.partial = True
            break
        beside = [*product(range(height), range(width, across))]
        below = [*product(range(height, needed), range(across))]
        texts.update(_read(bus, sheet, beside + below))
        height, width = needed, across
    sheet.columns = width
    places = product(range(height), range(width))
    return [_cell(sheet, place, texts.get(place, ""), None) for place in places]


def cell_text(bus: Bus, sheet: Item, place: tuple[int, int]) -> str:
    return _read(bus, sheet, [place]).get(place, "")


def own_object(bus: Bus, cell: Item) -> Item | None:
    """Cells are made when asked for and do not last, so those that are listed have none."""
    place = place_of(cell.name) or (0, 0)
    if not exists(found := bus.one(cell.node.ask("Table.GetAccessibleAt", "ii", *place))):
        return None
    box = as_box(bus.one(Node(*found).ask("Component.GetExtents", "u", SCREEN)))
    return Item(Node(*found), role=cell.role, text=cell.text, given=box)


def _read(bus: Bus, sheet: Item, places: Sequence[tuple[int, int]]) -> dict[tuple[int, int], str]:
    found = bus.all([sheet.node.ask("Table.GetAccessibleAt", "ii", *place) for place in places])
    nodes = {place: Node(*node) for place, node in zip(places, found) if exists(node)}
    texts = bus.all([node.text() for node in nodes.values()])
    return {place: text for place, text in zip(nodes, texts) if text is not None}


def _cell(sheet: Item, place: tuple[int, int], text: str, box: Box | None) -> Item:
    name = address(*place)
    key = f"{identity(sheet.node)}/{name}"
    return Item(sheet.node, sheet, "table cell", state=CELL, name=name, text=text, box=box, key=key)


def _lines(bus: Bus, sheet: Item, axis: int) -> dict[int, tuple[int, int]]:
    """Where each row (0) or column (1) in view starts, and its size. Some may be hidden."""
    if not sheet.given:
        return {}
    along, lines, used = 1 - axis, {}, []
    point = [sheet.given[0] + 2, sheet.given[1] + 2]
    found = _cells_at(bus, sheet, _probed.get((sheet.node, axis), []))
    while point[along] < sheet.given[along] + sheet.given[along + 2]:
        used.append(at := (point[0], point[1]))
        if not (cell := found.get(at) or _cells_at(bus, sheet, [at]).get(at)):
            break
        place, box = cell
        lines[place[axis]] = box[along], box[along + 2]
        point[along] = max(box[along] + box[along + 2] + 2, point[along] + PROBE_PIXELS)
    _probed[sheet.node, axis] = used
    return lines


def _cells_at(
    bus: Bus, sheet: Item, points: Sequence[tuple[int, int]]
) -> dict[tuple[int, int], tuple[tuple[int, int], Box]]:
    asked = [sheet.node.ask("Component.GetAccessibleAtPoint", "iiu", *at, SCREEN) for at in points]
    cells = {at: Node(*cell) for at, cell in zip(points, bus.all(asked)) if exists(cell)}
    names, extents = bus.groups(
        [cell.get("Accessible.Name") for cell in cells.values()],
        [cell.ask("Component.GetExtents", "u", SCREEN) for cell in cells.values()],
    )
    found = zip(cells, (place_of(name or "") for name in names), map(as_box, extents))
    return {at: (place, box) for at, place, box in found if place and box}
