"""What changed in a workbook: its sheets, and the formats and layout of each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from longdesk.core.secrets import Secrets
from longdesk.core.text import counted
from longdesk.documents.differences.cells import Cells, areas
from longdesk.documents.differences.formulas import Moves
from longdesk.documents.differences.grids import Grids
from longdesk.documents.differences.lines import Comparison
from longdesk.documents.differences.report import Finding, Rank, restyled
from longdesk.documents.document import listed, places, quoted, some_of
from longdesk.documents.hiding import hidden_lines
from longdesk.documents.looks import INHERITED, Change, Look, changes
from longdesk.documents.sheets import LAST_ROW, Sheet, Stretch, cell_text, letter

Spots = dict[tuple[tuple[Change, ...], int], list[int]]
"""The rows that have some changes of format, by those and the column."""
SAMPLE_ROWS = 200
ALL_ACROSS = 1000
"""A format that reaches past this column is taken to run to the sheet's edge."""


def compare(
    old: Sequence[Sheet], new: Sequence[Sheet], resaved: bool, secrets: Secrets
) -> Iterator[Finding]:
    source, copies = _paired(old, new)
    for sheet in old:
        if sheet.name not in (each.name for each in source.values()):
            what = f"removed ({counted(sheet.rows, 'row')})"
            yield Finding(Rank.LOST, f"sheet {quoted(sheet.name)}", what)
    kept = [source[sheet.name].name for sheet in new if sheet.name in source]
    if kept != [sheet.name for sheet in old if sheet.name in kept] or len(kept) < len(new):
        notes = {name: f" (new, a copy of {quoted(was.name)})" for name, was in copies.items()}
        names = (quoted(s.name) + notes.get(s.name, " (new)" * (s.name not in source)) for s in new)
        yield Finding(Rank.ADDED, "sheets", f"are now {', '.join(names)}")
    pairs = [Grids((source | copies).get(sheet.name) or _blank(sheet), sheet) for sheet in new]
    moves = Moves([grids for grids in pairs if grids.new.sheet.name in source])
    for grids in pairs:
        before, after = grids.old.sheet, grids.new.sheet
        title = after.name and quoted(after.name)
        if before.name != after.name and after.name in source:
            yield Finding(Rank.CHANGED, f"sheet {quoted(before.name)}", f"renamed to {title}")
        if before.hidden != after.hidden:
            yield Finding(Rank.CHANGED, f"sheet {title}", "hidden" if after.hidden else "unhidden")
        yield from Cells(title, grids, moves).findings()
        yield from _stale(title, grids)
        yield from _formats(title, grids, resaved)
        yield from _sizes(title, grids, resaved)
        if found := changes(before.settings, after.settings, resaved):
            yield Finding(Rank.FORMATTING, title, f"now {restyled(found)}")
        layout = Comparison(title, "", resaved)
        lines = ([*hidden_lines(each.layout(), secrets)] for each in (before, after))
        layout.add(*([line for line in each if line.spans != ()] for each in lines), ordered=False)
        yield from layout.findings()


def _blank(sheet: Sheet) -> Sheet:
    return Sheet(sheet.name, 0, 0, lambda _: (), usual=sheet.usual, settings=sheet.settings)


def _paired(
    old: Sequence[Sheet], new: Sequence[Sheet]
) -> tuple[dict[str, Sheet], dict[str, Sheet]]:
    """The old sheet of each new name, and of each that is a copy. Its first rows tell which."""
    names = {sheet.name for sheet in new}
    source = {sheet.name: sheet for sheet in old if sheet.name in names}
    if not (others := [sheet for sheet in new if sheet.name not in source]):
        return source, {}
    earlier = [(sheet, *_traits(sheet)) for sheet in old]
    offers = []
    for j, sheet in enumerate(others):
        values, layout = _traits(sheet)
        for i, (was, its_values, its_layout) in enumerate(earlier):
            if 2 * len(values & its_values) >= len(its_values):
                unlike = not its_values, len(values ^ its_values), len(layout ^ its_layout)
                offers.append((unlike, j, i, was, bool(values) and values == its_values))
    copies: dict[str, Sheet] = {}
    taken = set(names)
    for _, j, _, was, same in sorted(offers, key=lambda offer: offer[:3]):
        name = others[j].name
        if name in source or name in copies:
            continue
        if was.name not in taken:
            source[name] = was
            taken.add(was.name)
        elif same:
            copies[name] = was
    return source, copies


def _traits(sheet: Sheet) -> tuple[set[str], set[str]]:
    """Sheets with the same values may still differ in their filters, charts and hidden rows."""
    values = {value for row in islice(sheet.cells(1), SAMPLE_ROWS) for value in row.values}
    layout = {line.text for line in sheet.layout()} | set(map(repr, sheet.heights))
    return values - {""}, layout


def _stale(title: str, grids: Grids) -> Iterator[Finding]:
    sheet, rows = grids.new.sheet, grids.new.rows
    stale = sorted(place for place in sheet.computed() if grids.new.value(*place))
    if stale:
        details = (f"{letter(x + 1)}{y + 1} {cell_text(sheet, rows[y], x)}" for y, x in stale)
        what = f"has {counted(len(stale), 'stale result')}"
        yield Finding(Rank.LOST, title, what, len(stale), details)


def _unrolled(stretches: Iterable[Stretch], looks: list[Look]) -> list[Look]:
    looks = list(looks)
    for first, last, look in stretches:
        looks[first - 1 : last] = [look] * len(looks[first - 1 : last])
    return looks


class _Looks:
    """The look of every cell of a sheet. Rows that look the same share one list."""

    def __init__(self, sheet: Sheet, height: int, width: int) -> None:
        self.plain = _unrolled(sheet.column_formats, [sheet.usual] * width)
        self.rows = [self.plain] * height
        known: dict[int, list[Look]] = {}
        for top, bottom, stretches in sheet.formats:
            if id(stretches) not in known:
                known[id(stretches)] = _unrolled(stretches, self.plain)
            count = len(range(top - 1, min(bottom, height)))
            self.rows[top - 1 : top - 1 + count] = [known[id(stretches)]] * count


def _row_pairs(grids: Grids, height: int) -> Iterator[tuple[int | None, int]]:
    """Also those below the last value, which may still be formatted."""
    yield from grids.rows
    yield from ((None, row) for row in grids.rows.added)
    yield from zip(
        range(len(grids.old.rows), height), range(len(grids.new.rows), height), strict=False
    )


def _column_pairs(grids: Grids, width: int) -> list[tuple[int | None, int]]:
    last = max(grids.columns)
    shift = grids.columns[last] - last
    pairs = ((grids.columns.get(at) if at <= last else at + shift, at) for at in range(width))
    return [(old, new) for old, new in pairs if old is None or old < width]


def _formats(title: str, grids: Grids, resaved: bool) -> Iterator[Finding]:
    sheets = grids.old.sheet, grids.new.sheet
    bands = [band for sheet in sheets for band in sheet.formats]
    distinct = {id(band.stretches): band.stretches for band in bands}
    edges = [x for each in distinct.values() for one in each for x in one[:2] if x < ALL_ACROSS]
    width = max([*edges, grids.old.width, grids.new.width]) + 1
    height = max([*(band.top for band in bands), len(grids.old.rows), len(grids.new.rows)]) + 1
    old, new = (_Looks(sheet, height, width) for sheet in sheets)
    columns, usual = _column_pairs(grids, width), [sheets[1].usual] * width
    known: dict[tuple[int, int], list[tuple[tuple[Change, ...], int]]] = {}
    kept: Spots = defaultdict(list)
    fresh: Spots = defaultdict(list)
    for i, j in _row_pairs(grids, height):
        was, now = usual if i is None else old.rows[i], new.rows[j]
        if (key := (id(was), id(now))) not in known:
            pairs = ((usual[0] if x is None else was[x], now[at], at) for x, at in columns)
            known[key] = [(each, at) for a, b, at in pairs if (each := changes(a, b, resaved))]
        for each, column in known[key]:
            is_filled = j < len(grids.new.rows) and grids.new.value(j, column)
            if not is_filled and not changes(old.rows[j][column], now[column], resaved):
                continue  # values were moved over formats that stayed
            if resaved and not is_filled:
                # Programs differ in what they keep of the font of a cell that holds nothing.
                each = tuple(one for one in each if one[0] in ("fill", "border"))
            elif (
                resaved
                and str(is_filled).startswith('"')
                and column not in grids.new.rows[j].formulas
            ):
                # LibreOffice gives typed text its column's number format, which does not show.
                each = tuple(one for one in each if one[0] != "number format")
            if each:
                is_new = i is None or column not in grids.columns or not grids.old.rows
                (fresh if is_new else kept)[each, column].append(j)
    for where, what, size in _by_change(kept):
        yield Finding(Rank.FORMATTING, f"{title} {where}", f"now {what}", size)
    if found := sorted(_by_change(fresh), key=lambda each: -each[2]):
        details = [f"{where} {what}" for where, what, _ in found]
        yield Finding(Rank.FORMATTING, title, "formats of new cells", LAST_ROW, details)


def _by_change(found: Spots) -> Iterator[tuple[str, str, int]]:
    """The ranges of each change, the change in words, and how many cells have it."""
    blocks: dict[tuple[tuple[Change, ...], tuple[int, ...]], list[int]] = defaultdict(list)
    for (each, column), rows in sorted(found.items()):
        blocks[each, tuple(sorted(rows))].append(column)
    by_change: dict[tuple[Change, ...], list[tuple[str, int]]] = defaultdict(list)
    for (each, down), across in blocks.items():
        by_change[each].append((areas(across, down), len(across) * len(down)))
    for each, spots in by_change.items():
        yield some_of([spot for spot, _ in spots]), restyled(each), sum(n for _, n in spots)


def _sizes(title: str, grids: Grids, resaved: bool) -> Iterator[Finding]:
    """Widths, heights and what is hidden."""
    old, new = grids.old.sheet, grids.new.sheet
    height = max(len(grids.old.rows), len(grids.new.rows))
    width = max(grids.old.width, grids.new.width)
    for noun, measure, name, count, pairs, before, after in (
        ("row", "height", str, height, _row_pairs(grids, height), old.heights, new.heights),
        ("column", "width", letter, width, _column_pairs(grids, width), old.widths, new.widths),
    ):
        unset: Look = {measure: INHERITED}
        was, now = (_unrolled(each, [unset] * count) for each in (before, after))
        found = defaultdict(list)
        for i, j in pairs if before or after else ():
            for change in changes(unset if i is None else was[i], now[j], resaved):
                if resaved and change[2] == INHERITED:
                    continue
                found[change if change[0] != measure else (measure, "", "")].append((j + 1, change))
        for (setting, _, value), spots in found.items():
            where = listed(title, places(noun, sorted(at for at, _ in spots), name), separator=" ")
            if setting == measure:
                details = [f"{name(at)} {a} → {b}" for at, (_, a, b) in sorted(spots)[:12]]
                yield Finding(Rank.FORMATTING, where, f"changed in {measure}", len(spots), details)
            else:
                yield Finding(Rank.CHANGED, where, setting if value else f"no longer {setting}")
