"""Compares two files in the capped process, and says what the comparison covered."""

import csv
import filecmp
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from longdesk.core.errors import ToolError
from longdesk.core.secrets import Secrets
from longdesk.core.text import counted
from longdesk.documents.differences.lines import Comparison
from longdesk.documents.differences.report import Finding, Rank, report, restyled
from longdesk.documents.document import Document, Part, Source, listed, quoted
from longdesk.documents.excerpt import shortened
from longdesk.documents.hiding import read_without_secrets
from longdesk.documents.limits import MB
from longdesk.documents.looks import changes
from longdesk.documents.request import ReadRequest

SHEET = "values, formulas, cell formats, layout, charts, pictures and comments"
PROSE = "text, tables, formatting, page layout, headers, notes, charts and pictures"
SLIDES = "slides, shapes, text, formatting, notes, charts and pictures"
COMPARED = {
    "xlsx": SHEET,
    "ods": SHEET,
    "xls": SHEET,
    "xlsb": SHEET,
    "doc": PROSE,
    "rtf": PROSE,
    "ppt": SLIDES,
    "docx": PROSE,
    "odt": PROSE,
    "pptx": SLIDES,
    "odp": SLIDES,
    "text": "its text",
    "pdf": "text, form fields, notes and pictures",
    "database": "rows and schema",
    "zip": "its members",
    "tar": "its members",
    "mail": "headers, text and attachments",
}
MAX_CSV_BYTES = 20 * MB
"""A larger one is compared line by line."""


def compare(
    before: Path, after: Path, name: str, room: int, *, secrets: Secrets
) -> tuple[str, bool]:
    if filecmp.cmp(before, after, shallow=False):
        return "Nothing changed: the bytes are the same.", True
    new = read_without_secrets(Source(after, name, ReadRequest(), secrets=secrets, compared=True))
    try:
        old = read_without_secrets(
            Source(before, name, ReadRequest(), secrets=secrets, compared=True)
        )
    except ToolError as error:
        raise ToolError(f"as it was before, {error}") from error
    if old.kind != new.kind or new.kind not in (*COMPARED, "picture", "media"):
        sizes = (counted(path.stat().st_size, "byte") for path in (before, after))
        was, now = (shortened(each.summary.partition(". ")[0], 120) for each in (old, new))
        what = f"It was: {was}. It is: {now}" if old.kind != new.kind else " → ".join(sizes)
        return f"The bytes differ, and the content was not compared. {what}.", False
    resaved = old.program != new.program
    as_cells = name.lower().endswith((".csv", ".tsv")) and new.kind == "text"
    as_cells &= max(before.stat().st_size, after.stat().st_size) <= MAX_CSV_BYTES
    findings = list(
        _tables(old, new, secrets) if as_cells else _findings(old, new, resaved, secrets)
    )
    shared = (
        {key: each.facts[key] for key in old.facts if key in new.facts} for each in (old, new)
    )
    if found := changes(next(shared), next(shared), resaved):
        findings.append(Finding(Rank.CHANGED, "the file", f"now has {restyled(found)}"))
    if new.kind == "picture":
        from longdesk.documents.differences.pixels import compare as compare_pixels

        findings += compare_pixels(before, after)
    finer = "fine formatting, as another program saved it" * resaved
    left_out = listed(new.uncompared, finer, separator="; ")
    covered = COMPARED.get(new.kind, "pixels" if new.kind == "picture" else "its facts")
    closing = (
        f"Nothing {'else ' * bool(findings)}changed in {'its cells' if as_cells else covered}."
    )
    closing += f" Not compared: {left_out}." * bool(left_out)
    closing += "".join(f" {shortened(doubt, 200)}." for doubt in new.doubts())
    lines = report(findings, room - len(closing), secrets)
    if lines and lines[-1].startswith("["):
        closing = f"Not compared: {left_out}." * bool(left_out)
    return listed(*lines, closing, separator="\n"), not (new.uncompared or findings)


def _findings(old: Document, new: Document, resaved: bool, secrets: Secrets) -> Iterator[Finding]:
    if old.sheets or new.sheets:
        from longdesk.documents.differences import books

        yield from books.compare(old.sheets, new.sheets, resaved, secrets)
    was, now = (_parts(document) for document in (old, new))
    for key, part in (was | now).items():
        title = "" if part.name in ("text", "body", "slides", "pages") else part.name
        if new.kind == "database" and part.view == "content":
            title = f"table {quoted(part.name)}"
            if (key in was) != (key in now):
                rank, what = (Rank.LOST, "removed") if key in was else (Rank.ADDED, "added")
                yield Finding(rank, title, what)
        if part.view == "content" and part.unit != "item":
            yield from Comparison(title, part.unit, resaved).of_parts(was.get(key), now.get(key))
        else:
            layout = Comparison(part.name if part.unit == "item" else "layout", "", resaved)
            lines = (each[key].lines(1) if key in each else () for each in (was, now))
            layout.add(
                *([x._replace(number=None) for x in each if x.spans != ()] for each in lines),
                ordered=False,
            )
            yield from layout.findings()


def _parts(document: Document) -> dict[tuple[str, str], Part]:
    sheets = {sheet.name for sheet in document.sheets}
    return {(part.name, part.view): part for part in document.parts if part.name not in sheets}


def _tables(old: Document, new: Document, secrets: Secrets) -> Iterator[Finding]:
    """CSV is compared by cell, so that another way of quoting is no change."""
    from longdesk.documents.differences import books
    from longdesk.documents.sheets import Row, Sheet
    from longdesk.documents.tables.delimited import separator_of

    csv.field_size_limit(MAX_CSV_BYTES)
    sheets, separators = [], []
    for document in old, new:
        lines = [line.text + "\n" for part in document.parts for line in part.lines(1)]
        separators.append(separator_of("".join(islice(lines, 200))))
        records = enumerate(csv.reader(lines, delimiter=separators[-1]), 1)
        rows = [Row(at, [text and quoted(text) for text in cells]) for at, cells in records]
        sheets.append([Sheet("", len(rows), 0, lambda first, rows=rows: rows[first - 1 :])])  # type: ignore[misc]
    if separators[0] != separators[1] and old.parts and new.parts:
        yield Finding(Rank.CHANGED, "the separator", " → ".join(map(quoted, separators)))
    yield from books.compare(sheets[0], sheets[1], False, secrets)
