"""The names by which a query knows the sheets of its files.

q1_sales         the file `Q1 sales.xlsx`, or its first visible sheet
stem_sheet       any sheet or table, also by its own name if no other has that
stem_csv         a second file with that stem, or else stem_2
stem_original    an earlier version beside the present one, or stem_round2
stem_raw         every row as it was written, in columns A, B and so on
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from pathlib import PurePosixPath

from longdesk.core.errors import ToolError
from longdesk.core.secrets import Secrets
from longdesk.core.text import counted, one_line
from longdesk.documents.tables.grid import Grid, Sheet, TableFile
from longdesk.documents.tables.layout import Table, table_in
from longdesk.documents.tables.sources import sheets_of
from longdesk.documents.tables.statement import as_typed

RAW = "_raw"
"""Ends the name of a table's twin, which has every row and cell as written."""
OUTLINE = 400


@dataclass(eq=False)
class Entry:
    name: str
    file: TableFile
    sheet: Sheet

    @cached_property
    def grid(self) -> Grid:
        return self.sheet.read()

    @cached_property
    def table(self) -> Table:
        return table_in(self.grid)


def key(name: str) -> str:
    """So that `sales 2027`, `Sales-2027` and `sales_2027` all name one table."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFC", name)).strip("_").lower()


class Catalog:
    def __init__(self, files: Sequence[TableFile], secrets: Secrets) -> None:
        self.entries: list[Entry] = []
        self._by_key: dict[str, Entry] = {}
        files = list({(file.name, file.version): file for file in files}.values())
        stems = _stems(files)
        opened = [(file, stems[file], sheets_of(file, secrets)) for file in files]
        aliases = []
        for file, stem, sheets in opened:
            for index, sheet in enumerate(sheets):
                full = f"{stem}_{key(sheet.name) or index + 1}"
                names = [full] if index else [stem, full]
                if sheet.known_by_name:
                    names = [key(sheet.name)] * (file is files[0]) + names[::-1]
                taken = self._by_key.keys() | set(stems.values()) - {stem}
                numbered = (f"{full}_{number}" for number in count(2))
                name = next(x for x in chain(names, numbered) if x and x not in taken)
                self._by_key[name] = entry = Entry(name, file, sheet)
                self.entries.append(entry)
                if file.version:
                    dated = f"{stem}_{_version(file)}"
                    names += [each.replace(stem, dated, 1) for each in names]
                aliases += [(alias, entry) for alias in names]
        aliases += [(key(entry.sheet.name), entry) for entry in self.entries]
        claims: dict[str, set[Entry]] = {}
        for alias, entry in aliases:
            claims.setdefault(alias, set()).add(entry)
        self._by_key = {a: e.pop() for a, e in claims.items() if a and len(e) == 1} | self._by_key

    def find(self, name: str) -> tuple[Entry, bool] | None:
        """The table of that name, and whether its raw twin is meant."""
        wanted = key(name)
        if entry := self._by_key.get(wanted):
            return entry, False
        entry = self._by_key.get(wanted.removesuffix(RAW))
        return (entry, True) if entry else None

    def described(self, room: int, first: Sequence[Entry] = ()) -> list[str]:
        """A line for each table. Those for which there is no room are only named, and not read."""
        stems = [PurePosixPath(entry.file.name).stem.lower() for entry in self.entries]
        files = {entry.file for entry in self.entries}
        alike = len(set(stems)) < len(files)
        lines: list[str] = []
        waiting = list(dict.fromkeys([*first, *self.entries]))
        while waiting and sum(map(len, lines)) < room * 0.7:
            entry = waiting.pop(0)
            origin = f", from {entry.file.name} {entry.file.version}".rstrip() * alike
            lines.append(one_line(_described(entry, room * 2 // 3) + origin, room))
        if waiting:
            names = ", ".join(as_typed(entry.name) for entry in waiting)
            lines.append(one_line(f"{len(waiting):,} more: {names}", room // 3))
        return lines


def outline(files: Sequence[TableFile], secrets: Secrets) -> str:
    return "; ".join(Catalog(files, secrets).described(OUTLINE)) or "no tables"


def _described(entry: Entry, room: int) -> str:
    try:
        table = entry.table
    except ToolError as error:
        return f"{as_typed(entry.name)}: {error}"
    columns = ", ".join(map(as_typed, table.names))
    if len(columns) > room:
        columns = f"{columns[:room].rpartition(', ')[0]}, … {len(table.names):,} in all"
    return f"{as_typed(entry.name)}({columns}) {counted(len(table.rows), 'row')}"


def _version(file: TableFile) -> str:
    return key(f"round{file.version}" if file.version.isdigit() else file.version)


def _stems(files: list[TableFile]) -> dict[TableFile, str]:
    """Of two files with one stem the first keeps it, but a present version before a past one."""
    stems: dict[TableFile, str] = {}
    for file in sorted(files, key=lambda file: bool(file.version)):
        stems[file] = next(name for name in _candidates(file, stems) if name not in stems.values())
    return stems


def _candidates(file: TableFile, named: dict[TableFile, str]) -> Iterator[str]:
    path = PurePosixPath(file.name)
    stem = key(path.stem) or "file"
    yield stem
    if file.version:
        own = next((name for other, name in named.items() if other.name == file.name), stem)
        yield f"{own}_{_version(file)}"
    holder = next(PurePosixPath(other.name) for other, name in named.items() if name == stem)
    if path.suffix.lower() != holder.suffix.lower():
        yield key(f"{stem}_{path.suffix}")
    yield from (f"{stem}_{number}" for number in count(2))
