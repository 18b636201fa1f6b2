"""Finds what is left of a value after ordinary tools have encoded, wrapped or cut it.

Both the text and each form of the value lose their spacing and quoting. Any eight bytes that they
then share, in any layer of the text, start a piece, which counts if it could hardly be chance.
"""

import base64
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import accumulate, compress, count, groupby, islice
from typing import NamedTuple

from longdesk.core.secrets.decoding import Layer, layers

GRAM = 8
SHORTEST = 4
"""A shorter value is found only as it is, and as a word or number of its own."""
FILLER = b" \t\r\n\0\\'\"+"
KEPT = bytes(byte not in FILLER for byte in range(256))
BLOCK = 256
TELLING = 6
"""In characters drawn at random."""
WORD = re.compile(rb"[a-z]+://|\b[0-9]+\b|[A-Z]?[a-z]{2,}|[A-Z]{3,}|(.)\1*", re.S)
ARMOUR = re.compile(r"-----[A-Z0-9 ]+-----")
HEADING_OR_SETTING = re.compile(r"\s*[\[#]|(?!.*(?i:pass|secret|token|key|pin)).*[:=]\s*[^=\s]")


class Trace(NamedTuple):
    start: int
    end: int
    name: str


class Form(NamedTuple):
    name: str
    data: bytes
    least: int = GRAM
    """The shortest piece that can count."""
    is_base64: bool = False


def _surprise(word: re.Match[bytes]) -> float:
    text = word[0]
    if word[1]:
        return 0.25 if text[0] > 127 else float(word[1] not in b".,:/_-=")
    if text.isdigit():
        return len(list(groupby(text))) / 2
    if not text.isalpha():
        return 0
    consonants = re.split(rb"[aeiouy]", text.lower())
    spoken = len(consonants) - 1 >= len(text) / 4 and max(map(len, consonants)) < 5
    return len(text) / 4 if spoken and len(text) > 2 else len(text)


def _is_telling(piece: bytes) -> bool:
    """`Tr0ub4do` is part of a secret wherever it stands. `password` and `localhost` are not."""
    return sum(map(_surprise, WORD.finditer(piece[:200]))) >= TELLING


def _forms(name: str, value: str) -> Iterator[Form]:
    data, wide = (value.encode(each, "surrogatepass") for each in ("utf-8", "utf-16-le"))
    lines = [line for line in value.splitlines() if len(line.strip()) >= GRAM]
    own_lines = [line for line in lines if not HEADING_OR_SETTING.match(line)]
    for text in (value, *own_lines):
        # The value may itself hold what looks like an escape.
        for part in ARMOUR.split(text):
            if text == part or len(part.strip()) >= GRAM:
                for layer in layers(part.encode(errors="surrogatepass")):
                    if layer.made_from is None or len(layer.data) >= GRAM:
                        yield Form(name, layer.data)
    if not value.isascii():
        yield from (Form(name, wide), Form(name, wide.decode(errors="replace").encode()))
    for digits in (data.hex(), data.hex(":")):
        yield from (Form(name, each.encode(), 12) for each in (digits, digits.upper()))
    for before in range(3):
        # Only these characters do not depend on what surrounds the value.
        own = slice(-(-before * 4 // 3), (before + len(data)) * 4 // 3)
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            yield Form(name, encode(bytes(before) + data)[own], is_base64=True)


def _loosely(form: Form) -> re.Pattern[bytes]:
    """Without regard to spaces, a short form would be found in innocent text."""
    parts = (
        b"[ +]" if byte == ord(" ") else re.escape(bytes([byte]))
        for byte in form.data.strip().replace(b"\0", b"")
    )
    return re.compile((rb"\s{0,2}" if form.is_base64 else rb"""[\0\\'"]{0,4}""").join(parts))


class Finder:
    def __init__(self, values: Mapping[str, str]) -> None:
        self._grams: dict[int, list[Form]] = {}
        self._short: list[tuple[re.Pattern[bytes], Form]] = []
        long_enough = (item for item in values.items() if len(item[1].strip()) >= SHORTEST)
        for form in dict.fromkeys(form for item in long_enough for form in _forms(*item)):
            data = form.data.translate(None, FILLER)
            if len(data) < GRAM or (len(data) < 12 and not _is_telling(data)):
                self._short += [(_loosely(form), form)] * (len(data) > 1)
                continue
            form = form._replace(data=data)
            for gram in {gram for _, grams in _grams(data) for gram in grams}:
                self._grams.setdefault(gram, []).append(form)

    def find(self, data: bytes) -> Iterator[Trace]:
        """In no order, and they may overlap."""
        for layer in layers(data):
            short = ((*at.span(), form) for p, form in self._short for at in p.finditer(layer.data))
            for start, end, form in (*short, *self._pieces(layer)):
                start, end = layer.origin(start, end)
                if form.is_base64:  # The characters on each side hold a few of its bits.
                    start -= data[start - 1 : start].isalnum()
                    end += data[end : end + 1].isalnum()
                    end += data.startswith(b"=", end) + data.startswith(b"==", end)
                yield Trace(start, end, form.name)

    def _pieces(self, layer: Layer) -> Iterator[tuple[int, int, Form]]:
        data = layer.data.translate(None, FILLER)
        hits = sorted(
            at
            for first, grams in _grams(data)
            if not self._grams.keys().isdisjoint(grams)
            for at in compress(count(first, GRAM), map(self._grams.__contains__, grams))
        )
        if not hits:
            return
        place = _Places(layer.data)
        starts = [at for before, at in zip([-2, *hits], hits, strict=False) if at > before + 1]
        ends = [at for at, after in zip(hits, [*hits[1:], -1], strict=False) if after != at + 1]
        for start, last in zip(starts, ends, strict=True):
            piece = data[start : last + GRAM]
            forms = self._grams[memoryview(piece[:GRAM]).cast("Q")[0]]
            forms = sorted(forms, key=lambda form: piece not in form.data)
            if form := next((form for form in forms if _counts(piece, form)), None):
                start, end = place.of(start), place.of(last + GRAM - 1) + 1
                # A column of numbers is not a wrapped value.
                if layer.data.count(b"\n", start, end) <= 1 + len(piece) // 4:
                    yield start, end, form


class _Places:
    """Where each byte was before the filler was taken out."""

    def __init__(self, data: bytes) -> None:
        self._kept = data.translate(KEPT)
        blocks = range(0, len(data), BLOCK)
        self._before = [0, *accumulate(self._kept.count(1, at, at + BLOCK) for at in blocks)]

    def of(self, index: int) -> int:
        block = bisect_right(self._before, index) - 1
        places = compress(count(block * BLOCK), self._kept[block * BLOCK : (block + 1) * BLOCK])
        return next(islice(places, index - self._before[block], None))


def _counts(piece: bytes, form: Form) -> bool:
    if form.data in piece:
        return True
    most_of_it = len(piece) >= max(10, len(form.data) / 2)
    return len(piece) >= form.least and (most_of_it or form.is_base64 or _is_telling(piece))


def _grams(data: bytes) -> Iterator[tuple[int, memoryview]]:
    """Every eight bytes in a row as a number, so that no loop of ours runs over the text."""
    for first in range(min(GRAM, len(data) - GRAM + 1)):
        yield first, memoryview(data)[first : len(data) - (len(data) - first) % GRAM].cast("Q")
