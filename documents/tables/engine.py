"""Answers one read-only query. It runs in the capped process, on copies of rows in memory.

Audits compare the digests of answers, so `random()` and the clock are refused. A join on computed
values has no index: on large tables, compute the keys first in `WITH … AS MATERIALIZED`.
"""

import gc
import hashlib
import json
import re
import sqlite3
import time
from collections.abc import Iterable, Sequence
from typing import Any

from longdesk.core.errors import ToolError
from longdesk.core.secrets import Secrets
from longdesk.core.text import counted, one_line, printable
from longdesk.documents.limits import MB
from longdesk.documents.tables.catalog import Catalog
from longdesk.documents.tables.functions import NOT_A_NUMBER, Functions, keep_repeatable, shown
from longdesk.documents.tables.grid import Cell, Note, TableFile, text_of
from longdesk.documents.tables.layout import ROW
from longdesk.documents.tables.loading import Wanted, fill, raw_hint, read_together
from longdesk.documents.tables.statement import Statement

#: Rows in the answer to one query.
MAX_ROWS = 2_000_000
MAX_VALUE = 16 * MB
SHOWN_ROWS = 30
"""Unless the query has a LIMIT of its own."""
SHOWN_CELL = 200
MOST_NOTES = 8
LISTING = 3000
ALLOWED = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)
READ_ONLY = "Only one SELECT is allowed"


def answer_once(*arguments: Any, **options: Any) -> dict[str, Any]:
    """For a process that ends with it. The collector would walk the many rows again and again."""
    gc.disable()
    return answer(*arguments, **options)


def answer(
    files: Sequence[TableFile], sql: str, limit: int, cpu_s: int, secrets: Secrets
) -> dict[str, Any]:
    keep_repeatable(sql)
    statement, catalog = Statement(sql.replace("\0", " ")), Catalog(files, secrets)
    db = sqlite3.connect(":memory:", cached_statements=0)
    db.execute("PRAGMA temp_store = MEMORY")
    db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE)
    functions = Functions(db, set())
    tables = _tables(db, statement, catalog)
    try:
        notes = fill(db, tables, statement, secrets)
        functions.undecided.update(*(c.undecided for table in tables for c in table.columns))
        db.set_authorizer(_authorize)
        # Stopping short of the process's own cap lets the refusal say what to change.
        db.set_progress_handler(lambda: time.process_time() > cpu_s * 0.9, 20_000)
        found = db.execute(statement.rewritten())
        names = [statement.as_asked(column[0]) for column in found.description]
        most = limit // 2 if "limit" in statement.names else SHOWN_ROWS
        first, count, digest = _gathered(found, most, notes)
    except sqlite3.Error as error:
        raise ToolError(functions.refusal or _failure(error, cpu_s)) from error
    text = _text(names, first, count, _footnotes(notes, raw_hint(tables), first), limit, secrets)
    read = {(table.entry.file.name, table.entry.file.version) for table in tables}
    used = [index for index, file in enumerate(files) if (file.name, file.version) in read]
    return {"text": text, "digest": digest, "rows": count, "used": used}


def _authorize(action: int, table: str | None, *_: str | None) -> int:
    # SQLite asks this of its own schema when it first sets up json_each.
    setup = action == sqlite3.SQLITE_UPDATE and table == "sqlite_master"
    return sqlite3.SQLITE_OK if action in ALLOWED or setup else sqlite3.SQLITE_DENY


def _tables(db: sqlite3.Connection, statement: Statement, catalog: Catalog) -> list[Wanted]:
    """Declares, still empty, each table that SQLite asks for, until it accepts the query."""
    tables: list[Wanted] = []

    def refusal(why: str) -> ToolError:
        lines = catalog.described(LISTING, [table.entry for table in tables])
        heading = f"The tables, where {ROW} is a row's number in its file:"
        return ToolError(
            "\n".join([f"{why} {heading if lines else 'There are no tables.'}".strip(), *lines])
        )

    schema = {"sqlite_master", "sqlite_schema"} & statement.names
    if not statement.tokens or schema or any(n.startswith("pragma") for n in statement.names):
        raise refusal("")
    if statement.tokens[0].word not in ("select", "with", "values"):
        raise refusal(f"{READ_ONLY}.")
    read_together([found[0] for name in statement.sources if (found := catalog.find(name))])

    def note_reading(action: int, name: str | None, column: str | None, *_: str | None) -> int:
        for table in tables:
            if action == sqlite3.SQLITE_READ and table.name == name and column:
                table.read.add(column)
        return _authorize(action, name)

    while True:
        db.set_authorizer(note_reading)
        try:
            db.execute(f"EXPLAIN {statement.plain}")
            return tables
        except (sqlite3.Error, sqlite3.Warning) as error:
            why = str(error)
        finally:
            db.set_authorizer(None)
        name = why.removeprefix("no such table: ")
        found = catalog.find(name) if name != why else None
        if found is None or any(table.name == name for table in tables):
            raise refusal(_explained(why, statement))
        tables.append(Wanted(name, *found))
        try:
            tables[-1].declare(db)
        except sqlite3.Error as error:
            raise ToolError(f"The table {one_line(name)} cannot be queried: {error}.") from error


def _explained(why: str, statement: Statement) -> str:
    if "not authorized" in why or "one statement" in why:
        return f"{READ_ONLY}."
    name = why.removeprefix("no such column: ")
    doubled = any(token.text == f'"{name}"' for token in statement.tokens)
    return (
        one_line(why[:1].upper() + why[1:], 200) + " (text takes 'single quotes')" * doubled + "."
    )


def _failure(error: sqlite3.Error, cpu_s: int) -> str:
    if str(error) == "interrupted":
        return (
            f"The query takes more than the limit of {cpu_s} s. Join on plain columns with =, or "
            "work out the keys first in a WITH … AS MATERIALIZED."
        )
    return f"The query failed: {error}."


def _gathered(
    rows: Iterable[tuple[Cell, ...]], most: int, notes: list[Note]
) -> tuple[list[list[Cell]], int, str]:
    """The first rows, how many there are, and a digest of them all."""
    digest = hashlib.sha256(repr(sorted(note.doubt for note in notes if note.doubt)).encode())
    first, count = [], 0
    for count, row in enumerate(rows, 1):
        if count > MAX_ROWS:
            raise ToolError(f"The answer has more than {MAX_ROWS:,} rows: count or group them.")
        cells = list(map(shown, row))
        digest.update(ascii(cells).encode())
        if count <= most:
            first.append(cells)
    return first, count, digest.hexdigest()


def _footnotes(notes: list[Note], hint: str, rows: list[list[Cell]]) -> list[str]:
    notes = sorted(notes, key=lambda note: not note.doubt)
    lines = [f"{'Doubt' if note.doubt else 'Note'}: {note.text}." for note in notes[:MOST_NOTES]]
    if rest := notes[MOST_NOTES:]:
        doubts = counted(sum(bool(note.doubt) for note in rest), "doubt")
        lines.append(f"{len(rest)} more notes, with {doubts}: ask for fewer columns to see them.")
    if any(NOT_A_NUMBER in row for row in rows):
        lines.append(f"{NOT_A_NUMBER} comes of computing with text.")
    return lines + [f"{hint}."] * bool(hint)


def _text(
    names: list[str],
    rows: list[list[Cell]],
    count: int,
    notes: list[str],
    limit: int,
    secrets: Secrets,
) -> str:
    def cut(text: str, width: int) -> str:
        text = secrets.hide(text)
        return text if len(text) <= width else text[: width - 1] + "…"

    width = max(SHOWN_CELL, limit // (2 * len(names) * max(len(rows), 1)))
    footer = cut("\n".join(notes), limit // 2)
    lines = [cut("|".join(one_line(name, 60) for name in names), limit // 4)]
    room = limit - len(footer) - len(lines[0]) - 80
    for row in rows:
        line = "|".join(cut(_cell(cell), width) for cell in row)
        if len(line) >= room and len(lines) > 1:
            break
        lines.append(cut(line, max(room, 20)))
        room -= len(line) + 1
    total = counted(count, "row") + f", of which the first {len(lines) - 1}" * (len(lines) <= count)
    return printable(
        "\n".join([f"{total}:", *lines] if count else [total]) + f"\n{footer}"
    ).rstrip()


def _cell(cell: Cell) -> str:
    """Text is quoted only where it could pass for something else."""
    if cell is None:
        return "NULL"
    text = text_of(cell)
    unclear = not text or text != text.strip() or re.match(r'NULL$|"|(Note|Doubt):', text)
    if unclear or "|" in text or not text.isprintable():
        return json.dumps(text, ensure_ascii=False)
    return text
