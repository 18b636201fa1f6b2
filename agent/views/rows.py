"""What became of each row of a routine's tables."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from longdesk.agent.journal import Journal, events
from longdesk.executors.progress import RowMark, ranges, standing

FILE_NAME = "rows.xlsx"
RowStatus = Literal["done", "failed", "skipped", "unknown"]
STATUSES: tuple[RowStatus, ...] = ("done", "failed", "skipped", "unknown")


class RowView(BaseModel):
    table: str
    row: int
    """Its number in the file."""
    status: RowStatus
    """A row is also `unknown` if its run had no closing audit, or if it enters the same values as a
    sent row and differs in another column. A twin of an earlier row in its table is `skipped`."""
    why: str
    cells: dict[str, str]


def rows_of(journal: Journal, *, proved: bool, by_hand: bool) -> list[RowView]:
    """`by_hand` says that a model has worked too, which may have entered rows in its own way."""
    tables = {read.job: read for read in journal.of_type(events.TableRead)}
    if not tables:
        return []
    from longdesk.agent.loop.rows import row_marks  # The loop is slow to import.

    marks = standing(row_marks(journal))
    views = []
    for job, read in tables.items():
        with suppress(OSError):
            table = json.loads(journal.blobs.path(read.digest).read_bytes())
            for key, (number, cells) in zip(table["keys"], table["rows"], strict=True):
                status, why = _fate(marks.get(job, {}).get(key), proved, by_hand)
                named = dict(zip(table["columns"], cells, strict=True))
                views.append(
                    RowView(table=read.table, row=number, status=status, why=why, cells=named)
                )
    return views


def _fate(mark: RowMark | None, proved: bool, by_hand: bool) -> tuple[RowStatus, str]:
    if mark is None or mark.state == "failed":
        why = f"not sent: {mark.note}".removesuffix(": ") if mark else "not begun"
        if by_hand and proved:
            return "unknown", f"{why}; an executor may have entered it by hand"
        return "failed", why
    if mark.state == "done":
        if proved:
            return "done", mark.note
        return "unknown", "entered, but no closing audit has proved it"
    if mark.state == "skipped":
        return "skipped", mark.note
    if mark.state == "stopped":
        return "unknown", f"sent, but {mark.note}"
    return "unknown", mark.note or "it was cut off"


def tally(rows: Sequence[RowView]) -> str:
    counts = Counter(row.status for row in rows)
    return ", ".join(f"{counts[status]:,} {status}" for status in STATUSES if counts[status])


def lines(rows: Sequence[RowView], most: int = 30) -> Iterator[str]:
    """Rows of one fate share a line, and those that are not done come first."""
    groups: dict[tuple[str, str, str], list[int]] = {}
    for row in sorted(rows, key=lambda row: row.status == "done"):
        groups.setdefault((row.table, row.status, row.why), []).append(row.row)
    for (table, status, why), numbers in list(groups.items())[:most]:
        yield f"{status:8}{table.rpartition('/')[2]}, {ranges(numbers)}{': ' * bool(why)}{why}"
    if len(groups) > most:
        yield f"The rest is in {FILE_NAME}."


def write_workbook(rows: Sequence[RowView], path: Path) -> None:
    """A workbook, since a spreadsheet takes a CSV file's text for formulas, numbers and dates."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Rows")

    def text(value: str) -> object:
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
        cell.data_type, cell.number_format = "s", "@"
        return cell

    columns = list(dict.fromkeys(name for row in rows for name in row.cells))
    sheet.append([*map(text, ["Table", "Row", "Status", "Why", *columns])])
    for row in rows:
        cells = [row.status, row.why, *(row.cells.get(name, "") for name in columns)]
        sheet.append([text(row.table), row.row, *map(text, cells)])
    book.save(path)
