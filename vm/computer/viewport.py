"""The screen as a model is shown it: scaled to its limits, and in the units that it points in."""

import io
import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from isal import isal_zlib
from PIL import Image as Pillow

from longdesk.core.errors import ToolError
from longdesk.core.tool import Image
from longdesk.core.vision import Vision

PNG_MAGIC = b"\x89PNG\r\n\x1a\n"
LARGEST_PNG = 400_000
MOST_ENLARGED = 4


def encode(picture: Pillow.Image, size: tuple[int, int] | None = None) -> Image:
    """Lossless, unless the picture is so like a photograph that JPEG is far smaller."""
    if size and size != picture.size:
        picture = picture.resize(size, Pillow.Resampling.BICUBIC)
    png = _to_png(picture)
    if len(png) > LARGEST_PNG:
        jpeg = io.BytesIO()
        picture.save(jpeg, "JPEG", quality=85, subsampling=0)
        if jpeg.tell() < len(png):
            return Image(jpeg.getvalue(), "image/jpeg", *picture.size)
    return Image(png, "image/png", *picture.size)


def _to_png(picture: Pillow.Image) -> bytes:
    """Unfiltered rows suit flat screens as well as Pillow's choice does, in a tenth of the time."""

    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", isal_zlib.crc32(body))

    # Each row starts with a zero, for "no filter", which the padding of the row before supplies.
    rows = memoryview(picture.tobytes("raw", "RGB", picture.width * 3 + 1))[:-1]
    packer = isal_zlib.compressobj(2)
    packed = packer.compress(b"\0") + packer.compress(rows) + packer.flush()
    header = struct.pack(">II5B", *picture.size, 8, 2, 0, 0, 0)
    return PNG_MAGIC + b"".join(map(chunk, (b"IHDR" + header, b"IDAT" + packed, b"IEND")))


@dataclass(frozen=True)
class Viewport:
    screen: tuple[int, int]
    vision: Vision

    @cached_property
    def shown(self) -> tuple[int, int]:
        return self.vision.fit(*self.screen)

    @property
    def _thousandths(self) -> bool:
        return self.vision.coordinates == "thousandths"

    @property
    def units(self) -> tuple[int, int]:
        return (1000, 1000) if self._thousandths else self.shown

    @property
    def bounds(self) -> str:
        across, down = (units - (not self._thousandths) for units in self.units)
        return f"x runs from 0 to {across} and y from 0 to {down}"

    def to_screen(self, point: Sequence[int]) -> tuple[int, int]:
        """The screen's pixel at the middle of the one that the model pointed at."""
        axes = list(zip(point, self.units, self.screen, strict=True))
        if not all(0 <= at < units + self._thousandths for at, units, _ in axes):
            raise ToolError(f"{list(point)} is off the screen: {self.bounds}.")
        x, y = (min(size - 1, self._convert(at, units, size)) for at, units, size in axes)
        return x, y

    def from_screen(self, point: Sequence[int]) -> tuple[int, int]:
        axes = zip(point, self.units, self.screen, strict=True)
        x, y = (self._convert(at, size, units) for at, units, size in axes)
        return x, y

    def _convert(self, at: int, span: int, new_span: int) -> int:
        if self._thousandths:
            return round(at * new_span / span)
        return math.floor((at + 0.5) * new_span / span)

    def box_from_screen(self, box: Sequence[int]) -> list[int]:
        left, top, width, height = box
        return [*self.from_screen((left, top)), *self.from_screen((left + width, top + height))]

    def show(self, picture: Pillow.Image) -> Image:
        return encode(picture, self.shown)

    def zoom(self, picture: Pillow.Image, region: Sequence[int]) -> Image:
        """Cut from the screen's own pixels, and enlarged a whole number of times if small."""
        x0, y0, x1, y1 = region
        across, down = self.units
        if not (0 <= x0 < x1 <= across and 0 <= y0 < y1 <= down):
            raise ToolError(
                f"{list(region)} is not a region of the screen. Give [x0, y0, x1, y1], from top "
                f"left to bottom right, within [0, 0, {across}, {down}]."
            )
        width, height = self.screen
        left, top = x0 * width // across, y0 * height // down
        part = picture.crop((left, top, -(-x1 * width // across), -(-y1 * height // down)))
        room = min(self.shown[0] // part.width, self.shown[1] // part.height)
        times = max(1, min(MOST_ENLARGED, room))
        return encode(part, self.vision.fit(part.width * times, part.height * times))
