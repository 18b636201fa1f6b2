"""SQLite tables, with what a running program has committed only to its write-ahead log."""

import sqlite3
import zlib
from collections.abc import Iterator

from longdesk.core.secrets import Secrets
from longdesk.core.text import counted
from longdesk.documents.document import Document, Line, Part, Source, formatting, numbered, quoted

BLOB_PREVIEW = 16


def read(source: Source) -> Document:
    db = sqlite3.connect(source.path.as_uri() + ("" if source.wal else "?immutable=1"), uri=True)
    db.text_factory = lambda data: data.decode(errors="backslashreplace")
    db.executescript("PRAGMA trusted_schema = OFF; PRAGMA query_only = ON")
    schema = db.execute(
        "SELECT type, name, sql FROM sqlite_master"
        r" WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name"
    ).fetchall()
    asked = (source.request.part or "").casefold()
    unread: list[str] = []
    # A view is a program, which may never end, so it runs only when asked for by name.
    parts = [
        _table(db, name, source, unread)
        for kind, name, _ in schema
        if kind == "table" or (kind == "view" and name.casefold() == asked)
    ]
    tables = counted(sum(kind == "table" for kind, _, _ in schema), "table")
    statements = [" ".join(sql.split()) for _, _, sql in schema]
    definitions = formatting("sqlite_schema", "Schema", lambda: statements)
    views = any(kind == "view" and name.casefold() != asked for kind, name, _ in schema)
    unread += ["views (`part` runs one)"] * views
    return Document(f"SQLite database, {tables}", [*parts, definitions], unread=lambda: unread)


def _table(db: sqlite3.Connection, name: str, source: Source, unread: list[str]) -> Part:
    table = '"' + name.replace('"', '""') + '"'
    try:
        count = db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
        columns = [column[0] for column in db.execute(f"SELECT * FROM {table} LIMIT 0").description]
    except sqlite3.OperationalError as error:
        unread.append(f"the table {quoted(name)}")
        return numbered(name, f"Table {quoted(name)} cannot be read: {error}", [])

    def lines(first: int) -> Iterator[Line]:
        rows = db.execute(f"SELECT * FROM {table} LIMIT -1 OFFSET ?", (min(first - 1, count),))
        for number, row in enumerate(rows, first):
            text = ", ".join(_value(each, source.secrets) for each in row)
            if blobs := [x for x in row if isinstance(x, bytes) and len(x) > BLOB_PREVIEW]:
                unread[:] = dict.fromkeys([*unread, "binary values past their first bytes"])
                text += f" checksum {zlib.crc32(b''.join(blobs)):08x}" * source.compared
            yield Line(number, text)

    heading = f"Table {quoted(name)}, {counted(count, 'row')}: {', '.join(columns)}"
    return Part(name, heading, lines, count, show_tail=True, unit="row")


def _value(value: object, secrets: Secrets) -> str:
    if isinstance(value, bytes):
        more = f"… ({len(value):,} bytes)" * (len(value) > BLOB_PREVIEW)
        return f"x'{secrets.masked(value[:1000])[:BLOB_PREVIEW].hex()}'{more}"
    return quoted(value) if isinstance(value, str) else "NULL" if value is None else str(value)
