"""A picture of buttons at known spots, and what a model's clicks on it say of how it points."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from PIL import Image, ImageDraw, ImageFont

from longdesk.core.errors import UsageError
from longdesk.vm.computer.viewport import Viewport

Point = tuple[float, float]
LABELS = ("Open", "Save", "Copy", "Print", "Quit")
ENOUGH = len(LABELS) - 1
REACH = (0.025, 0.022)
"""Half a button, as a share of the picture."""
LEAST_RESIZE = 0.03


def _spots(seed: int = 4) -> list[Point]:
    """Each in a column and a row of its own, so that no wrong convention hits several."""
    chance, count = random.Random(seed), len(LABELS)
    across, down = (
        [(band + chance.uniform(0.3, 0.7)) / count for band in chance.sample(range(count), count)]
        for _ in "xy"
    )
    return list(zip(across, down, strict=True))


SPOTS = _spots()


def buttons(size: tuple[int, int]) -> Image.Image:
    picture, (width, height) = Image.new("RGB", size, "white"), size
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(min(width / 64, height / 36))
    for label, (x, y) in zip(LABELS, SPOTS, strict=True):
        corners = [((x + to * REACH[0]) * width, (y + to * REACH[1]) * height) for to in (-1, 1)]
        pen.rectangle(corners, "navy")
        pen.text((x * width, y * height), label, "white", font, anchor="mm")
    return picture


@dataclass(frozen=True)
class Convention:
    name: str
    span: Point
    """What it calls the picture's bottom right corner."""
    swapped: bool = False

    def hits(self, clicks: Sequence[Point]) -> int:
        points = [click[::-1] if self.swapped else click for click in clicks]
        return sum(any(self._is_on(point, spot) for point in points) for spot in SPOTS)

    def _is_on(self, point: Point, spot: Point) -> bool:
        axes = zip(point, self.span, spot, REACH, strict=True)
        return all(abs(at / span - middle) <= reach for at, span, middle, reach in axes)


def _conventions(view: Viewport, clicks: Sequence[Point]) -> Iterator[Convention]:
    """The likeliest first."""
    yield Convention(view.vision.coordinates, view.units)
    spans = {"pixels": view.shown, "thousandths": (1000, 1000), "fractions of 1": (1, 1)}
    for swapped in (False, True):
        yield from (Convention(name, span, swapped) for name, span in spans.items())
    width, height = view.shown
    for (spot_x, spot_y), (x, y) in product(sorted(SPOTS, key=sum, reverse=True), clicks):
        scale = (x + y) / (spot_x * width + spot_y * height)
        if scale > 0 and abs(scale - 1) > LEAST_RESIZE:
            yield Convention("resized", (width * scale, height * scale))


def judge(view: Viewport, clicks: Sequence[Point]) -> str:
    """How the model points, if that is as `view` expects. Else raises, with what to change."""
    clicks = clicks[: 2 * len(SPOTS)]  # enough clicks would hit anything
    expected, *others = _conventions(view, clicks)
    found = max(expected, *others, key=lambda convention: convention.hits(clicks))
    score = f"hit {expected.hits(clicks)} of {len(SPOTS)} buttons"
    if found.hits(clicks) < ENOUGH:
        raise UsageError(f"It {score}, and no convention fits its clicks. Use another --gui-model.")
    if found is expected:
        return f"{score}, in {found.name}"
    if found.name in ("pixels", "thousandths") and not found.swapped:
        raise UsageError(f"It points in {found.name}. Set --coordinates {found.name}.")
    other = "thousandths" if expected.name == "pixels" else "pixels"
    fix = f"Try again with --coordinates {other}, or use another --gui-model."
    how = f"in {found.name}" + ", with y before x" * found.swapped
    if found.name == "resized":
        size = "x".join(str(round(side / 8) * 8) for side in found.span)
        how = f"in the pixels of a picture resized to about {size}"
        if found.span < view.shown:
            fix = f"Set --screen {size}, or raise its server's limit on pictures."
    raise UsageError(f"It points {how}. {fix}")
