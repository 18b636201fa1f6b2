"""A page of a file, as plain data for the dashboard to draw.

The file came from a guest, so it is parsed in the capped process, and its pictures are drawn anew.
"""

import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from longdesk.core.errors import ToolError
from longdesk.core.secrets import Secrets
from longdesk.documents import ReadRequest, Source, formats, limits
from longdesk.documents.confined import confined
from longdesk.documents.document import Document, Line
from longdesk.documents.hiding import read_without_secrets
from longdesk.documents.tables.grid import TableFile, text_of
from longdesk.documents.tables.sources import hidden, sheets_of

if TYPE_CHECKING:
    from longdesk.documents.sheets import Row, Sheet

AT_ONCE = 200
SLIDES_AT_ONCE = 20
#: The dashboard previews this many columns of a table.
MOST_COLUMNS = 100
MOST_LINES = 2000
LONGEST = 2000
FOR_A_MODEL = re.compile(r" \([^()]*`[^()]*\)|\. [^.]*`.*|\. Numbers are .*")
"""What a reader says of the arguments that it takes."""
PROSE = ("docx", "odt", "doc", "rtf", "pptx", "odp", "ppt", "mail")


class TableRow(BaseModel):
    number: int
    cells: list[str]
    formulas: dict[int, str] = {}


class Paragraph(BaseModel):
    number: int | None
    text: str
    heading: bool


class Preview(BaseModel):
    summary: str
    parts: list[str] = []
    """Its sheets or tables, of which one is shown."""
    unit: str = "row"
    count: int = 0
    at_once: int = AT_ONCE
    """How many units there are, and how many a page holds."""
    rows: list[TableRow] = []
    lines: list[Paragraph] = []
    prose: bool = False
    picture: str = ""
    """In Base64."""


def preview(path: Path, name: str, part: int, page: int, secrets: Secrets) -> Preview:
    try:
        if path.stat().st_size > limits.MAX_BYTES:
            raise ToolError(f"it is larger than the limit of {limits.MAX_BYTES // limits.MB} MB")
        job = path.resolve(), name, part, page
        shown = Preview.model_validate(confined(f"{__name__}:in_worker", *job, secrets=secrets))
    except ToolError as error:
        raise ToolError(f"It cannot be shown: {str(error).rstrip('.')}.") from error
    shown.summary = FOR_A_MODEL.sub("", shown.summary)
    return shown


def in_worker(path: Path, name: str, part: int, page: int, *, secrets: Secrets) -> dict[str, Any]:
    source = Source(path, name, ReadRequest(), secrets=secrets)
    kind = formats.sniff(source)
    delimited = kind == "text" and name.lower().endswith((".csv", ".tsv")) and path.stat().st_size
    if delimited or kind == "database":
        return _grid(TableFile(path, name), part, page, secrets).model_dump()
    if kind == "pdf":
        source = replace(source, request=ReadRequest(picture=page + 1))
    document = read_without_secrets(source)
    if document.sheets:
        return _workbook(document, part, page, secrets).model_dump()
    if not document.images:
        return _text(document, part, page).model_dump()
    shown = Preview(summary=document.summary, picture=b64encode(document.images[0].data).decode())
    if kind == "pdf":
        whole = read_without_secrets(replace(source, request=ReadRequest(), compared=True))
        shown.summary, shown.count = whole.summary, whole.parts[0].last
        shown.unit, shown.at_once = "page", 1
    return shown.model_dump()


def _grid(file: TableFile, part: int, page: int, secrets: Secrets) -> Preview:
    if not (sheets := sheets_of(file, secrets)):
        return Preview(summary="It has no tables")
    grid, first = sheets[part % len(sheets)].read(), page * AT_ONCE
    numbered = islice(zip(grid.numbers, grid.rows, strict=True), first, first + AT_ONCE)
    heading = [(0, grid.names)] if grid.names else []
    return Preview(
        summary="; ".join(["Table", *(note.text for note in grid.notes)]),
        parts=[sheet.name for sheet in sheets],
        count=len(grid.rows),
        rows=[TableRow(number=at, cells=_cut(row)) for at, row in (*heading, *numbered)],
    )


def _workbook(document: Document, part: int, page: int, secrets: Secrets) -> Preview:
    sheet, first = document.sheets[part % len(document.sheets)], page * AT_ONCE + 1
    rows = takewhile(lambda row: row.number < first + AT_ONCE, sheet.cells(first))
    return Preview(
        summary=document.summary.partition(":")[0],
        parts=[secrets.hide(each.name) + " (hidden)" * each.hidden for each in document.sheets],
        count=sheet.rows,
        rows=[
            TableRow(
                number=row.number,
                cells=_cut(
                    hidden([_value(sheet, row, at) for at in range(len(row.values))], secrets)
                ),
                formulas={at: secrets.hide(text)[:LONGEST] for at, text in row.formulas.items()},
            )
            for row in rows
            if row.number >= first
        ],
    )


def _value(sheet: "Sheet", row: "Row", column: int) -> str:
    """A formula that was saved without its result is worked out, or else shown as it is."""
    value = row.displays.get(column) or row.values[column]
    if column in row.formulas and not value:
        value = sheet.computed().get((row.number - 1, column)) or row.formulas[column]
    return (
        value[1:-1].replace('\\"', '"') if value.startswith('"') and value.endswith('"') else value
    )


def _text(document: Document, part: int, page: int) -> Preview:
    parts = [each for each in document.parts if each.view == "content" and not each.aside]
    if not parts:
        return Preview(summary=document.summary)
    shown = parts[part % len(parts)]
    at_once = SLIDES_AT_ONCE if shown.unit in ("slide", "page") else AT_ONCE
    first, prose = page * at_once + 1, document.kind in PROSE
    lines: Iterable[Line] = takewhile(
        lambda x: (x.number or 0) < first + at_once, shown.lines(first)
    )
    lines = (x for x in lines if (x.number or first) >= first and (x.text.strip() or not prose))
    return Preview(
        summary=document.summary,
        parts=[each.name for each in parts],
        unit=shown.unit,
        count=shown.last,
        at_once=at_once,
        prose=prose,
        lines=[
            Paragraph(number=line.number, text=_cut([line.text])[0], heading=_is_heading(line))
            for line in islice(lines, MOST_LINES)
        ],
    )


def _is_heading(line: Line) -> bool:
    def is_marked(look: dict[str, Any]) -> bool:
        large = getattr(look.get("size"), "value", 0) > (32 if "level" in look else 12)
        return large or str(look.get("style", "")).lower().startswith(("heading", "title"))

    return bool(line.spans) and all(is_marked(dict(span.look)) for span in line.compared)


def _cut(cells: Sequence[object]) -> list[str]:
    texts = [text_of(cell).encode(errors="replace").decode() for cell in cells[:MOST_COLUMNS]]
    texts += ["…"] * (len(cells) > MOST_COLUMNS)
    return [text if len(text) <= LONGEST else f"{text[:LONGEST]}…" for text in texts]
