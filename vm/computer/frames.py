"""The host's copy of a guest's screen. Only the bands of rows that changed cross the link."""

from itertools import compress
from typing import Literal

from isal import isal_zlib
from PIL import Image
from pydantic import BaseModel, Field

from longdesk.core.errors import GuestFault
from longdesk.vm.guest.desktop.frames import BAND_ROWS, PIXEL_BYTES, Frame, strips

MOST_BYTES = 400_000_000
"""Three 8K monitors."""
MOST_ROWS = 2**16


class Update(BaseModel):
    width: int = Field(gt=0)
    height: int = Field(gt=0)
    stride: int = Field(gt=0)
    layout: Literal["BGRX", "BGR;16"]
    sums: list[int]
    fresh: list[int]
    at_rest: bool = True

    @property
    def changed(self) -> tuple[int, int, int, int] | None:
        """The box from the first row that changed to the last."""
        if not self.fresh:
            return None
        top, bottom = self.fresh[0] * BAND_ROWS, min(self.height, (self.fresh[-1] + 1) * BAND_ROWS)
        return 0, top, self.width, bottom - top


class Mirror:
    def __init__(self) -> None:
        self.sums: list[int] = []
        self._data = bytearray()

    def apply(self, update: Update, payload: bytes) -> Frame:
        size, band = update.stride * update.height, update.stride * BAND_ROWS
        damaged = GuestFault("The machine sent a damaged picture of its screen.")
        too_large = size > MOST_BYTES or update.height > MOST_ROWS
        if too_large or update.stride < update.width * PIXEL_BYTES[update.layout]:
            raise damaged
        tops = [index * band for index in update.fresh]
        if tops != sorted(set(tops)) or not all(0 <= top < size for top in tops):
            raise damaged
        rows = [at for top in tops for at in range(top, min(size, top + band), update.stride)]
        data = self._data.copy() if len(self._data) == size else bytearray(size)
        try:
            _unsqueeze(payload, data, rows, update.stride)
        except (isal_zlib.error, ValueError) as error:  # type: ignore[misc]
            raise damaged from error
        self._data, self.sums = data, update.sums
        return Frame(update.width, update.height, data, update.layout)


def _unsqueeze(payload: bytes, data: bytearray, rows: list[int], stride: int) -> None:
    """Writes the rows that start at these places. Raises `ValueError` unless they fit exactly."""
    columns = [(part, part.stop - part.start) for part in strips(stride)]
    at = len(rows) * len(columns)
    given = memoryview(isal_zlib.decompressobj().decompress(payload, at + len(data) + 1))
    row, target = memoryview(bytearray(stride)), memoryview(data)
    for number, start in enumerate(rows):
        for part, width in compress(columns, given[number * len(columns) :]):
            row[part] = given[at : (at := at + width)]
        target[start : start + stride] = row
    if at != len(given):
        raise ValueError("The pixels are not those of the rows.")


def to_image(frame: Frame) -> Image.Image:
    size = frame.width, frame.height
    return Image.frombytes("RGB", size, frame.data, "raw", frame.layout, frame.stride)


def cut(frame: Frame, box: tuple[int, int, int, int]) -> Frame:
    """The part of the box that lies in the frame."""
    left, top, width, height = box
    columns = range(frame.width)[max(0, left) : max(0, left + width)]
    rows = range(frame.height)[max(0, top) : max(0, top + height)]
    size = PIXEL_BYTES[frame.layout]
    starts = (row * frame.stride + columns.start * size for row in rows)
    data = b"".join(frame.data[start : start + len(columns) * size] for start in starts)
    return Frame(len(columns), len(rows), data, frame.layout)
