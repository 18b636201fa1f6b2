"""Reading a window: the controls that a query means, or all of its text."""

from collections.abc import Sequence

from longdesk.core.text import printable
from longdesk.executors.gui.controls import surface_of
from longdesk.executors.gui.front import Scene
from longdesk.executors.gui.listing import MOST_OPTIONS, Listing, says_something
from longdesk.vm.computer.controls.names import plain
from longdesk.vm.computer.controls.surface import Control
from longdesk.vm.computer.viewport import Viewport
from longdesk.vm.computer.windows import Box

MOST_LISTED = 150
MOST_PLACED = 600
ALL_OPTIONS = 48
"""Entries of the lists that a query finds. A surface knows a few more, so that a cut is marked."""
MOST_TEXT = 40_000
"""Characters that `read_window` gives at a time."""


def _middle(box: Box | None, view: Viewport) -> list[int] | None:
    """Of the part that is on the screen."""
    left, top, width, height = box or (0, 0, 0, 0)
    right, bottom = min(left + width, view.screen[0]), min(top + height, view.screen[1])
    left, top = max(left, 0), max(top, 0)
    if left >= right or top >= bottom:
        return None
    return list(view.from_screen(((left + right) // 2, (top + bottom) // 2)))


def _matching(controls: Sequence[Control], query: str) -> list[Control]:
    """An exact name first, the rest in reading order."""
    words, name = query.casefold().split(), plain(query)

    def matches(control: Control) -> bool:
        said = f"{control.role} {control.name} {control.value} {control.within}".casefold()
        return all(word in said for word in words) if words else says_something(control)

    def names(control: Control) -> tuple[str, str]:
        return plain(control.name), plain(f"{control.role} {control.name}")

    return sorted(filter(matches, controls), key=lambda c: bool(words) and name not in names(c))


def list_controls(scene: Scene, query: str, listing: Listing, view: Viewport) -> str:
    surface, matching = surface_of(scene), _matching(scene.view.controls, query)
    points = [_middle(box, view) for box in surface.boxes(matching[:MOST_PLACED])]
    placed = list(zip(matching, points, strict=False))
    showing = [(control, point) for control, point in placed if point][:MOST_LISTED]
    others = [control for control, point in placed if not point][: MOST_LISTED - len(showing)]
    lists = sum(bool(control.options) for control in matching)
    describe = listing.describer(scene.view, max(MOST_OPTIONS, ALL_OPTIONS // max(lists, 1)))
    lines = [f"{point} {describe(control)}" for control, point in showing]
    if others:
        placed_window = scene.window and scene.window.box[2]
        why = "Out of view or covered" if placed_window else "This desktop tells no places"
        lines += [f"{why}, so with no point:", *map(describe, others)]
    if left_out := len(matching) - len(showing) - len(others):
        lines.append(f"[{left_out:,} more: narrow the query]")
    if not scene.view.complete:
        lines.append("[the window has more controls than could be read]")
    return "\n".join(lines) or "No control matches. It may be in a closed menu or another tab."


def whole_text(scene: Scene, offset: int) -> str:
    text = surface_of(scene).text(offset + MOST_TEXT)
    part = text[offset : offset + MOST_TEXT]
    if more := offset + len(part) < len(text):
        part = part[: part.rfind("\n") + 1] or part
    lines = [f"| {printable(line)}" for line in part.splitlines()] or ["It has no text."]
    if more:
        lines.append(
            f"[Of at least {len(text):,} characters. Go on with offset={offset + len(part)}.]"
        )
    return "\n".join(lines)
