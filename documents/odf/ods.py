"""OpenDocument spreadsheets. A row or cell saved once for a million places is never unrolled."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from longdesk.documents import sheets
from longdesk.documents.document import Document, Line, Source, fact, quoted, remark
from longdesk.documents.looks import FINE, INHERITED, ON, Look, Span
from longdesk.documents.markup import Element, attributes, child, children, described, local
from longdesk.documents.odf.package import Package, Styles, plain
from longdesk.documents.odf.story import SHAPES, Story
from longdesk.documents.ooxml import xlsx
from longdesk.documents.recalculation import Recalculation, Rows
from longdesk.documents.sheets import Area, Band, Row, Sheet, Stretch

Repeated = tuple[int, int, Element]
"""The first and last row or column that an element stands for."""
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
PREFIXES = {"t": TABLE.strip("{}")}
OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"
TYPE, VALUE, FORMULA, STYLE = (
    f"{OFFICE}value-type",
    f"{OFFICE}value",
    f"{TABLE}formula",
    f"{TABLE}style-name",
)
BOOK_WIDE = ("named-expressions", "database-ranges", "content-validations", "data-pilot-tables")
TEXT_OR_REFERENCE = re.compile(r'"[^"]*"|\[([^\]]*)\]')
SPECIAL_CELLS = (
    "t:table-row/*[@t:number-columns-spanned or @t:number-rows-spanned"
    " or @t:content-validation-name or *[local-name() != 'p']]"
)


def read(source: Source) -> Document:
    package = Package(source)
    styles = Styles(package, package.content)
    tables = [_Table(table, package, styles) for table in children(package.body, "table")]

    def saved() -> Rows:
        return ((table.sheet.name, table.sheet.cells(1)) for table in tables if table.formulas)

    def formulas() -> int:
        return sum(table.formulas for table in tables)

    recalculation = Recalculation(source.path, "ods", formulas, saved, xlsx.calculated)
    found = [
        replace(x.sheet, computed=cache(partial(recalculation.of, x.sheet.name))) for x in tables
    ]
    names, book = [sheet.name for sheet in found], partial(_workbook, package)
    document = sheets.workbook("OpenDocument spreadsheet", names, found, book, source.request)
    return replace(
        document,
        parts=[*document.parts, package.properties()],
        unread=package.unread,
        doubts=lambda: recalculation.doubts,
        program=package.program,
    )


def _repeated(elements: Iterable[Element], axis: str) -> Iterator[Repeated]:
    last, key = 0, f"{TABLE}number-{axis}-repeated"
    for element in elements:
        first, last = last + 1, last + int(element.get(key, 1))
        yield first, last, element


def _text(cell: Element) -> str:
    if len(cell) == 1 and not len(block := cell[0]):
        return block.text or ""
    return "\n".join(map(plain, cell.iterchildren("{*}p")))


class _Table:
    def __init__(self, table: Element, package: Package, styles: Styles) -> None:
        self._table, self._package, self._styles = table, package, styles
        self._name = table.get(f"{TABLE}name", "")
        self._rows = list(_repeated(table.iter("{*}table-row"), "rows"))
        columns = list(_repeated(table.iter("{*}table-column"), "columns"))
        self._look = cache(self._of_style)
        self.formulas = int(table.xpath("count(.//@t:formula)", namespaces=PREFIXES))
        self._width = self._height = 0
        formats = list(self._formats())
        self.sheet = Sheet(
            self._name,
            self._height,
            self._width,
            self._cells,
            hidden=styles.in_effect("table", table.get(STYLE, "")).get(FINE + "display") == "false",
            usual=self._look("Default"),
            formats=formats,
            column_formats=[
                (a, b, self._look(x.get(f"{TABLE}default-cell-style-name", "Default")))
                for a, b, x in columns
            ],
            widths=list(self._sizes(columns, "column", "width")),
            heights=list(self._sizes(self._rows, "row", "height")),
            layout=self._layout,
        )

    def _formats(self) -> Iterator[Band]:
        """Also measures the sheet, as it passes every cell."""
        known: dict[object, Sequence[Stretch]] = {}
        for top, bottom, row in self._rows:
            cells = list(_repeated(row, "columns"))
            if used := next(
                (b for _, b, x in reversed(cells) if x.get(TYPE) or x.get(FORMULA) or _text(x)), 0
            ):
                self._width, self._height = max(self._width, used), bottom
            key = tuple((a, b, name) for a, b, cell in cells if (name := cell.get(STYLE)))
            if key not in known:
                known[key] = [(a, b, self._look(name)) for a, b, name in key]
            if key:
                yield Band(top, bottom, known[key])

    def _cells(self, first: int) -> Iterator[Row]:
        for top, bottom, row in self._rows:
            values: list[str] = []
            formulas, displays = {}, {}
            for left, right, cell in _repeated(row if bottom >= first else (), "columns"):
                value, display = _value(cell)
                formula = cell.get(FORMULA) and _formula(cell)
                if value or formula:
                    values += [""] * (left - 1 - len(values)) + [value] * (right - left + 1)
                    formulas.update(
                        dict.fromkeys(range(left - 1, right) if formula else (), formula)
                    )
                    displays.update(
                        dict.fromkeys(range(left - 1, right) if display else (), display)
                    )
            numbers = range(max(top, first), bottom + 1) if values else ()
            yield from (Row(number, values, formulas, displays) for number in numbers)

    def _of_style(self, name: str) -> Look:
        style = self._styles.look("table-cell", name)[0]
        return {"style": style * (style != "Default"), **self._styles.in_effect("table-cell", name)}

    def _sizes(self, items: list[Repeated], noun: str, size: str) -> Iterator[Stretch]:
        for first, last, item in items:
            own = self._styles.in_effect(f"table-{noun}", item.get(STYLE, ""))
            fitted = own.get(f"{FINE}use-optimal-{noun}-{size}") == "true"
            hidden = item.get(f"{TABLE}visibility", "visible") != "visible"
            value = INHERITED if fitted else own.get(f"{FINE}{noun}-{size}", INHERITED)
            yield first, last, {size: value, "hidden": ON * hidden}

    def _special(self) -> Iterator[tuple[Area, Element]]:
        cells = self._table.xpath(f".//{SPECIAL_CELLS}", namespaces=PREFIXES)
        rows = {cell.getparent() for cell in cells}
        for top, bottom, row in self._rows:
            for left, right, cell in _repeated(row if row in rows else (), "columns"):
                yield Area(left, top, right, bottom), cell

    def _layout(self) -> Iterator[Line]:
        story, merged = Story(self._package, self._styles), []
        yield from story.blocks(child(self._table, "shapes"))
        for area, cell in self._special():
            columns, rows = (
                int(cell.get(f"{TABLE}number-{x}-spanned", 1)) for x in ("columns", "rows")
            )
            if columns * rows > 1:
                merged.append(
                    str(area._replace(right=area.left + columns - 1, bottom=area.top + rows - 1))
                )
            if rule := cell.get(f"{TABLE}content-validation-name"):
                yield fact(f"validation {rule} on {area}")
            for item in cell:
                if local(item.tag) in SHAPES:
                    first, *rest = story.shape(item)
                    yield from (first.after(f"at {area}: "), *rest)
                elif local(item.tag) == "annotation":
                    yield fact(
                        f"comment on {area}: {quoted(' '.join(map(plain, children(item, 'p'))))}"
                    )
        for group in ("conditional-formats", "sparkline-groups", "named-expressions"):
            yield from (fact(described(each)) for each in children(self._table, f"{group}/*"))
        yield from [remark(f"merged: {' '.join(merged)}")] * bool(merged)
        yield from (Line(None, "", spans=[Span(f"merged {cells}", {})]) for cells in merged)
        yield from (fact(f"{name}: {text}") for name, text in self._view().items() if text)

    def _view(self) -> dict[str, str]:
        view = {
            attributes(item)["name"]: item.text
            for entry in children(self._package.view_settings, ".//config-item-map-entry")
            if attributes(entry).get("name") == self._name
            for item in entry
        }
        rows, columns = (
            view.get(f"{axis}SplitPosition") if view.get(f"{axis}SplitMode") == "2" else 0
            for axis in ("Vertical", "Horizontal")
        )
        return {
            "frozen": f"{rows} rows, {columns} columns" * bool(rows or columns),
            "zoom": view.get("ZoomValue", "") * (view.get("ZoomValue") != "100"),
            "protected": "yes" * (self._table.get(f"{TABLE}protected") == "true"),
        }


def _value(cell: Element) -> tuple[str, str]:
    """As it is saved, and as it was shown if that differs."""
    kind, text = cell.get(TYPE), _text(cell)
    if cell.get(f"{CALC}value-type") == "error":
        return text, ""
    if kind in ("float", "percentage", "currency"):
        value = sheets.number(float(cell.get(VALUE)))
    elif kind in ("date", "time", "boolean"):
        value = cell.get(f"{OFFICE}{kind}-value", "").upper().removesuffix("T00:00:00")
    else:
        saved = kind is not None or text or (cell.get(FORMULA) and len(cell))
        return quoted(cell.get(f"{OFFICE}string-value") or text) * bool(saved), ""
    return value, text * (text != value and not sheets.same_number(text, value))


def _formula(cell: Element) -> str:
    """`of:=SUM([.A1:.A3])` as it is typed: `=SUM(A1:A3)`."""

    def typed(match: re.Match[str]) -> str:
        return match[0] if match[1] is None else re.sub(r"(^|:)\.", r"\1", match[1])

    return TEXT_OR_REFERENCE.sub(typed, cell.get(f"{TABLE}formula", "").removeprefix("of:"))


def _workbook(package: Package) -> Iterator[Line]:
    for group in BOOK_WIDE:
        for item in children(package.body, f"{group}/*"):
            for members in children(item, ".//data-pilot-level"):
                members.getparent().remove(members)
            yield fact(described(item))
    for master in children(package.styles, "master-styles/master-page"):
        for area in master:
            text = " ".join(filter(None, map(plain, area.iter("{*}p"))))
            if text and attributes(area).get("display") != "false":
                yield Line(
                    None, f"{local(area.tag)} of {attributes(master).get('name')}: {text}", spans=()
                )
