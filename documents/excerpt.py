"""Choosing the lines that a request asks for, and fitting them into a limit.

Every line of the file follows a `|`, with control characters escaped, so that a file cannot pose as
our own words. Wherever something is cut, a note gives the options that fetch it.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, pairwise, takewhile

from longdesk.core.errors import ToolError
from longdesk.documents.document import Document, Line, Part, listed, quoted
from longdesk.documents.request import Reading, ReadRequest

MIN_SHARE = 500
NOTE_ROOM = 110
TAIL_LINES = 5
AROUND_MATCH = 200
MAX_TITLE = 300
FIRST_WORDS = 24
DIGIT = re.compile(r"\d")
SETTINGS = re.compile(r" *(?:\(row \d+\) )?(\[[^]]{8,}\])")
AS_TYPED = str.maketrans("‘’“”\u2010", "''\"\"-", "\xad\u200b")
# Whatever could start a line, drive a terminal or hide among other text. Tabs stay.
INVISIBLE = re.compile(
    r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ufeff\ud800-\udfff]"
)


def visible(text: str) -> str:
    return INVISIBLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def shortened(text: str, length: int = MAX_TITLE) -> str:
    text = visible(text[: length + 1])
    return text if len(text) <= length else text[: length - 1] + "…"


def excerpt(document: Document, request: ReadRequest, limit: int) -> Reading:
    parts = _chosen(document.parts, request)
    output = [shortened(document.summary, min(2 * MAX_TITLE, limit // 3))]
    several = sum(not part.aside for part in document.parts) > 1
    extracts: list[_Extract] = []
    left_out, spare = [], limit - len(output[0])
    for part in parts:
        is_full = bool(extracts) and spare < MIN_SHARE
        if is_full and not request.pattern:
            left_out.append(part.name)
            continue
        extract = _Extract.of(part, request, 0 if is_full else limit, several or part.aside)
        if is_full:
            left_out += [part.name] * bool(extract.lines)
        elif extract.lines or _worth_a_heading(extract):
            extracts.append(extract)
            spare -= min(extract.size, MIN_SHARE)
    found = any(extract.lines for extract in extracts)
    notes = [shortened(note, limit // 4) for note in _notes(document, request, left_out, found)]
    closing = [f"[{note}]" for note in notes]
    room = limit - sum(len(line) + 1 for line in output + closing)
    quotes: list[str] = []
    for extract, share in zip(extracts, _shares(extracts, room), strict=True):
        shown = extract.fitted(share)
        output += extract.heading + [_printed(line) for line in shown]
        quotes += [line.text for line in shown if not isinstance(line, _Note)]
    return Reading("\n".join(output + closing), document.images, tuple(quotes))


def _notes(
    document: Document, request: ReadRequest, left_out: list[str], found: bool
) -> Iterator[str]:
    """An absence is claimed only of what was read whole."""
    if left_out:
        names = ", ".join(dict.fromkeys(map(quoted, left_out)))
        yield f"{'More matches' if request.pattern else 'Not shown'}, ask by part: {names}"
    yield from document.doubts()
    narrowed = request.start or request.end or request.offset or request.cells
    if not request.pattern:
        if document.parts and not found and narrowed:
            yield "Nothing is in that range"
        return
    others = any(part.view == "formatting" for part in document.parts)
    unread = listed(
        "the rest of the file"
        * bool(not found and (narrowed or request.part or request.view == "formatting")),
        "formatting and layout, with any charts and cell comments"
        * bool(others and request.view == "content"),
        "numbers and dates as their formats display them"
        * bool(document.sheets and DIGIT.search(request.pattern)),
        *document.unread(),
        separator="; ",
    )
    if unread:
        yield f"{'No match in what was searched. ' * (not found)}Not searched: {unread}"
    elif not found:
        yield f"No line matches {shortened(request.pattern, 80)}"


def _view(request: ReadRequest) -> str | None:
    return request.view or ("content" if request.start or request.end else None)


class _Note(Line):
    """Our own words among a file's lines."""


def _printed(line: Line) -> str:
    return line.text if isinstance(line, _Note) else f"{line.number or ''}| {line.text}"


def _size(lines: Iterable[Line]) -> int:
    return sum(len(_printed(line)) + 1 for line in lines)


def _chosen(parts: Sequence[Part], request: ReadRequest) -> Sequence[Part]:
    if (name := request.part) is not None:
        names = list(dict.fromkeys(part.name for part in parts))
        same = [known for known in names if known.casefold() == name.casefold()]
        if not same:
            known = shortened(", ".join(map(quoted, names)), 2000) or "none"
            raise ToolError(f"it has no part {quoted(name)}. Its parts: {known}")
        parts = [part for part in parts if part.name == (name if name in same else same[0])]
    elif not request.pattern or request.start or request.end or request.cells:
        parts = [part for part in parts if not part.aside]
    view = _view(request)
    return [part for part in parts if view in (None, part.view) or _has_both(part, view)]


def _has_both(part: Part, view: str | None) -> bool:
    """A paragraph's or a slide's formatting is in its own lines."""
    return view == "formatting" and part.unit in ("paragraph", "slide")


@dataclass(frozen=True)
class _Extract:
    """The asked-for lines of one part, up to just past what could ever be shown."""

    part: Part
    request: ReadRequest
    lines: list[Line]
    one_of_many: bool

    @classmethod
    def of(cls, part: Part, request: ReadRequest, limit: int, one_of_many: bool) -> "_Extract":
        lines, size = [], 0
        for line in _skipping(_selected(part, request), request.offset):
            lines.append(line)
            if (size := size + _size([line])) > limit:
                break
        return cls(part, request, lines, one_of_many)

    @property
    def heading(self) -> list[str]:
        return [f"## {shortened(self.part.heading)}"] if self.part.heading else []

    @property
    def size(self) -> int:
        return sum(len(text) + 1 for text in self.heading) + _size(self.lines)

    def fitted(self, share: int) -> list[Line]:
        if self.size <= share or not self.lines:
            return self.lines
        room = share - (self.size - _size(self.lines)) - NOTE_ROOM - len(self.part.name[:MAX_TITLE])
        tail = self._tail(room // 4)
        room -= _size(tail)
        shown: list[Line] = []
        for line in self.lines:
            if _size([line]) > room:
                break
            shown.append(line)
            room -= _size([line])
        if line.number != self.lines[0].number:
            onward = f"start={line.number}" + (", offset=0" if self.request.offset else "")
        else:
            offset = self.request.offset + sum(len(line.text) + 1 for line in shown)
            if not shown:
                shown = [Line(line.number, line.text[: max(room - 12, 1)])]
                offset += len(shown[0].text)
            onward = f"offset={offset}"
        if self.one_of_many:
            name = quoted(shortened(self.part.name))
            # A start asks for the content alone, and keeps the formatting within its lines.
            view = self.request.view or (self.part.view == "formatting" and self.part.view)
            start = not (view or self.request.start or onward.startswith("start"))
            onward = listed(
                f"part={name}", f'view="{view}"' * bool(view), "start=1" * start, onward
            )
        tail = [late for late in tail if (late.number or 0) > (line.number or 0)]
        return [*shown, _Note(None, f"[Cut. For the rest, ask again with {onward}]"), *tail]

    def _tail(self, room: int) -> list[Line]:
        asked = self.request
        if not self.part.show_tail or asked.start or asked.end or asked.pattern or asked.offset:
            return []
        tail = list(_selected(self.part, asked.model_copy(update={"start": -TAIL_LINES})))
        while tail and _size(tail) > room:
            del tail[0]
        return tail


def _worth_a_heading(extract: _Extract) -> bool:
    """That a sheet or table is empty is worth knowing; that it has no formats or match is not."""
    return extract.part.view == "content" and not extract.request.pattern


def _shares(extracts: Sequence[_Extract], room: int) -> list[int]:
    """Equal shares, with what a short part does not need passed on to the longer ones."""
    shares = [0] * len(extracts)
    by_size = sorted(range(len(extracts)), key=lambda index: extracts[index].size)
    for served, index in enumerate(by_size):
        shares[index] = min(extracts[index].size, room // (len(extracts) - served))
        room -= shares[index]
    return shares


def _selected(part: Part, request: ReadRequest) -> Iterator[Line]:
    start = request.start or 1
    first = max(1, part.last + 1 + start) if start < 0 else start
    lines: Iterable[Line] = (x for x in part.lines(first) if (x.number or first) >= first)
    if end := request.end:
        lines = takewhile(lambda line: (line.number or 0) <= end, lines)
    plain = request.view == "content"
    pattern = _compiled(request.pattern) if request.pattern else None
    if pattern:
        lines = (_wrapped if part.unit == "page" else _matching)(lines, pattern, plain)
    settings = ""
    for line in lines:
        text = line.text if plain else line.styled or line.text
        if not text and line.spans is not None and (plain or part.unit != "paragraph"):
            continue
        if request.view == "formatting" and part.view == "content" and not pattern:
            text = _first_words(text, line.text)
        found = SETTINGS.match(text) if text != line.text and "[" not in line.text[:20] else None
        if found and found[1] == settings and not pattern:
            text = text.replace(settings, "[same]", 1)
        settings = found[1] if found else ""
        yield Line(line.number, visible(_around(pattern, text) if pattern else text))


def _first_words(styled: str, content: str) -> str:
    """Enough of each paragraph in a line to know it by."""
    for piece in re.split(r' [|¶] | \{"|^\(row \d+\) ', content):
        if len(piece := piece.strip()) > 2 * FIRST_WORDS:
            styled = styled.replace(piece, piece[:FIRST_WORDS] + "…", 1)
    return styled


def _matching(lines: Iterable[Line], pattern: re.Pattern[str], plain: bool) -> Iterator[Line]:
    for line in lines:
        if (
            pattern.search(line.text)
            or (line.styled and not plain and pattern.search(line.styled))
            or (not line.text.isascii() and pattern.search(_as_typed(line.text)))
        ):
            yield line


def _wrapped(lines: Iterable[Line], pattern: re.Pattern[str], plain: bool) -> Iterator[Line]:
    """On a page, a phrase may run on into the next line."""
    for number, group in groupby(lines, lambda line: line.number):
        page = list(group)
        found = list(_matching(page, pattern, plain))
        texts = (line.text.strip() for line in page)
        pairs = (f"{one}{' ' * (one[-1:] != '-')}{other}" for one, other in pairwise(texts))
        yield from found or _matching((Line(number, text) for text in pairs), pattern, plain)


def _as_typed(text: str) -> str:
    """Without ligatures, special spaces and separate accents, which look like what is sought."""
    return unicodedata.normalize("NFKC", text).translate(AS_TYPED)


def _skipping(lines: Iterable[Line], characters: int) -> Iterator[Line]:
    for line in lines:
        if characters <= len(line.text):
            yield Line(line.number, line.text[characters:])
        characters = max(0, characters - len(line.text) - 1)


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise ToolError(f"the pattern is not a regular expression: {error}") from error


def _around(pattern: re.Pattern[str], text: str) -> str:
    """Of a very long line, only the stretches near its first matches."""
    if len(text) <= 10 * AROUND_MATCH:
        return text
    spans: list[list[int]] = []
    for match in islice(pattern.finditer(text), 50):
        begin, end = max(0, match.start() - AROUND_MATCH), match.end() + AROUND_MATCH
        if spans and begin <= spans[-1][1]:
            spans[-1][1] = end
        else:
            spans.append([begin, end])
    if not spans:
        return text
    middle = " … ".join(text[begin:end] for begin, end in spans)
    return "…" * (spans[0][0] > 0) + middle + "…" * (spans[-1][1] < len(text))
