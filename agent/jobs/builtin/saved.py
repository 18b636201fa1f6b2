"""Reads saved files for checks, the same whether an app or a script wrote them.

A file that is missing or not of its kind fails the check, with a note that says so.
"""

import csv
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from docx.document import Document
    from docx.text.paragraph import Paragraph
    from openpyxl.worksheet.worksheet import Worksheet
    from pptx.presentation import Presentation

Row = dict[str, Any]


@contextmanager
def _opening(file: Path, kind: str) -> Iterator[io.BytesIO]:
    data = file.read_bytes()
    try:
        yield io.BytesIO(data)
    except Exception as error:  # parsers raise anything at a damaged file
        raise AssertionError(f"{file.name} is not {kind}") from error


def plain(value: object) -> str:
    """For comparing: one space for any run of them, no capitals, and a date as 2026-03-31."""
    if isinstance(value, date):
        return value.strftime("%Y-%m-%d")
    return " ".join(str("" if value is None else value).split()).casefold()


def near(value: object, expected: float, tolerance: float = 0.0051) -> bool:
    """Text that only looks like a number is not one."""
    return isinstance(value, int | float) and abs(value - expected) <= tolerance


def numbers(text: str) -> list[float]:
    """With or without commas between the thousands."""
    found = re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)
    return [float(number.replace(",", "")) for number in found]


def text(file: Path) -> str:
    """A text file's content."""
    return file.read_text("utf-8-sig", "replace")


def csv_rows(file: Path, delimiter: str = ",") -> list[Row]:
    """Each row as a dictionary, by its headings in lower case."""
    content = text(file)
    with _opening(file, "CSV"):
        return _records(list(csv.reader(io.StringIO(content), delimiter=delimiter)))


def sheet(file: Path, name: str = "", *, formulas: bool = False) -> "Worksheet":
    """The first, unless one is named. Its cells hold what they show, or else their formulas."""
    import openpyxl

    with _opening(file, "an Excel workbook") as data:
        sheets = openpyxl.load_workbook(data, data_only=not formulas).worksheets
    found = [each for each in sheets if not name or plain(each.title) == plain(name)]
    assert found, f"{file.name} has no sheet {name}"
    return found[0]


def sheet_rows(file: Path, name: str = "", *, formulas: bool = False) -> list[Row]:
    """Each row as a dictionary, by its headings in lower case."""
    return _records(list(sheet(file, name, formulas=formulas).iter_rows(values_only=True)))


def _records(rows: Sequence[Sequence[Any]]) -> list[Row]:
    """By the first row's headings, in their plain form. Empty rows are left out."""
    header, *body = [row for row in rows if any(map(plain, row))] or [[]]
    return [dict(zip(map(plain, header), row, strict=False)) for row in body]


def document(file: Path) -> "Document":
    """As python-docx reads it."""
    import docx

    with _opening(file, "a Word document") as data:
        return docx.Document(data)


def paragraphs(file: Path) -> list["Paragraph"]:
    """All of the body's in order, also those in tables and in a table of contents."""
    from docx.text.paragraph import Paragraph

    opened = document(file)
    return [Paragraph(element, opened) for element in opened.element.body.xpath(".//w:p")]


def presentation(file: Path) -> "Presentation":
    """As python-pptx reads it."""
    import pptx

    with _opening(file, "a PowerPoint presentation") as data:
        return pptx.Presentation(data)


def pdf_pages(file: Path) -> list[str]:
    """The text of each page, in its plain form."""
    import pypdfium2

    with _opening(file, "a PDF") as data:
        return [
            plain(page.get_textpage().get_text_bounded()) for page in pypdfium2.PdfDocument(data)
        ]


def members(file: Path) -> dict[str, bytes]:
    """The files in a zip archive, which an office document is too."""
    with _opening(file, "a zip archive") as data, zipfile.ZipFile(data) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


def unchanged(folder: Path, originals: Path, *patterns: str) -> None:
    """Fails unless each original that matches a pattern is still in its place, byte for byte."""
    files = [file for pattern in patterns for file in originals.glob(pattern) if file.is_file()]
    if not files:
        raise ValueError(f"no original matches {patterns}")
    for file in files:
        name = file.relative_to(originals)
        assert (folder / name).read_bytes() == file.read_bytes(), f"{name} was changed"
