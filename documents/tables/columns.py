"""Reads a column's cells as numbers, dates or text, and says what is in doubt about them.

A value such as 1.234 or 01/02/2027 stays text unless another value or the user's locale settles it.
A database's values are never reinterpreted. The locale does not count for a CSV file with
another separator than the user's own programs would write.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from longdesk.documents.tables import spelling
from longdesk.documents.tables.grid import FAULT, UNSAVED, Cell, Note, cited, text_of
from longdesk.documents.tables.layout import Table

Kind = Literal["number", "date", "boolean", "text", "mixed"]
CLEAN_NUMBERS = re.compile(r"(?:(?:-?(?:0|[1-9]\d{0,17})(?:\.\d+)?+)?+\n)*+", re.A)
THOUSAND = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
CLEAN_DATES = re.compile(r"(?:(?:\d{4}-\d\d-\d\d)?+\n)*+", re.A)
NO_VALUE = re.compile(r"[-–—]+|n/?a|n\.a\.|nan|null|none", re.I)
"""Words for a missing number. Sums pass over them, and over no other text."""
SERIAL_DAYS = range(20_000, 75_000)
SAMPLE = 200
FOREIGN = ((",", ","), (";", "."))
"""A file's separator, and a decimal mark that does not go with it."""


@dataclass
class Column:
    name: str
    values: list[Cell]
    kind: Kind
    notes: list[Note] = field(default_factory=list)
    undecided: set[str] = field(default_factory=set)
    """Texts that could be either of two numbers."""
    padded: str = ""
    """An example, if some of its texts are digits with a leading zero."""


def as_written(table: Table, name: str) -> Column:
    cells = table.column(name)
    values = [_stored(cell) if cell != "" or table.grid.literal else None for cell in cells]
    kinds = set(map(type, values)) - {type(None)}
    kind: Kind = "text" if kinds == {str} else "number" if kinds <= {int, float} else "mixed"
    column = Column(name, values, kind)
    if not table.grid.literal:
        _doubt_faults(column, table, {value for value in values if type(value) is str})
    return column


def understood(table: Table, name: str) -> Column:
    if table.grid.literal:
        return as_written(table, name)
    cells = table.column(name)
    types = set(map(type, cells)) - {type(None)}
    if types <= {int, float}:
        # Whole numbers and cents hold no noise, and most cells are one or the other.
        values = [
            x if x is None or (abs(x) < 1e12 and (x * 100 + 0.5) // 1 / 100 == x) else _stored(x)
            for x in cells
        ]
        column = Column(name, values, "number")
    elif types == {bool}:
        column = Column(name, cells, "boolean")
    elif str not in types and not types & {int, float, bool}:
        iso = {cell: _stored(cell) for cell in set(cells)}
        column = Column(name, [iso[cell] for cell in cells], "date")
    else:
        column = _from_text(table, name, cells, types)
    _doubt_serial_days(column, table)
    return column


def _stored(cell: Cell) -> Cell:
    if type(cell) is float:
        # A spreadsheet shows 15 digits, and the rest is the noise of its arithmetic.
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else float(f"{cell:.15g}")
    return cell if cell is None or isinstance(cell, int | str | bytes) else text_of(cell)


def _tidy(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\u200b", "")
    return text.strip()


def _from_text(table: Table, name: str, cells: list[Cell], types: set[type]) -> Column:
    """Each distinct text is read once."""
    written = {cell: _tidy(cell) for cell in cells if type(cell) is str}
    texts = dict.fromkeys(written.values())
    texts.pop("", None)
    column = Column(name, cells, "text")
    sample = [cell for cell in cells[:: len(cells) // SAMPLE + 1] if cell not in (None, "")]
    sample = [written.get(cell, cell) for cell in sample or texts]
    sample = [cell for cell in sample if not _is_no_value(cell)]
    if padded := next(filter(spelling.is_code, texts), ""):
        column.padded = _where(column, table, lambda cell: written.get(cell) == padded)
    meanings: dict[str, Cell] = {}
    if _most(sample, _is_date):
        column.kind, meanings = "date", _dates(column, table, texts, written)
    elif not padded and _most(sample, spelling.numbers_in):
        meanings = _numbers(column, table, texts, written)
    elif types <= {str, bool} and texts and all(t.lower() in ("true", "false") for t in texts):
        column.kind, meanings = "boolean", {text: text.lower() == "true" for text in texts}
    untidy = (cell for cell, text in written.items() if text and cell != text)
    if column.kind == "text" and (spaced := next(untidy, None)):
        row = table.numbers[cells.index(spaced)]
        column.notes.append(Note(f"has odd spaces or accents (row {row:,}), which were tidied"))
    final = {cell: meanings.get(text, text or None) for cell, text in written.items()}
    other = text_of if column.kind == "text" else _stored
    column.values = [
        final[cell] if type(cell) is str else None if cell is None else other(cell)
        for cell in cells
    ]
    _doubt_faults(column, table, texts)
    if column.kind in ("number", "date"):
        _doubt_strays(column, table, texts.keys() - meanings.keys() - column.undecided)
    return column


def _is_no_value(cell: Cell) -> bool:
    return type(cell) is str and bool(not cell or NO_VALUE.fullmatch(cell) or FAULT.fullmatch(cell))


def _is_date(cell: Cell) -> bool:
    return bool(spelling.date(cell)) if type(cell) is str else hasattr(cell, "year")


def _most(cells: list[Cell], test: Callable[[Cell], object]) -> bool:
    return bool(cells) and sum(bool(test(cell)) for cell in cells) * 2 >= len(cells)


def _numbers(
    column: Column, table: Table, texts: Iterable[str], written: dict[str, str]
) -> dict[str, Cell]:
    separator = table.grid.separator
    meanings: dict[str, Cell]
    pointed = [text for text in texts if "." in text]
    if _all_match(CLEAN_NUMBERS, texts) and not (pointed and all(map(THOUSAND.fullmatch, pointed))):
        meanings = {text: float(text) if "." in text else int(text) for text in texts}
    else:
        read = {text: found for text in texts if (found := spelling.number(text))}
        units = {found.unit for found in read.values()} - {""}
        if len(units) > 1 and any(len(unit) < 3 and unit.isalpha() for unit in units):
            return {}  # Such as 12 A and 12 B, or 5 kg and 300 g.
        mark = _decimal_mark(table, read.values())
        meanings = _settled({text: found.by_mark for text, found in read.items()}, mark, column)
        if column.undecided:
            where = _where(column, table, lambda cell: written.get(cell) in column.undecided)
            words = f"may have a decimal point or a decimal comma ({where}), so it is left as text"
            column.notes.append(Note(f"{words}: use number(x, '.') or number(x, ',')", "mark"))
        if len(units) > 1:
            column.notes.append(Note(f"mixes {', '.join(sorted(units)[:5])}", "units"))
        odd = (text for text, value in meanings.items() if not _is_clean(text, value))
        _remark(column, table, next(odd, None), meanings, written)
    column.kind = "number"
    if meanings and not separator:
        where = _where(column, table, lambda cell: written.get(cell) in meanings)
        column.notes.append(Note(f"has numbers saved as text ({where}), read as numbers"))
    return meanings


def _is_clean(text: str, value: Cell) -> bool:
    return CLEAN_NUMBERS.fullmatch(text + "\n") is not None and float(text) == value


def _all_match(shape: re.Pattern[str], texts: Iterable[str]) -> bool:
    listed = list(texts)
    joined = "\n".join([*listed, ""])
    return joined.count("\n") == len(listed) and shape.fullmatch(joined) is not None


def _decimal_mark(table: Table, numbers: Iterable[spelling.Number]) -> str:
    """As the column shows it, or else the rest of the table, or the kind of file and its user."""
    own = list(numbers)
    if marks := _sole(each.by_mark for each in own):
        return marks
    around = (found.by_mark for text in _texts(table) if (found := spelling.number(text)))
    if marks := _sole(around):
        # Between commas, one that stands in another column may as well be a list's.
        return marks if table.grid.separator != "," or marks == "." else ""
    if any(each.unit in ("$", "£") for each in own):
        return "."
    separator, users = table.grid.separator, table.grid.writing.decimal
    if users:  # Their own programs save with the other separator, so such a file is another's.
        return "" if len(table.names) > 1 and (separator, users) in FOREIGN else users
    if separator == ",":
        return "."
    commas = any(len(set(x.by_mark.values())) > 1 and x.by_mark["."] > x.by_mark[","] for x in own)
    return "" if commas or separator == ";" else "."


def _sole(readings: Iterable[dict[str, Cell]]) -> str:
    """The conventions that some value needs. More than one settles nothing."""
    return "".join({next(iter(each)) for each in readings if len(each) == 1})


def _texts(table: Table) -> Iterator[str]:
    rows = table.rows[:: len(table.rows) // (5 * SAMPLE) + 1]
    return (cell.strip() for row in rows for cell in row if type(cell) is str)


def _settled(readings: dict[str, dict[str, Cell]], way: str, column: Column) -> dict[str, Cell]:
    meanings = {}
    for text, by_way in readings.items():
        if way in by_way:
            meanings[text] = by_way[way]
        elif len(values := set(by_way.values())) == 1:
            meanings[text] = values.pop()
        else:
            column.undecided.add(text)
    return meanings


def _dates(
    column: Column, table: Table, texts: Iterable[str], written: dict[str, str]
) -> dict[str, Cell]:
    if _all_match(CLEAN_DATES, texts):
        return {text: text for text in texts}
    read = {text: found for text in texts if (found := spelling.date(text))}
    order = _sole(read.values()) or _sole(map(spelling.date, _texts(table)))
    users = {"dmy": "d", "mdy": "m"}.get(table.grid.writing.date_order, "")
    # Semicolons come from the countries that put the day first, so such a file is another's.
    is_foreign = users == "m" and table.grid.separator == ";" and len(table.names) > 1
    order = order or ("" if is_foreign else users)
    meanings = _settled(read, order, column)
    if column.undecided:
        where = _where(column, table, lambda cell: written.get(cell) in column.undecided)
        words = f"may have the day or the month first ({where}), so it is left as written"
        column.notes.append(Note(f"{words}: use date_of(x, 'dmy') or date_of(x, 'mdy')", "order"))
        column.undecided |= meanings.keys() if not order else set()
        meanings = meanings if order else {}
    odd = (text for text, iso in meanings.items() if text != iso)
    _remark(column, table, next(odd, None), meanings, written)
    return meanings


def _remark(
    column: Column,
    table: Table,
    text: str | None,
    meanings: dict[str, Cell],
    written: dict[str, str],
) -> None:
    if text is not None:
        where = _where(column, table, lambda cell: written.get(cell) == text)
        column.notes.append(Note(f"is written like {where}, read as {text_of(meanings[text])}"))


def _where(column: Column, table: Table, test: Callable[[Cell], bool]) -> str:
    at = next(at for at, cell in enumerate(column.values) if type(cell) is str and test(cell))
    return f"{cited(column.values[at])} in row {table.numbers[at]:,}"


def _doubt(column: Column, table: Table, texts: set[str], what: str) -> None:
    if texts:
        found = [at for at, value in enumerate(column.values) if value in texts]
        first = ", ".join(
            f"row {table.numbers[at]:,} {cited(column.values[at])}" for at in found[:3]
        )
        words = f"has {what} in {len(found):,} of its rows: {first}{', …' * (len(found) > 3)}"
        column.notes.append(Note(words, f"{what} {len(found)}"))


def _doubt_faults(column: Column, table: Table, texts: Iterable[str]) -> None:
    faults = set(filter(FAULT.fullmatch, texts))
    _doubt(column, table, faults - {UNSAVED}, "an error")
    _doubt(column, table, faults & {UNSAVED}, "a formula with no saved result")


def _doubt_strays(column: Column, table: Table, texts: set[str]) -> None:
    strays = {text for text in texts if not FAULT.fullmatch(text)}
    _doubt(column, table, strays, f"text that is no {column.kind}")


def _doubt_serial_days(column: Column, table: Table) -> None:
    if column.kind == "date" or re.search(r"(?<![a-z])(date|datum|fecha)", column.name, re.I):
        numbers = [value for value in column.values if type(value) in (int, float)]
        if numbers and all(int(value) in SERIAL_DAYS for value in numbers):
            words = f"holds numbers such as {text_of(numbers[0])}; if they are a spreadsheet's days"
            column.notes.append(Note(f"{words}, use date(x + 2415018.5)", "serial"))
