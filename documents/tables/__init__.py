"""Files as tables: a read-only query over them, their rows as text, and their outline.

Files are parsed only in the capped process. Every failure is a `ToolError`.

A sheet is one table, with its hidden rows, and a formula is its saved result. An answer's `Note`
says where a file was not taken as it stands, and a `Doubt` why the answer may be wrong.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from longdesk.core.errors import ToolError
from longdesk.core.secrets import Secrets
from longdesk.core.text import one_line
from longdesk.documents import limits
from longdesk.documents.confined import confined
from longdesk.documents.tables.grid import TableFile

__all__ = ["Answer", "Rows", "TableFile", "outline", "query", "read_rows"]

NO_SECRETS = Secrets()


@dataclass(frozen=True)
class Answer:
    text: str
    digest: str
    """Of every row, shown or not, and of every doubt. How the files spell values is no part."""
    rows: int
    used: tuple[int, ...] = ()
    """The indexes of the files that the query read."""


@dataclass(frozen=True)
class Rows:
    columns: list[str]
    rows: list[tuple[int, list[str]]]
    """Each with its number in the file."""
    notes: Sequence[str] = ()
    """What was left out, such as a totals row, and what is in doubt."""
    name: str = ""
    """Of the table that was read, however it was asked for."""
    written: Mapping[str, str] = field(default_factory=dict)
    """For a needed column that others might read otherwise, the form that it is in, or `?`."""
    forms: Mapping[str, list[str]] = field(default_factory=dict)
    """The cells of each needed column that was named with a form, as in `Due:iso`."""
    doubts: Sequence[str] = ()
    """For each other one, why it cannot simply be entered as it is written."""


def query(
    files: Sequence[TableFile],
    sql: str,
    secrets: Secrets = NO_SECRETS,
    limit: int = limits.DEFAULT_LIMIT,
    check: Callable[[], None] = lambda: None,
) -> Answer:
    """In at most `limit` characters."""
    found = _ask(
        "engine:answer_once", files, sql, limit, limits.MAX_CPU_S, secrets=secrets, check=check
    )
    return Answer(**found | {"used": tuple(found["used"])})


def read_rows(
    file: TableFile,
    sheet: str | None = None,
    secrets: Secrets = NO_SECRETS,
    check: Callable[[], None] = lambda: None,
    needed: Collection[str] | None = None,
) -> Rows:
    """Cells as a person would type them. A faulty cell is refused, if its column is `needed`."""
    columns, rows, *more = _ask("rows:typed", [file], sheet, needed, secrets=secrets, check=check)
    return Rows(columns, [(number, cells) for number, cells in rows], *more)


def outline(
    file: TableFile, secrets: Secrets = NO_SECRETS, check: Callable[[], None] = lambda: None
) -> str:
    """Its tables and their columns, in one line."""
    return str(_ask("catalog:outline", [file], secrets=secrets, check=check))


def _ask(
    function: str,
    files: Sequence[TableFile],
    *arguments: Any,
    secrets: Secrets,
    check: Callable[[], None],
) -> Any:
    for file in files:
        if file.path.stat().st_size > limits.MAX_BYTES:
            most = limits.MAX_BYTES // limits.MB
            raise ToolError(f"Cannot read {one_line(file.name)}: it is larger than {most} MB.")
    copies = [
        replace(file, path=file.path.resolve(), wal=file.wal and file.wal.resolve())
        for file in files
    ]
    try:
        return confined(f"{__name__}.{function}", copies, *arguments, secrets=secrets, check=check)
    except ToolError as error:
        if str(error).startswith("it "):  # The process itself failed, and cannot say at which file.
            names = one_line(" with ".join(file.name for file in files), 1000)
            raise ToolError(f"Cannot read {names}: {error}.") from error
        raise
