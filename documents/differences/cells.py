"""What changed in the cells of a sheet, summed up by range."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from longdesk.core.text import counted
from longdesk.documents.differences.formulas import Moves, pattern, plain
from longdesk.documents.differences.grids import Grid, Grids
from longdesk.documents.differences.report import Finding, Rank
from longdesk.documents.document import listed, places, ranges, some_of
from longdesk.documents.sheets import Area, cell_text, letter, same_number

KINDS = {
    "formula lost": Rank.LOST,
    "emptied": Rank.LOST,
    "now an error": Rank.LOST,
    "formula not adjusted to the cells that moved": Rank.LOST,
    "changed": Rank.CHANGED,
    "formula changed": Rank.CHANGED,
    "filled": Rank.ADDED,
    "formula added": Rank.ADDED,
    "same formula, new result": Rank.RESULTS,
    "same formula, saved without its result": Rank.RESULTS,
}
MAX_PATTERNS = 5
LAST_DIGIT = 1e-14
DEFAULT_ARGUMENT = re.compile(r",[01]\)")
"""LibreOffice writes these out."""
CONSTANTS = ("=TRUE()", "=FALSE()")
"""LibreOffice saves a truth value as one of these."""


def areas(columns: Iterable[int], rows: Iterable[int]) -> str:
    blocks = [(across, down) for down in ranges(rows) for across in ranges(columns)]
    return some_of([str(Area(a + 1, c + 1, b + 1, d + 1)) for (a, b), (c, d) in blocks])


class Cells:
    """Places are those of the new version, but for what was removed."""

    def __init__(self, title: str, grids: Grids, moves: Moves) -> None:
        self._title, self._grids, self._moves = title, grids, moves
        self._old, self._new = grids.old, grids.new
        self._old_row = {new: old for old, new in grids.rows}
        self._shifted = bool(grids.rows.removed or grids.rows.added)

    def findings(self) -> Iterator[Finding]:
        yield from self._rows()
        yield from self._columns()
        blocks: dict[tuple[str, str, tuple[int, ...]], list[int]] = defaultdict(list)
        for (kind, column), rows in sorted(self._changed().items()):
            for shape, some in self._by_pattern(kind, column, sorted(rows)).items():
                blocks[kind, shape, tuple(some)].append(column)
        for (kind, shape, down), across in blocks.items():
            size = len(across) * len(down)
            what = kind + ", the same in each" * (bool(shape) and size > 1)
            where = self._at(areas(across, down), f"({counted(size, 'cell')})" * (size > 9))
            details = self._details(kind, across, down, filled=bool(shape))
            yield Finding(KINDS[kind], where, what, size, details)

    def _at(self, *place: str) -> str:
        return listed(self._title, *place, separator=" ")

    def _rows(self) -> Iterator[Finding]:
        pairing = self._grids.rows
        for rank, what, grid, rows in (
            (Rank.LOST, "removed", self._old, pairing.removed),
            (Rank.ADDED, "added", self._new, pairing.added),
        ):
            if rows:
                total = f"(last row {len(self._old.rows)} → {len(self._new.rows)})"
                where = self._at(places("row", (at + 1 for at in rows)))
                yield Finding(rank, where, f"{what} {total}", len(rows), _whole_rows(grid, rows))
        if moved := sorted(pairing.moved):
            details = (f"{old + 1} → {new + 1}" for old, new in moved)
            if len(moved) > 5:
                span = [at + 1 for pair in moved for at in pair]
                where = self._at(f"rows {min(span)}-{max(span)}")
                yield Finding(
                    Rank.CHANGED,
                    where,
                    f"reordered{self._order(span)}",
                    len(moved),
                    self._new_order(span),
                )
            else:
                where = self._at(places("row", (old + 1 for old, _ in moved)))
                yield Finding(Rank.CHANGED, where, "moved", len(moved), details)

    def _new_order(self, span: list[int]) -> Iterator[str]:
        return _whole_rows(self._new, range(min(span) - 1, min(max(span), len(self._new.rows))))

    def _order(self, span: list[int]) -> str:
        def key(value: str) -> tuple[float, str]:
            try:
                return float(value.strip('"')), ""
            except ValueError:
                return float("inf"), value.casefold()

        rows = range(min(span) - 1, min(max(span), len(self._new.rows)))
        for column in range(self._new.width):
            values = [key(value) for row in rows if (value := self._new.value(row, column))]
            for word, ordered in ("ascending", values), ("descending", values[::-1]):
                if values and values[0] != values[-1] and all(a <= b for a, b in pairwise(ordered)):
                    return f", now {word} by {letter(column + 1)}"
        return ""

    def _columns(self) -> Iterator[Finding]:
        source, new_column = self._grids.columns, self._grids.new_column
        for column in range(self._old.width):
            if column not in new_column:
                values = [row.values[column] for row in self._old.rows if row.values[column:]]
                held = [value for value in values if value]
                where = self._at(f"column {letter(column + 1)}")
                yield Finding(
                    Rank.LOST, where, f"removed ({counted(len(held), 'cell')})", 1, held[:3]
                )
        shifts = defaultdict(list)
        for new, old in source.items():
            if new != old and old < self._old.width:
                shifts[new - old].append(old + 1)
        for shift, columns in shifts.items():
            now = places("column", (at + shift for at in columns), letter).partition(" ")[2]
            where = self._at(places("column", columns, letter))
            yield Finding(Rank.CHANGED, where, f"moved to {now}", len(columns))

    def _changed(self) -> dict[tuple[str, int], list[int]]:
        """The rows of each kind of change, by column."""
        found: dict[tuple[str, int], list[int]] = defaultdict(list)
        source = self._grids.columns
        columns = sorted({*source, *range(self._new.width)})
        in_place = all(new == old for new, old in source.items())
        for i, j in self._grids.rows:
            old, new = self._old.rows[i], self._new.rows[j]
            same = old.values == new.values and old.formulas == new.formulas
            if same and ((in_place and not (new.formulas and self._moves.any)) or not new.values):
                continue
            for column in columns:
                at = source.get(column)
                was = "" if at is None else self._old.value(i, at)
                now = self._new.value(j, column)
                if column in new.formulas or at in old.formulas:
                    kind = self._of_formula(i, at, j, column)
                else:
                    kind = _of_value(was, now)
                if kind:
                    found[kind, column].append(j)
        return found

    def _of_formula(self, i: int, at: int | None, j: int, column: int) -> str:
        before = "" if at is None else self._old.rows[i].formulas.get(at, "")
        after = self._new.rows[j].formulas.get(column, "")
        was, now = "" if at is None else self._old.value(i, at), self._new.value(j, column)
        if {before, after} <= {"", *CONSTANTS}:
            return _of_value(was, now)
        if at is None or not before:
            return "formula changed" if was else "formula added"
        if not after:
            return "formula lost"
        if was in (now, "") and before != after and DEFAULT_ARGUMENT.sub(")", after) == before:
            after = before
        alike = before == after or plain(before) == plain(after)
        if self._moves.any and not self._moves.followed(before, after, self._grids):
            sorted_along = (i, at) != (j, column) and pattern(before, i, at) == pattern(
                after, j, column
            )
            # A total over rows that were only sorted stays as it is.
            stayed = alike and (i, at) == (j, column) and ":" in after and not self._shifted
            if not (sorted_along or stayed):
                return (
                    "formula not adjusted to the cells that moved" if alike else "formula changed"
                )
        elif not self._moves.any and not alike:
            return "formula changed"
        if was == now or not was or same_number(was, now):
            return ""
        if not now:
            return "same formula, saved without its result"
        broke = now.startswith("#") and not was.startswith("#")
        return "now an error" if broke else "same formula, new result"

    def _by_pattern(self, kind: str, column: int, rows: list[int]) -> dict[str, list[int]]:
        """A formula that is unlike its neighbours is a finding of its own."""
        if kind not in ("formula added", "formula changed"):
            return {"": rows}
        shapes = [pattern(self._new.rows[row].formulas[column], row, column) for row in rows]
        common = dict(Counter(shapes).most_common(MAX_PATTERNS))
        found = defaultdict(list)
        for row, shape in zip(rows, shapes, strict=True):
            found[shape if common.get(shape, 0) > 1 else ""].append(row)
        return found

    def _details(
        self, kind: str, columns: Sequence[int], rows: Sequence[int], *, filled: bool
    ) -> Iterator[str]:
        if kind.endswith("without its result"):
            return
        # Lone cells first: among a thousand that were meant, they are the likely slips.
        runs = sorted(ranges(rows), key=lambda run: run[0] != run[1])
        for count, row in enumerate(at for first, last in runs for at in range(first, last + 1)):
            if kind == "filled" and len(columns) > 1:
                cells = (f"{letter(at + 1)}:{self._new.value(row, at)}" for at in columns)
                yield f"{row + 1}| {' '.join(cells)}"
                continue
            for column in columns:
                brief = (filled and (count or column != columns[0])) or kind.startswith("same")
                at = self._grids.columns.get(column)
                was = "" if at is None else _cell(self._old, self._old_row[row], at, brief)
                now = _cell(self._new, row, column, brief)
                change = f"{was} → {now}" if was and now else now or f"was {was}"
                if len(columns) * len(rows) > 1:
                    yield f"{letter(column + 1)}{row + 1} {change}"
                else:
                    yield change + self._named(row, column)

    def _named(self, row: int, column: int) -> str:
        """What a reader would know a lone cell by."""
        head = self._new.value(0, column) if row else ""
        first = self._new.value(row, 0) if column else ""
        label = listed(
            *(
                each
                for each in (head and f"under {head}", first and f"beside {first}")
                if len(each) < 50
            )
        )
        return label and f" ({label})"


def _of_value(was: str, now: str) -> str:
    if was == now or ("." in was and "." in now and same_number(was, now, LAST_DIGIT)):
        return ""
    if was and now:
        return "now an error" if now.startswith("#") else "changed"
    return "emptied" if was else "filled"


def _cell(grid: Grid, row: int, column: int, brief: object = False) -> str:
    return cell_text(grid.sheet, grid.rows[row], column, with_formula=not brief)


def _whole_rows(grid: Grid, rows: Sequence[int]) -> Iterator[str]:
    for row in rows:
        cells = ((at, _cell(grid, row, at)) for at in range(len(grid.rows[row].values)))
        shown = " ".join(f"{letter(at + 1)}:{text}" for at, text in cells if text)
        if shown or len(rows) == 1:
            yield f"{row + 1}| " * (len(rows) > 1) + (shown or "(blank)")
