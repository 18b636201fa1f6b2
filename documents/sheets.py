"""How a sheet is shown, whichever format it came from."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from openpyxl.utils.cell import get_column_letter as letter
from openpyxl.utils.cell import range_boundaries

from longdesk.core.errors import ToolError
from longdesk.core.text import counted
from longdesk.documents.document import Document, Line, Part, formatting, listed, quoted
from longdesk.documents.looks import About, Look, in_words
from longdesk.documents.request import ReadRequest

__all__ = ["letter"]
LAST_ROW, LAST_COLUMN = 1_048_576, 16_384
Stretch = tuple[int, int, Look]
"""The first and last of some columns or rows, and what they share."""


class Area(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    def __str__(self) -> str:
        first, last = f"{letter(self.left)}{self.top}", f"{letter(self.right)}{self.bottom}"
        return first if first == last else f"{first}:{last}"

    def within(self, other: "Area") -> "Area | None":
        area = Area(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))
        return area if area.left <= area.right and area.top <= area.bottom else None


class Row(NamedTuple):
    number: int
    values: Sequence[str]
    """From column A on, as they are shown: text is quoted, and an empty cell is ""."""
    formulas: Mapping[int, str] = {}
    """By index in `values`."""
    displays: Mapping[int, str] = {}
    """What the program showed for a value, if the file says and it differs."""


class Band(NamedTuple):
    top: int
    bottom: int
    stretches: Sequence[Stretch]
    """Bands that look the same share the very object."""


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: int
    columns: int
    cells: Callable[[int], Iterable[Row]]
    """The rows that hold something, from a number on."""
    hidden: bool = False
    usual: Look = field(default_factory=dict)
    formats: Sequence[Band] = ()
    column_formats: Sequence[Stretch] = ()
    widths: Sequence[Stretch] = ()
    heights: Sequence[Stretch] = ()
    settings: Look = field(default_factory=dict)
    """Compared, but not shown."""
    layout: Callable[[], Iterable[Line]] = tuple
    computed: Callable[[], Mapping[tuple[int, int], str]] = dict
    """What the formulas give whose saved result is missing or wrong, by row and column from 0."""


def workbook(
    kind: str,
    names: Sequence[str],
    sheets: Sequence[Sheet],
    book_wide: Callable[[], Iterable[Line]],
    request: ReadRequest,
) -> Document:
    summary = f"{kind}, {counted(len(names), 'sheet')}"
    summary += f": {', '.join(map(quoted, names))}" * (len(names) > 1)
    parts = [
        *_parts(sheets, _asked_area(request.cells)),
        formatting("(workbook)", "Workbook", book_wide),
    ]
    return Document(summary, parts, sheets=sheets)


def _parts(sheets: Iterable[Sheet], area: Area) -> Iterator[Part]:
    for sheet in sheets:
        name = quoted(sheet.name)
        extent = str(Area(1, 1, sheet.columns, sheet.rows)) if sheet.rows else "no cells"
        heading = listed(f"Sheet {name}", extent, "hidden" * sheet.hidden)
        lines, last = partial(_rows, sheet, area), min(sheet.rows, area.bottom)
        yield Part(sheet.name, heading, lines, last, show_tail=True, unit="row")
        yield formatting(sheet.name, f"Formatting of {name}", partial(_formatting, sheet, area))


def number(value: float) -> str:
    """Programs keep 15 digits of a fraction, and all of a whole number that a float can hold."""
    return f"{value:.16g}" if 1e15 <= abs(value) < 2**53 else f"{value:.15g}"


def same_number(one: str, other: str, within: float = 1e-11) -> bool:
    """Programs differ in the last digits of what they calculate."""
    try:
        return math.isclose(
            float(one), float(other), rel_tol=within, abs_tol=within * (within > 1e-12)
        )
    except ValueError:
        return False


def cell_text(sheet: Sheet, row: Row, column: int, *, with_formula: bool = True) -> str:
    value = row.values[column] if column < len(row.values) else ""
    if column not in row.formulas:
        return value
    computed = sheet.computed().get((row.number - 1, column))
    if not value:
        value = f"(not calculated; computes to {computed})" if computed else "(not calculated)"
    elif computed:
        value = f"(stale: saved as {value}, computes to {computed})"
    return f"{value} {{{row.formulas[column]}}}" if with_formula else value


def _asked_area(cells: str | None) -> Area:
    try:
        left, top, right, bottom = range_boundaries((cells or "A:XFD").replace(" ", "").upper())
    except ValueError as error:
        raise ToolError('`cells` must be like "B2:D20"; the sheet goes in `part`') from error
    columns = sorted((left or 1, right or LAST_COLUMN))
    rows = sorted((top or 1, bottom or LAST_ROW))
    return Area(columns[0], rows[0], columns[1], rows[1])


@cache
def _labels() -> list[str]:
    return [f"{letter(at + 1)}:" for at in range(LAST_COLUMN)]


def _rows(sheet: Sheet, area: Area, first: int) -> Iterator[Line]:
    names = _labels()[area.left - 1 : area.right]

    def shown(values: Sequence[str]) -> str:
        pairs = zip(names, values[area.left - 1 :], strict=False)
        return " ".join([name + value for name, value in pairs if value])

    for row in sheet.cells(max(first, area.top)):
        if row.number > area.bottom:
            return
        values = list(row.values)
        for column in row.formulas:
            values[column] = cell_text(sheet, row, column)
        text = shown(values)
        for column, display in row.displays.items():
            values[column] += f" (shown as {display})"
        if text:
            yield Line(row.number, text, shown(values) if row.displays else "")


def _runs(values: Iterable[tuple[int, int, str]], name: Callable[[int], str]) -> str:
    """Neighbouring rows or columns that share a value, as `2-5 value`."""
    merged: list[tuple[int, int, str]] = []
    for first, last, value in values:
        if merged and merged[-1][1:] == (first - 1, value):
            first = merged.pop()[0]
        merged.append((first, last, value))
    return ", ".join(
        listed(name(first) + f"-{name(last)}" * (last > first), value, separator=" ")
        for first, last, value in merged
    )


def _sizes(sheet: Sheet) -> Iterator[str]:
    for noun, measure, name, stretches in (
        ("row", "height", str, sheet.heights),
        ("column", "width", letter, sheet.widths),
    ):
        hidden = _runs(((a, b, "") for a, b, look in stretches if look.get("hidden")), name)
        set_ones = (each for each in stretches if isinstance(each[2].get(measure), About))
        sizes = _runs(((a, b, str(look[measure])) for a, b, look in set_ones), name)
        yield from [f"hidden {noun}s: {hidden}"] * bool(hidden)
        yield from [f"{noun} {measure}s: {sizes}"] * bool(sizes)


def _formatting(sheet: Sheet, area: Area) -> Iterator[Line | str]:
    yield from sheet.layout()
    # Formats cover blocks: join the cells of each row, then equal stretches of adjacent rows.
    known: dict[int, list[tuple[int, int, str]]] = {}
    blocks: dict[str, dict[tuple[int, int, int], Area]] = {}
    for top, bottom, stretches in sheet.formats:
        if id(stretches) not in known:
            known[id(stretches)] = _in_words(stretches, sheet.usual)
        for left, right, look in known[id(stretches)]:
            if cells := Area(left, top, right, bottom).within(area):
                ending = blocks.setdefault(look, {})
                above = ending.pop((cells.left, cells.right, cells.top - 1), cells)
                ending[cells.left, cells.right, cells.bottom] = cells._replace(top=above.top)
    yield from (f"{' '.join(map(str, areas.values()))}: {look}" for look, areas in blocks.items())
    for left, right, look in _in_words(sheet.column_formats, sheet.usual):
        yield f"other cells of {letter(left)}:{letter(min(right, LAST_COLUMN))}: {look}"
    yield from _sizes(sheet)


def _in_words(stretches: Iterable[Stretch], usual: Look) -> list[tuple[int, int, str]]:
    found: list[tuple[int, int, str]] = []
    for left, right, look in stretches:
        words = in_words(look, usual)
        if found and found[-1][1:] == (left - 1, words):
            left = found.pop()[0]
        found.append((left, right, words))
    return [each for each in found if each[2]]
