"""What the fast workbook reader passes over, found by scanning a sheet's XML.

It gives a formula with no saved result as an empty cell, and a code such as 01234 as 1234.
`ooxml.xlsx_scan` finds these too, but it notes every cell's style and takes ten times as long,
which would more than double the time of a query.
"""

import posixpath
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from longdesk.documents.document import column_number
from longdesk.documents.limits import MB
from longdesk.documents.tables.grid import UNSAVED, Cell, Note

Correction = tuple[int, int, Callable[[Cell], Cell]]
"""A row's index, a column's index, and what to make of the cell there."""

HAS_FORMULA = re.compile(rb"f(?<=[<:]f)[ >/]")
FORMULA_CELL = re.compile(
    rb"<(?:\w+:)?c\b([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*</[^>]*>)\s*"
    rb"(?:<(?:\w+:)?(v|is)\b[^>]*>([^<]*))?"
)
PLACE = re.compile(rb"""\br=["']([A-Z]+)(\d+)""")
ZEROS = re.compile(r"0{2,}")
ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
ODS_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
ODS_SUSPECT = re.compile(
    rb'formula="[^"]*"[^>]*(/>|></)|>TRUE</|>FALSE</|time-value="-?PT([3-9]\d|2[4-9]|\d{3})'
    rb'|value="\d+"[^>]*><text:p>0\d'
)


def overlooked(path: Path, sheet: str, notes: list[Note]) -> Iterator[Correction]:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" in archive.namelist():
            yield from _in_xlsx(archive, sheet, notes)
        elif "content.xml" in archive.namelist():
            yield from _in_ods(archive, sheet)


def _unsaved(_: Cell) -> Cell:
    return UNSAVED


def _padded(digits: int, cell: Cell) -> Cell:
    whole = type(cell) in (int, float) and cell >= 0 and cell == int(cell)
    return f"{int(cell):0{digits}}" if whole and cell < 10 ** (digits - 1) else cell


def _in_xlsx(archive: zipfile.ZipFile, sheet: str, notes: list[Note]) -> Iterator[Correction]:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    settings = book.find("{*}calcPr")
    # A program that cannot calculate saves 0 for every formula, and asks whoever opens it to.
    all_zero = settings is not None and settings.get("fullCalcOnLoad") in ("1", "true")
    zeros: list[bytes] = []
    unsaved: list[bytes] = []
    digits = _padding_styles(archive)
    styled = re.compile(rb"""<(?:\w+:)?c\b[^>]*\bs=["'](%b)["'][^>]*""" % b"|".join(digits))
    with archive.open(_member(archive, book, sheet)) as stream:
        for block in _whole_rows(stream):
            for cell in styled.finditer(block) if digits else ():
                if place := _place(cell[0]):
                    yield *place, partial(_padded, digits[cell[1]])
            for attributes, kind, value in (
                FORMULA_CELL.findall(block) if HAS_FORMULA.search(block) else ()
            ):
                if not kind or (kind == b"v" and not value.strip() and b"str" not in attributes):
                    unsaved.append(attributes)
                elif all_zero := all_zero and value == b"0":
                    zeros.append(attributes)
    places = list(map(_place, unsaved + zeros * all_zero))
    if None in places:
        notes.append(Note("some formulas have no saved result, and read as empty", "unsaved"))
    yield from ((*place, _unsaved) for place in places if place)


def _member(archive: zipfile.ZipFile, book: ElementTree.Element, sheet: str) -> str:
    entry = next(each for each in book.iterfind("{*}sheets/*") if each.get("name") == sheet)
    key = next(value for name, value in entry.items() if name.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.get("Target", "") for link in links if link.get("Id") == key)
    wanted = posixpath.normpath(posixpath.join("/xl", target))[1:].lower()
    return next(name for name in archive.namelist() if name.lower() == wanted)


def _padding_styles(archive: zipfile.ZipFile) -> dict[bytes, int]:
    """The styles whose number format is all zeros, with how many it has."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = {
        each.get("numFmtId"): len(code)
        for each in styles.iterfind("{*}numFmts/*")
        if ZEROS.fullmatch(code := each.get("formatCode", ""))
    }
    used = (each.get("numFmtId") for each in styles.iterfind("{*}cellXfs/*"))
    return {b"%d" % index: formats[key] for index, key in enumerate(used) if key in formats}


def _whole_rows(stream: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while chunk := stream.read(4 * MB):
        block, end, rest = (rest + chunk).rpartition(b"row>")
        yield block + end


def _place(attributes: bytes) -> tuple[int, int] | None:
    if not (found := PLACE.search(attributes)):
        return None
    return int(found[2]) - 1, column_number(found[1].decode()) - 1


def _in_ods(archive: zipfile.ZipFile, sheet: str) -> Iterator[Correction]:
    with archive.open("content.xml") as stream:
        if not any(map(ODS_SUSPECT.search, _whole_rows(stream))):
            return
    row, inside = 0, False
    with archive.open("content.xml") as stream:
        for event, element in ElementTree.iterparse(stream, ("start", "end")):
            if element.tag == f"{ODS_TABLE}table" and event == "start":
                row, inside = 0, element.get(f"{ODS_TABLE}name") == sheet
            elif element.tag == f"{ODS_TABLE}table-row" and event == "end":
                repeats = int(element.get(f"{ODS_TABLE}number-rows-repeated", 1))
                for column, correct in _in_ods_row(element) if inside else ():
                    yield from ((at, column, correct) for at in range(row, row + repeats))
                row += repeats
                element.clear()


def _in_ods_row(row: ElementTree.Element) -> Iterator[tuple[int, Callable[[Cell], Cell]]]:
    column = 0
    for cell in row:
        repeats = int(cell.get(f"{ODS_TABLE}number-columns-repeated", 1))
        if correct := _ods_correction(cell):
            yield from ((at, correct) for at in range(column, column + repeats))
        column += repeats


def _ods_correction(cell: ElementTree.Element) -> Callable[[Cell], Cell] | None:
    kind, shown = cell.get(f"{ODS_OFFICE}value-type"), cell.findtext("{*}p")
    if kind is None and shown is None and cell.get(f"{ODS_TABLE}formula"):
        return _unsaved
    if kind == "float" and shown in ("TRUE", "FALSE"):
        return bool
    if kind == "float" and shown and re.fullmatch(r"0\d+", shown):
        return partial(_padded, len(shown))
    if kind == "time":
        return lambda value: (
            re.sub(r"PT(\d+)H(\d+)M([\d.]+)S", r"\1:\2:\3", value) if type(value) is str else value
        )
    return None
