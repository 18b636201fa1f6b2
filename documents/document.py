"""The one shape that every format is read into: named parts, made of numbered lines."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from longdesk.core.secrets import Secrets
from longdesk.core.tool import Image
from longdesk.core.vision import Vision
from longdesk.documents.looks import Look, Span
from longdesk.documents.request import ReadRequest

if TYPE_CHECKING:
    from longdesk.documents.sheets import Sheet


@dataclass(frozen=True)
class Source:
    path: Path
    name: str
    """What the guest calls it."""
    request: ReadRequest
    vision: Vision = field(default_factory=Vision)
    wal: Path | None = None
    """A database's write-ahead log."""
    is_member: bool = False
    secrets: Secrets = field(default_factory=Secrets)
    compared: bool = False
    """It is read for a comparison, which needs no pictures."""


class Line(NamedTuple):
    number: int | None
    """The lines of one page or slide share a number. Formatting has none."""
    text: str
    """The content alone."""
    styled: str = ""
    """The content with its formatting, if it has any."""
    spans: Sequence[Span] | None = None
    """What two versions are compared by, if not by `text`. Empty for a line that is left out."""

    def after(self, prefix: str) -> "Line":
        text, styled = (each and prefix + each for each in (self.text, self.styled))
        return Line(self.number, text, styled, self.compared)

    @property
    def compared(self) -> Sequence[Span]:
        return (Span(self.text, {}),) if self.spans is None else self.spans


@dataclass(frozen=True)
class Part:
    name: str
    heading: str
    lines: Callable[[int], Iterable[Line]]
    """Given a number, the lines from there on. Earlier ones may come too."""
    last: int = 0
    """The highest number."""
    view: Literal["content", "formatting"] = "content"
    show_tail: bool = False
    """Its end matters, as a log's or a table's does, and is cheap to reach."""
    unit: str = "line"
    """What a number stands for."""
    aside: bool = False
    """Searched and compared, but shown only when asked for by name."""


@dataclass(frozen=True)
class Document:
    summary: str
    parts: Sequence[Part] = ()
    images: tuple[Image, ...] = ()
    unread: Callable[[], Iterable[str]] = tuple
    """What it holds that no part has as text. Asked after the parts have been read."""
    doubts: Callable[[], Iterable[str]] = tuple
    """Why what was read may mislead. Also asked afterwards, and always shown."""
    facts: Look = field(default_factory=dict)
    """What is compared of the file as a whole."""
    uncompared: str = ""
    """What could change without a change in its parts or facts."""
    program: str = ""
    """What saved it."""
    sheets: Sequence["Sheet"] = ()
    kind: str = ""
    """Its format, as `formats` names it."""


def fact(text: str, meaning: str | None = None, look: Look | None = None) -> Line:
    """A line that is shown as `text`, and compared as `meaning` with that look."""
    return Line(None, text, spans=(Span(text if meaning is None else meaning, look or {}),))


def remark(text: str) -> Line:
    """A line that is not compared, as others hold what it means."""
    return Line(None, text, spans=())


def _at(number: int | None, line: Line | str) -> Line:
    return Line(number, line) if isinstance(line, str) else Line(number, *line[1:])


def numbered(name: str, heading: str, texts: Sequence[Line | str], **options: Any) -> Part:
    def lines(first: int) -> Iterable[Line]:
        return (_at(index + 1, texts[index]) for index in range(first - 1, len(texts)))

    return Part(name, heading, lines, len(texts), **options)


def paged(
    name: str, heading: str, count: int, texts: Callable[[int], Iterable[Line | str]], unit: str
) -> Part:
    """`texts` gives the lines of the page or slide at an index."""

    def lines(first: int) -> Iterable[Line]:
        return (_at(at + 1, text) for at in range(first - 1, count) for text in texts(at))

    return Part(name, heading, lines, count, unit=unit)


def formatting(name: str, heading: str, texts: Callable[[], Iterable[Line | str]]) -> Part:
    return Part(name, heading, lambda _: (_at(None, text) for text in texts()), view="formatting")


def column_number(letters: str) -> int:
    """From 1. openpyxl has this too, but takes long to load."""
    return sum((ord(it) - ord("A") + 1) * 26**at for at, it in enumerate(reversed(letters)))


def joined(lines: Iterable[Line], separator: str) -> Line:
    """Several lines as one, such as the cells of a table's row."""
    lines = list(lines)
    spans: list[Span] = []
    for index, line in enumerate(lines):
        spans += [Span(separator, {})] * bool(index) + list(line.compared)
    text = separator.join(line.text for line in lines)
    return Line(None, text, separator.join(line.styled or line.text for line in lines), spans)


def quoted(text: str) -> str:
    return '"' + text.replace('"', '\\"') + '"'


def listed(*items: str | None, separator: str = ", ") -> str:
    return separator.join(filter(None, items))


def ranges(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """The first and last of each run of ascending neighbours."""
    found: list[tuple[int, int]] = []
    for number in numbers:
        if found and 0 <= number - found[-1][1] <= 1:
            found[-1] = found[-1][0], number
        else:
            found.append((number, number))
    return found


def some_of(items: Sequence[str], most: int = 8) -> str:
    if len(items) <= most:
        return ", ".join(items)
    return f"{', '.join(items[: most - 1])}, … {items[-1]} ({len(items):,} places)"


def places(noun: str, numbers: Iterable[int], name: Callable[[int], str] = str) -> str:
    """Such as `rows 2-5, 9`."""
    runs = ranges(numbers)
    names = [name(first) + f"-{name(last)}" * (last > first) for first, last in runs]
    return f"{noun}{'s' * (len(runs) > 1 or runs[0][0] != runs[0][1])} {some_of(names)}"
