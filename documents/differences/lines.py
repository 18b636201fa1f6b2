"""The differences of all that is not a grid: lines of text, paragraphs, slides and layout."""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, groupby

from rapidfuzz.distance import Indel

from longdesk.core.text import counted, without_middle
from longdesk.documents.differences.pairing import Alignment, Pair, Pairing
from longdesk.documents.differences.report import Finding, Rank, restyled
from longdesk.documents.document import Line, Part, listed, places, quoted
from longdesk.documents.looks import Change, Look, Span, changes

WORD = re.compile(r"\w+|\s+|.", re.S)
CONTEXT = 24
PLACE = ("left", "centre", "top", "width", "height")
MAX_WORDS = 5000
"""In one line's changed stretch, for a comparison word by word."""
REPEATED = 3
"""An edit that is made this often is a finding of its own, and no longer hides the rare ones."""
Edit = tuple[int, int, int, int]
"""Where a stretch of the old text starts and ends, and the stretch that took its place."""


def meaning(line: Line) -> str:
    return line.text if line.spans is None else "".join(span.text for span in line.spans)


class Comparison:
    """Of one part. Places are those of the new version, but for what was removed."""

    def __init__(self, title: str, unit: str, resaved: bool) -> None:
        self._title, self._unit, self._resaved = title, unit, resaved
        self._removed: list[Line] = []
        self._added: list[Line] = []
        self._moved: list[tuple[Line, Line]] = []
        self._edited: dict[Hashable, list[tuple[Line, Line]]] = defaultdict(list)
        self._restyled: dict[tuple[Change, ...], list[tuple[Line, str]]] = defaultdict(list)
        self._whole: list[Finding] = []

    def of_parts(self, old: Part | None, new: Part | None) -> Iterator[Finding]:
        def lines(part: Part | None) -> Iterator[Line]:
            return (line for line in (part.lines(1) if part else ()) if line.spans != ())

        if self._unit in ("slide", "page", "message"):
            self._pages(*(_by_number(lines(part)) for part in (old, new)))
        elif self._unit == "line":
            self._plain(lambda: lines(old), lambda: lines(new))
        else:
            self.add(list(lines(old)), list(lines(new)))
        return self.findings()

    def add(self, old: Sequence[Line], new: Sequence[Line], *, ordered: bool = True) -> None:
        pairing = _paired([meaning(line) for line in old], [meaning(line) for line in new])
        if not ordered:
            pairing.moved.clear()
        self._note(pairing, pairing, dict(enumerate(old)), dict(enumerate(new)))

    def _plain(self, *versions: Callable[[], Iterable[Line]]) -> None:
        """Holds only the lines that differ, so that a text may be larger than the memory."""
        alignment = Alignment(*(array("q", map(hash, map(meaning, each()))) for each in versions))
        wanted = ({at for gap in alignment.gaps for at in gap[side]} for side in (0, 1))
        old, new = (
            {at: line for at, line in enumerate(lines() if some else ()) if at in some}
            for lines, some in zip(versions, wanted, strict=True)
        )
        pairing = alignment.paired(
            lambda at: _words(meaning(old[at])), lambda at: _words(meaning(new[at]))
        )
        self._note(pairing, pairing.others, old, new)

    def _pages(self, old: list[list[Line]], new: list[list[Line]]) -> None:
        was, now = (["\n".join(map(meaning, page)) for page in each] for each in (old, new))
        pairing = _paired(was, now)
        for i, j in sorted(pairing, key=lambda pair: pair[1]):
            self.add(old[i], new[j], ordered=self._unit != "slide")
        self._moved += [(old[i][0], new[j][0]) for i, j in sorted(pairing.moved)]
        for rank, what, pages in (
            (Rank.LOST, "removed", [old[i] for i in pairing.removed]),
            (Rank.ADDED, "added", [new[j] for j in pairing.added]),
        ):
            if lines := [line for page in pages for line in page]:
                shown = (
                    line.text if rank is Rank.LOST else line.styled or line.text for line in lines
                )
                details = (text.strip() for text in shown if text)
                self._whole.append(Finding(rank, self._where(lines), what, len(pages), details))

    def _note(
        self,
        pairing: Pairing,
        pairs: Iterable[Pair],
        old: Mapping[int, Line],
        new: Mapping[int, Line],
    ) -> None:
        self._removed += (old[i] for i in pairing.removed)
        self._added += (new[j] for j in pairing.added)
        self._moved += ((old[i], new[j]) for i, j in pairing.others if (i, j) in pairing.moved)
        for i, j in pairs:
            was, now = meaning(old[i]), meaning(new[j])
            edits = [] if was == now else _edits(was, now)
            if edits:
                swaps = frozenset((was[a:b], now[c:d]) for a, b, c, d in edits)
                self._edited[swaps].append((old[i], new[j]))
            if old[i].spans and new[j].spans and old[i].spans != new[j].spans:
                found = _restyling(old[i].compared, new[j].compared, edits, self._resaved)
                for each, stretch in found.items():
                    self._restyled[each].append((new[j], stretch))

    def findings(self) -> Iterator[Finding]:
        yield from self._whole
        inside = "lost" if self._unit in ("slide", "page", "message", "") else "removed"
        if lines := self._removed:
            details = (self._labelled(line, lines, quoted(meaning(line))) for line in lines)
            yield Finding(Rank.LOST, self._where(lines), inside, len(lines), details)
        if added := self._added:
            what = "gained" if inside == "lost" else "added"
            details = (self._labelled(line, added, _in_full(line)) for line in added)
            yield Finding(Rank.ADDED, self._where(added), what, len(added), details)
        if moved := self._moved:
            details = (f"{old.number} → {new.number} {_brief(meaning(new))}" for old, new in moved)
            where = self._where([old for old, _ in moved])
            yield Finding(Rank.CHANGED, where, "moved", len(moved), details)
        yield from self._edit_findings()
        for found, stretches in self._restyled.items():
            lines = [line for line, _ in stretches]
            quotes = [self._labelled(line, lines, text) for line, text in stretches if text]
            where, what = self._where(lines), f"now {restyled(found)}"
            throughout = all(text == _brief(meaning(line)) for line, text in stretches)
            if throughout and len(quotes) > 1 and self._unit == "paragraph":
                quotes = [f"all of each, from {stretches[0][1]}"]
            yield Finding(Rank.FORMATTING, where, what, len(lines), quotes)

    def _edit_findings(self) -> Iterator[Finding]:
        rare = [pair for pairs in self._edited.values() if len(pairs) < REPEATED for pair in pairs]
        rare.sort(key=lambda pair: pair[1].number or 0)
        for pairs in self._edited.values():
            if len(pairs) >= REPEATED:
                what = f"edited alike ({len(pairs):,})"
                where, example = self._where([new for _, new in pairs]), _edited(*pairs[0])
                yield Finding(Rank.CHANGED, where, what, len(pairs), [example])
        for rank, what, emptied in (Rank.LOST, "emptied", True), (Rank.CHANGED, "edited", False):
            if chosen := [pair for pair in rare if emptied != bool(meaning(pair[1]).strip())]:
                lines = [new for _, new in chosen]
                yield Finding(
                    rank, self._where(lines), what, len(chosen), self._edits(chosen, lines)
                )

    def _edits(self, pairs: list[tuple[Line, Line]], lines: list[Line]) -> Iterator[str]:
        return (self._labelled(new, lines, _edited(old, new)) for old, new in pairs)

    def _where(self, lines: Sequence[Line]) -> str:
        numbers = sorted({line.number for line in lines if line.number})
        found = places(self._unit, numbers) if numbers else ""
        total = f"({counted(len(numbers), self._unit)})" * (len(numbers) > 9)
        return listed(self._title, found, total, separator=" ")

    @staticmethod
    def _labelled(line: Line, among: Sequence[Line], text: str) -> str:
        return f"{line.number} {text}" if among[0].number != among[-1].number else text


def _by_number(lines: Iterable[Line]) -> list[list[Line]]:
    return [list(page) for _, page in groupby(lines, lambda line: line.number)]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _paired(old: Sequence[str], new: Sequence[str]) -> Pairing:
    alignment = Alignment([hash(text) for text in old], [hash(text) for text in new])
    return alignment.paired(lambda at: _words(old[at]), lambda at: _words(new[at]))


def _in_full(line: Line) -> str:
    shown = (line.styled or line.text).strip()
    if line.spans is None or not shown:
        return quoted(shown or meaning(line))
    look = line.compared[0].look
    place = ", ".join(f"{name} {look[name]}" for name in PLACE if name in look)
    return f"{shown} ({place})" if "top" in look and line.text else shown


def _brief(text: str) -> str:
    return quoted(without_middle(text.strip(), 30, 12, "…"))


def _edits(was: str, now: str) -> list[Edit]:
    old, new = WORD.findall(was), WORD.findall(now)
    old_at, new_at = ([0, *accumulate(map(len, words))] for words in (old, new))
    if len(old) * len(new) <= MAX_WORDS**2:
        same = [(x.a, x.b, x.size) for x in Indel.opcodes(old, new).as_matching_blocks()]
    else:
        blocks = Alignment([*map(hash, old)], [*map(hash, new)]).equal
        same = [(a.start, b.start, len(a)) for a, b in blocks] + [(len(old), len(new), 0)]
    edits: list[Edit] = []
    i = j = 0
    for a, b, size in same:
        if (i, j) != (a, b):
            edit = old_at[i], old_at[a], new_at[j], new_at[b]
            if edits and edit[0] - edits[-1][1] < 4:
                start = edits.pop()
                edit = start[0], edit[1], start[2], edit[3]
            edits.append(edit)
        i, j = a + size, b + size
    return edits


def _edited(old: Line, new: Line) -> str:
    """Such as `…the price is ["ten" → "nine"] euros`."""
    was, now = meaning(old), meaning(new)
    edits = _edits(was, now)
    if sum(b - a + d - c + 8 for a, b, c, d in edits) > (len(was) + len(now)) * 0.7:
        return f"{quoted(was)} → {quoted(now)}"
    text, done = "", 0
    for a, b, c, d in edits:
        between = now[done:c]
        head = between[:CONTEXT] if done else ""
        text += min(between, f"{head}…{between[-CONTEXT:]}", key=len)
        text += f"[{quoted(was[a:b])} → {quoted(now[c:d])}]"
        done = d
    return text + min(now[done:], now[done : done + CONTEXT] + "…", key=len)


def _restyling(
    old: Sequence[Span], new: Sequence[Span], edits: list[Edit], resaved: bool
) -> dict[tuple[Change, ...], str]:
    """Each change of look, and the text that it covers if that is not plain from the place."""
    was, now = ([span.look for span in spans for _ in span.text] for spans in (old, new))
    text = "".join(span.text for span in new)
    if not was or not now:
        return {}
    # New words are held against those that they replace, or else those that they follow.
    before: list[Look] = []
    done = 0
    for a, b, c, d in edits:
        model = was[a] if a < b else was[max(a - 1, 0)]
        before += was[done:a] + [model] * (d - c)
        done = b
    before += was[done:]
    stretches: dict[Change, list[list[int]]] = defaultdict(list)
    at = 0
    for _, group in groupby(zip(before, now, strict=True), lambda two: (id(two[0]), id(two[1]))):
        pairs = list(group)
        end = at + len(pairs)
        for change in changes(*pairs[0], resaved) if text[at:end].strip() and all(pairs[0]) else ():
            runs = stretches[change]
            if runs and not text[runs[-1][1] : at].strip(" |¶\n\t"):
                runs[-1][1] = end
            else:
                runs.append([at, end])
        at = end
    by_text: dict[str, list[Change]] = defaultdict(list)
    for change, runs in stretches.items():
        by_text[", ".join(_brief(text[start:end]) for start, end in runs[:20])].append(change)
    return {tuple(found): words for words, found in by_text.items()}
