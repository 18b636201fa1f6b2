"""Paints over the secrets that windows show in clear."""

from collections.abc import Iterable
from dataclasses import dataclass

from PIL import Image
from pydantic import BaseModel

from longdesk.vm.computer.windows import Box

INK = (64, 64, 64)
BLEED = 2
"""Letters reach a little outside their boxes."""


class WindowText(BaseModel):
    """What one window says."""

    id: int
    outline: Box
    texts: list[str]


@dataclass(frozen=True)
class Blanks:
    outline: Box
    boxes: list[Box]


def blank(
    picture: Image.Image, readings: Iterable[list[Blanks]], corner: tuple[int, int] = (0, 0)
) -> Image.Image:
    """Each reading has the windows front first. `corner` is the picture's place on the screen."""

    def edges(box: Box, bleed: int) -> tuple[int, int, int, int]:
        left, top, (width, height) = box[0] - corner[0], box[1] - corner[1], picture.size
        xs = [min(max(x, 0), width) for x in (left - bleed, left + box[2] + bleed)]
        ys = [min(max(y, 0), height) for y in (top - bleed, top + box[3] + bleed)]
        return xs[0], ys[0], xs[1], ys[1]

    for windows in readings:
        if any(window.boxes for window in windows):
            mask = Image.new("1", picture.size)
            for window in reversed(windows):
                mask.paste(0, edges(window.outline, 0))
                for box in window.boxes:
                    mask.paste(1, edges(box, BLEED))
            picture.paste(INK, mask=mask)
    return picture
