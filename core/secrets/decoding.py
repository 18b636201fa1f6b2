"""Undoes what tools do to text, layer by layer, and remembers where each byte came from."""

import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

Match = re.Match[bytes]
COLOUR = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]")
DUMP_ROW = re.compile(rb"(?m)^(?:[0-9a-f]{4,8}:|[0-9a-f]{6,8})( .+)\n?")
ESCAPE = re.compile(
    rb"%[0-9a-fA-F]{2}|&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z]{2,16});|0x[0-9a-fA-F]{2},"
    rb"|\\(?:u[dD][89abAB][0-9a-fA-F]{2}\\u[0-9a-fA-F]{4}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}"
    rb"|x[0-9a-fA-F]{2}|[0-3][0-7]{2}|[\\0abfnrtv])"
)
TAG = re.compile(rb"</?[A-Za-z][^<>]{0,300}>")
OD_CHARACTERS = re.compile(rb"(?:   .|  \\.| [0-3][0-7]{2})+")
OD_WORDS = re.compile(rb"(?: [01][0-7]{5})+")
HEX_IN_ORDER = re.compile(rb"(?: [0-9a-fA-F]{2}\b){2,16}|(?: (?:[0-9a-fA-F]{2})+\b)+")
HEX_WORDS = re.compile(rb"(?:  ?(?:[0-9a-f]{2})+\b)+")


def _unescaped(match: Match) -> bytes:
    escape = match[0]
    if escape.startswith(b"&"):
        return html.unescape(escape.decode()).encode()
    if not escape.startswith(b"\\"):
        return bytes.fromhex(escape.rstrip(b",")[-2:].decode())
    text = escape.decode("unicode_escape")
    if escape[1:2] in b"uU":
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()
    return text.encode("latin-1")


def _dumped(match: Match) -> bytes:
    """The bytes in a row of xxd, hexdump or od. Only xxd, with its colon, keeps words in order."""
    row = match[1]
    if match.string[match.start(1) - 1] == ord(":"):
        found = HEX_IN_ORDER.match(row)
        return bytes.fromhex(found[0].decode()) if found else match[0]
    if OD_CHARACTERS.fullmatch(row):
        cells = (row[at : at + 4].strip() or b" " for at in range(0, len(row), 4))
        return b"".join(
            bytes([int(cell, 8)]) if len(cell) == 3 else ESCAPE.sub(_unescaped, cell)
            for cell in cells
        )
    if OD_WORDS.fullmatch(row):
        return b"".join(int(word, 8).to_bytes(2, "little") for word in row.split())
    if found := HEX_WORDS.match(row):
        return b"".join(bytes.fromhex(word)[::-1] for word in found[0].decode().split())
    return match[0]


def _nothing(match: Match) -> bytes:
    return b""


STEPS = (
    (COLOUR, _nothing),
    (DUMP_ROW, _dumped),
    (ESCAPE, _unescaped),
    (ESCAPE, _unescaped),
    (TAG, _nothing),
)


@dataclass
class Layer:
    data: bytes
    made_from: "tuple[Layer, re.Pattern[bytes], Callable[[Match], bytes]] | None" = None

    def origin(self, start: int, end: int) -> tuple[int, int]:
        """Where a stretch of this layer is in the first one."""
        if self.made_from is None:
            return start, end
        return self.made_from[0].origin(self._above(start)[0], self._above(end - 1)[1])

    def _above(self, at: int) -> tuple[int, int]:
        _, end, old_start, old_end = self._changes[bisect_right(self._changes, (at + 1,)) - 1]
        return (old_start, old_end) if at < end else (old_end + at - end, old_end + at - end + 1)

    @cached_property
    def _changes(self) -> list[tuple[int, int, int, int]]:
        """Each replacement's start and end here, then above. Only a find has them worked out."""
        assert self.made_from
        above, pattern, decode = self.made_from
        changes, shift = [(0, 0, 0, 0)], 0
        for match in pattern.finditer(above.data):
            (start, end), new = match.span(), decode(match)
            if new != match[0]:
                changes.append((start + shift, start + shift + len(new), start, end))
                shift += len(new) - (end - start)
        return changes


def layers(data: bytes) -> Iterator[Layer]:
    """The data itself, and then as it reads after each step that changes it."""
    yield (layer := Layer(data))
    for pattern, decode in STEPS:
        if (decoded := pattern.sub(decode, layer.data)) != layer.data:
            yield (layer := Layer(decoded, (layer, pattern, decode)))
