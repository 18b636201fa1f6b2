"""Raw pictures of the screen, and how two of them differ. Needs no display."""

from __future__ import annotations

import struct
import zlib
from dataclasses import dataclass
from itertools import chain, compress
from operator import ne
from typing import Any

BAND_ROWS = 16
STRIP_BYTES = 512
CARET_WIDTH = 3
CARET_HEIGHTS = range(7, 65)
PIXEL_BYTES = {"BGRX": 4, "BGR;16": 2}


@dataclass(frozen=True)
class Frame:
    width: int
    height: int
    data: bytes | bytearray
    layout: str = "BGRX"
    """Pillow's name for the order of the bytes."""

    @property
    def stride(self) -> int:
        return len(self.data) // self.height

    def bands(self) -> list[memoryview]:
        view, size = memoryview(self.data), self.stride * BAND_ROWS
        return [view[start : start + size] for start in range(0, len(view), size)]


def pack(frame: Frame, known: list[int]) -> tuple[dict[str, Any], bytes]:
    """Only the bands of rows whose checksums the host does not already have."""
    bands = frame.bands()
    sums = [zlib.crc32(band, frame.width) for band in bands]
    fresh = [i for i, crc in enumerate(sums) if len(known) != len(sums) or known[i] != crc]
    header = {
        "width": frame.width,
        "height": frame.height,
        "stride": frame.stride,
        "layout": frame.layout,
        "sums": sums,
        "fresh": fresh,
    }
    return header, _squeeze([bands[index] for index in fresh], frame.stride)


def strips(stride: int) -> list[slice]:
    """The parts of a row."""
    return [slice(at, min(at + STRIP_BYTES, stride)) for at in range(0, stride, STRIP_BYTES)]


def _squeeze(bands: list[memoryview], stride: int) -> bytes:
    """A byte for each strip, which says if it differs from the one above, then those that do.

    Most strips of a screen do not, and comparing them is far quicker than deflating them.
    """
    columns = strips(stride)
    row = struct.Struct("".join(f"{part.stop - part.start}s" for part in columns))
    flags, above = bytearray(), (b"",) * len(columns)
    kept: list[bytes] = []
    for parts in chain.from_iterable(map(row.iter_unpack, bands)):
        flags += (differing := bytes(map(ne, parts, above)))
        kept += compress(parts, differing)
        above = parts
    return zlib.compress(b"".join([flags, *kept]), 1)


def differs(before: Frame, after: Frame) -> bool:
    """Whether anything but a blinking caret, which is one thin upright bar, has changed."""
    if (before.width, before.height) != (after.width, after.height):
        return True
    if before.data == after.data:
        return False
    scale = max(1, round(min(after.width, after.height) / 1080))
    stride, pixel_bits = after.stride, PIXEL_BYTES[after.layout] * 8
    old, new = memoryview(before.data), memoryview(after.data)
    changed_bits, rows = 0, []
    for row, start in enumerate(range(0, len(new), stride)):
        line = new[start : start + stride]
        if before.data.startswith(line, start):
            continue
        rows.append(row)
        was = int.from_bytes(old[start : start + stride], "little")
        changed_bits |= was ^ int.from_bytes(line, "little")
        first = ((changed_bits & -changed_bits).bit_length() - 1) // pixel_bits
        last = (changed_bits.bit_length() - 1) // pixel_bits
        if last - first >= CARET_WIDTH * scale or row - rows[0] >= len(rows):
            return True
    return len(rows) // scale not in CARET_HEIGHTS
