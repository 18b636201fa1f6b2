"""A table as `for_each` goes through it, and where its rows go."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from longdesk.core.bearings import Bearings, Place
from longdesk.core.errors import ToolError
from longdesk.core.text import quoted
from longdesk.documents.tables import read_rows
from longdesk.documents.tables.forms import UNDECIDED
from longdesk.documents.tables.spelling import FORMS
from longdesk.executors.context import ExecutorContext
from longdesk.executors.gui import params
from longdesk.executors.gui.entering import texts_in
from longdesk.executors.gui.words import SLOT
from longdesk.executors.progress import Job, Row, digest
from longdesk.executors.reading import reader

#: Rows of a table that `for_each` can enter.
MOST_ROWS = 10_000
DOCUMENTS = ("libreoffice", "soffice")


def _slots(arguments: Any) -> Iterator[str]:
    return (slot[2] for text in texts_in(arguments) for slot in SLOT.finditer(text) if slot[2])


def columns_used(arguments: Any) -> Iterator[str]:
    for slot in _slots(arguments):
        name, _, form = slot.rpartition(":")
        yield name if name and form in FORMS else slot


def site_of(steps: Sequence[params.Step], place: Place) -> str:
    """A page's origin, else an app's name. Nothing for a document, to which nothing is sent."""
    opened = (str(step.arguments.get("target")) for step in steps if step.tool == "open")
    for address in (*opened, place.address):
        if address.startswith(("http://", "https://")):
            scheme, rest = address.split("://", 1)
            return f"{scheme}://{rest.split('/')[0].split('?')[0].rpartition('@')[2]}"
    return "" if place.app.casefold().startswith(DOCUMENTS) else place.app or "an app"


def check_columns(job: Job, expect: Bearings) -> None:
    """Their order is free, since steps name them."""
    had, has = (
        {it.casefold(): it for it in names} for names in (expect.columns, job.rows[0].cells)
    )
    changes = [f"lacks the column {quoted(had[name])}" for name in had if name not in has]
    changes += [f"has a new column, {quoted(has[name])}" for name in has if name not in had]
    for name, form in job.written.items():
        # What is undecided is taken to be as it was. A whole number would have had a point.
        earlier = expect.written.get(name)
        if form != (earlier or "point") and not (earlier and form == UNDECIDED):
            changes.append(f"writes the dates or numbers of {quoted(has[name])} in another way")
    if had and changes:
        raise ToolError(f"{quoted(job.path)} {', and '.join(changes[:6])}")


def rows_from(columns: Sequence[str], numbered: Sequence[tuple[int, list[str]]]) -> list[Row]:
    rows, alike = [], Counter[str]()
    for position, (number, cells) in enumerate(numbered, 1):
        alike[content := digest(cells)] += 1
        named = dict(zip(columns, cells, strict=True))
        rows.append(Row(number, position, f"{content}-{alike[content]}", named))
    return rows


def load_job(context: ExecutorContext, asked: params.ForEach, place: Place) -> Job:
    """With no secret hidden, since each cell is to be entered as it stands."""
    slots, used = list(_slots(asked.model_dump())), tuple(columns_used(asked.model_dump()))
    with reader(context) as files:
        path = files.files.absolute(asked.table)
        file = files.table_file(path)
        table = read_rows(file, asked.sheet, check=context.check_stop, needed=slots)
    if not 0 < len(table.rows) <= MOST_ROWS:
        raise ToolError(f"It has {len(table.rows):,} rows. for_each takes 1 to {MOST_ROWS:,}.")
    rows = [
        replace(row, forms={slot: cells[at] for slot, cells in table.forms.items()})
        for at, row in enumerate(rows_from(table.columns, table.rows))
    ]
    id, site = digest(path, table.name, asked.name), site_of(asked.steps, place)
    return Job(path, id, rows, table.notes, asked.name, used, site, table.doubts, table.written)
