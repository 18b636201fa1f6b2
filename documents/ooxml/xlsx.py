"""Excel workbooks: values by calamine, and formulas and formats from the sheets' XML."""

import datetime
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError

from longdesk.core.errors import ToolError
from longdesk.documents import sheets
from longdesk.documents.document import Document, Line, Source, fact, quoted, remark
from longdesk.documents.looks import INHERITED, ON, About, Look, in_words
from longdesk.documents.markup import OFF, attributes, child, children
from longdesk.documents.ooxml.package import Package
from longdesk.documents.ooxml.xlsx_layout import Layout
from longdesk.documents.ooxml.xlsx_scan import TRUE, Scan
from longdesk.documents.ooxml.xlsx_styles import Styles
from longdesk.documents.recalculation import Recalculation, Rows
from longdesk.documents.sheets import Row, Sheet, Stretch

Values = Iterator[tuple[int, Sequence[Any]]]
MAX_DENSE_CELLS = 20_000_000
"""calamine holds the whole rectangle around a sheet's values."""
SHOWN: Mapping[type, Callable[[Any], str]] = {
    type(None): lambda _: "",
    str: quoted,
    float: sheets.number,
    bool: lambda truth: str(truth).upper(),
    datetime.datetime: lambda time: time.isoformat().removesuffix("T00:00:00"),
    CellError: lambda error: error.value,
}


def read(source: Source, original: Path | None = None) -> Document:
    """`original` has the saved values, if `source` is what LibreOffice made of it."""
    book = _Book(source.path, original or source.path)
    asked = (source.request.part or "").casefold()
    chosen = [name for name in book.entries if name.casefold() == asked] or list(book.entries)
    recalculation = Recalculation(
        source.path, "copy" if original else "xlsx", book.formulas, book.calculated, calculated
    )
    found = [
        replace(book.sheet(name), computed=cache(partial(recalculation.of, name)))
        for name in chosen
    ]
    document = sheets.workbook(
        "Excel workbook", list(book.entries), found, book.settings, source.request
    )
    package = book.package
    return replace(
        document,
        parts=[*document.parts, *package.asides()],
        unread=package.unread,
        doubts=lambda: recalculation.doubts,
        uncompared="formatting within a cell's text" * (source.compared and book.has_rich_text()),
        program=package.program,
    )


def values_only(source: Source, lacking: str) -> Document:
    def sheet(name: str) -> Sheet:
        grid = book.get_sheet_by_name(name, load_merged_cells=False)
        bottom, right = grid.end or (-1, -1)

        def rows(first: int) -> Iterator[Row]:
            return (Row(number, shown(values)) for number, values in _numbered(grid, first))

        return Sheet(name, bottom + 1, right + 1, rows)

    book = CalamineWorkbook.from_filelike(source.path.open("rb"))
    found = [sheet(name) for name in book.sheet_names]
    document = sheets.workbook("Excel workbook", book.sheet_names, found, tuple, source.request)
    summary = f"{document.summary}. Not read: {lacking}"
    return replace(document, summary=summary, unread=lambda: [lacking], uncompared=lacking)


def calculated(path: Path) -> Rows:
    return _Book(path, path).calculated()


def shown(values: Sequence[Any]) -> list[str]:
    texts = [SHOWN.get(type(value), str)(value) for value in values]
    while texts and not texts[-1]:
        texts.pop()
    return texts


class _Book:
    def __init__(self, path: Path, values: Path) -> None:
        self.package, self._path, self._values = Package(path), path, values
        self._xml = self.package.xml(self.package.main)
        self._styles = Styles(self.package)
        self.entries = {x.get("name"): attributes(x) for x in children(self._xml, "sheets/sheet")}
        self.package.shown.update(self.package.linked(self.package.main, "sharedStrings"))
        self.sheet = cache(self._sheet)
        self.scan = cache(self._scan)
        self._grid = cache(self._loaded)

    @cached_property
    def _calamine(self) -> CalamineWorkbook:
        return CalamineWorkbook.from_filelike(self._values.open("rb"))

    @cached_property
    def _names(self) -> dict[str, str]:
        """LibreOffice may rename a sheet that it converts."""
        return dict(zip(self.entries, self._calamine.sheet_names, strict=False)) | {
            name: name for name in self._calamine.sheet_names
        }

    def _member(self, name: str) -> str:
        return self.package.target(self.package.main, self.entries[name].get("id"))

    def _scan(self, name: str) -> Scan:
        member = self._member(name)
        self.package.shown.add(member)
        return Scan(self.package.read(member) if member else b"<empty/>", self._styles.look)

    def _sheet(self, name: str) -> Sheet:
        scan = self.scan(name)
        columns = [
            (int(each.get("min")), int(each.get("max")), attributes(each))
            for each in children(scan.rest, "cols/col")
        ]
        usual_height = attributes(child(scan.rest, "sheetFormatPr")).get("defaultRowHeight")
        layout = Layout(self.package, self._member(name), scan.rest, self._styles)
        height, width = scan.height, scan.width
        if self._values != self._path and (grid := self._grid(name)):
            # LibreOffice loses the cells of some files that it converts.
            bottom, right = grid.end or (-1, -1)
            height, width = max(height, bottom + 1), max(width, right + 1)
        return Sheet(
            name,
            height,
            width,
            partial(self._rows, name, height),
            hidden=self.entries[name].get("state", "visible") != "visible",
            usual=self._styles.look(None),
            formats=scan.formats,
            column_formats=[
                (a, b, self._styles.look(facts.get("style"))) for a, b, facts in columns
            ],
            widths=[_size(a, b, "width", facts.get("width"), facts) for a, b, facts in columns],
            heights=[
                _size(
                    at,
                    at,
                    "height",
                    facts.get("ht") if facts.get("ht") != usual_height else None,
                    facts,
                )
                for at, facts in scan.rows
            ],
            settings=layout.settings,
            layout=layout,
        )

    def _loaded(self, name: str) -> CalamineSheet | None:
        scan = self.scan(name)
        if scan.width * scan.height > MAX_DENSE_CELLS:
            return None
        try:
            grid = self._calamine.get_sheet_by_name(self._names[name], load_merged_cells=False)
        except (CalamineError, KeyError):
            return None
        return grid if grid.start or scan.formulas else None

    def _rows(self, name: str, height: int, first: int) -> Iterator[Row]:
        if not height:
            return
        scan, grid, number = self.scan(name), self._grid(name), first - 1
        rows = _numbered(grid, first) if grid else _streamed(self._path, name, first)
        for number, values in rows:
            if row := _row(scan, number, shown(values)):
                yield row
        below = sorted(at for at in scan.formulas if at > number)
        yield from filter(None, (_row(scan, at, []) for at in below))

    def has_rich_text(self) -> bool:
        members = self.package.linked(self.package.main, "sharedStrings")
        return any(b"rPr>" in self.package.read(each) for each in members if each in self.package)

    def formulas(self) -> int:
        return sum(len(row) for name in self.entries for row in self.scan(name).formulas.values())

    def calculated(self) -> Rows:
        settings = attributes(child(self._xml, "calcPr"))
        if settings.get("iterate") in TRUE or settings.get("fullPrecision") in OFF:
            raise ToolError("the workbook iterates, or calculates with displayed values")
        sheets = ((name, self.scan(name).formulas) for name in self.entries)
        return ((name, self.sheet(name).cells(min(rows))) for name, rows in sheets if rows)

    def settings(self) -> Iterator[Line]:
        usual = {key: self._styles.look(None)[key] for key in ("font", "size")}
        yield remark(f"usual {in_words(usual)}")
        for name in children(self._xml, "definedNames/*"):
            text = f"name {name.get('name')} = {name.text}"
            meant = text.replace("'", "").upper()
            yield remark(text) if "_FilterDatabase" in text else fact(text, meant)
        if attributes(child(self._xml, "workbookProtection")).get("lockStructure") in TRUE:
            yield fact("the list of sheets is protected")
        for member in self.package.linked(self.package.main, "externalLink"):
            yield from (remark(f"links to {x.target}") for x in self.package.links(member).values())


def _numbered(grid: CalamineSheet, first: int) -> Values:
    blank = [None] * (grid.start or (0, 0))[1]
    every = grid.iter_rows(preserve_errors=True, empty_as_none=True) if grid.start else ()
    return ((at, [*blank, *row]) for at, row in islice(enumerate(every, 1), first - 1, None))


def _row(scan: Scan, number: int, values: list[str]) -> Row | None:
    formulas = scan.formulas.get(number, {})
    for column in formulas:
        values += [""] * (column + 1 - len(values))
        if values[column] in ("", '""'):
            values[column] = '""' * ((number, column) in scan.empty_texts)
    return Row(number, values, formulas) if values else None


def _size(first: int, last: int, measure: str, size: str | None, facts: dict[str, str]) -> Stretch:
    own = size and facts.get(f"custom{measure.capitalize()}") in TRUE
    rounded = About(round(float(size or 0), 1), 0.8) if own else INHERITED
    look: Look = {measure: rounded, "hidden": ON * (facts.get("hidden") in TRUE)}
    return first, last, look


def _streamed(path: Path, name: str, first: int) -> Values:
    """For a few cells that lie far apart, or a file that calamine refuses."""
    import openpyxl

    grid: Any = openpyxl.load_workbook(path.open("rb"), read_only=True, data_only=True)[name]
    grid.reset_dimensions()  # many programs record them wrongly
    for number, row in enumerate(grid.iter_rows(min_row=first), first):
        yield number, [Error(x.value) if x.data_type == "e" else x.value for x in row]


class Error(str):
    """Shown without the quotes of a text."""
