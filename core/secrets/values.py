"""Puts marks in the place of a run's secrets, and the values back in the place of marks."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from longdesk.core.errors import ToolError
from longdesk.core.secrets.traces import FILLER, SHORTEST, Finder, Trace

MARK = re.compile(
    r"(?P<encoded>\[encoded )?\$\{(?P<name>\w+)(:(?P<at>\d{1,7}):(?P<length>\d{1,7}))?\}"
    r"(?(encoded)\])"
)
LONGEST_PIN = 6
Span = tuple[int, int, str]
"""A start, an end, and the mark that stands for what is between them."""


def placeholder(name: str) -> str:
    """The shell's own syntax, so that there the value is a variable and never command text."""
    return "${" + name + "}"


def _as_it_is(value: str) -> str:
    if len(value) >= SHORTEST:
        return re.escape(value)
    kind = r"\d" if value.isdigit() else r"\w"
    return f"(?<!{kind}){re.escape(value)}(?!{kind})"


class Secrets:
    """`${NAME}` is a value, `${NAME:4:10}` a part of it, and `[encoded ${NAME}]` another form."""

    def __init__(self, values: Mapping[str, str] | None = None) -> None:
        self.values = {name: value for name, value in (values or {}).items() if value}
        self._marks = {value: placeholder(name) for name, value in self.values.items()}

    def with_variables(self, names: Iterable[str]) -> "Secrets":
        return Secrets({name: os.environ.get(name, "") for name in names} | self.values)

    def hide(self, text: str, shown: slice = slice(None), *, keep_lines: bool = False) -> str:
        """Only the `shown` part is returned, but a value that reaches into it is still found."""
        done, end, _ = shown.indices(len(text))
        parts = []
        for start, stop, mark in self.spans(text):
            if start < end and stop > done:
                breaks = text.count("\n", max(start, done), min(stop, end)) * keep_lines
                parts += [text[done:start], mark, "\n" * breaks]
                done = stop
        return "".join([*parts, text[done:end]])

    def by_name(self, text: str) -> str:
        """For a model's own words, which hold a short value or a part of one only by chance."""

        def named(found: re.Match[str]) -> str:
            return self._marks.get(found[0], found[0]) if len(found[0]) > LONGEST_PIN else found[0]

        return self._exact.sub(named, text) if self.values else text

    def reveal(self, text: str) -> str:
        return MARK.sub(self._meaning, text)

    def refuse_encoded(self, text: str) -> None:
        """Text that is to be written or run must not hold a mark that nothing can be put for."""
        for mark in MARK.finditer(text):
            if mark["encoded"] and mark["name"] in self.values:
                raise ToolError(
                    f"Nothing was done: {mark[0]} stands for an escaped or encoded form of a "
                    "secret, which cannot be put back. Edit only the text around it, or have a "
                    f"command encode {placeholder(mark['name'])} again."
                )

    def masked(self, data: bytes) -> bytes:
        """Of the same length, with stars for any secret."""
        masked = bytearray(data)
        for start, end, _ in self._finder.find(data) if self.values else ():
            masked[start:end] = b"*" * (end - start)
        return bytes(masked)

    def spans(self, text: str) -> list[Span]:
        """In order, and apart from each other. Marks that are already there are left alone."""
        if not self.values:
            return []
        exact = [(*at.span(), self._marks.get(at[0], "")) for at in self._exact.finditer(text)]
        spans = [span for span in exact if span[2]]
        # What is found as it is keeps its own mark, so that `reveal` gives the same text again.
        waiting = exact[::-1]
        for start, end, name in self._traces(text):
            while waiting and waiting[-1][0] < end:
                before, after, _ = waiting[-1]
                spans += self._marked(text, start, before, name)
                start = max(start, after)
                if after > end:
                    break
                waiting.pop()
            spans += self._marked(text, start, end, name)
        return sorted(spans)

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self.values)

    @cached_property
    def _exact(self) -> re.Pattern[str]:
        marks = MARK.pattern.replace(r"\w+", "|".join(map(re.escape, self.values)))
        values = map(_as_it_is, sorted(self._marks, key=len, reverse=True))
        return re.compile("|".join([*values, marks]))

    def _traces(self, text: str) -> Iterator[Trace]:
        """Joined where they overlap, and counted in whole characters."""
        data = text.encode(errors="surrogatepass")
        joined: list[Trace] = []
        for start, end, name in sorted(self._finder.find(data)):
            while data[start] & 0xC0 == 0x80:
                start -= 1
            while end < len(data) and data[end] & 0xC0 == 0x80:
                end += 1
            if joined and start < joined[-1].end:
                joined[-1] = joined[-1]._replace(end=max(end, joined[-1].end))
            else:
                joined.append(Trace(start, end, name))
        done = characters = 0
        for start, end, name in joined:
            first = characters + len(data[done:start].decode(errors="surrogatepass"))
            done, characters = end, first + len(data[start:end].decode(errors="surrogatepass"))
            yield Trace(first, characters, name)

    def _marked(self, text: str, start: int, end: int, name: str) -> list[Span]:
        piece = text[start:end].rstrip("\n")
        if not piece.strip(FILLER.decode()):
            return []
        at = self.values[name].find(piece)
        part, encoded = placeholder(f"{name}:{at}:{len(piece)}"), f"[encoded {placeholder(name)}]"
        return [(start, start + len(piece), part if at >= 0 else encoded)]

    def _meaning(self, mark: re.Match[str]) -> str:
        if mark["name"] not in self.values or mark["encoded"]:
            return mark[0]
        value = self.values[mark["name"]]
        if mark["at"] is None:
            return value
        piece = value[int(mark["at"]) :][: int(mark["length"])]
        # A part too short to be hidden again would spell the value out, bit by bit.
        return piece if self.spans(piece) else mark[0]
