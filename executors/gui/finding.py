"""Picks out the controls that a query means, and says where to click them."""

from longdesk.vm.computer.viewport import Viewport
from longdesk.vm.computer.windows import Control, Controls

MOST_LISTED = 150


def _middle(control: Control, view: Viewport) -> tuple[int, int] | None:
    """Of the part that is on the screen."""
    left, top, width, height = control.box
    right, bottom = min(left + width, view.screen[0]), min(top + height, view.screen[1])
    left, top = max(left, 0), max(top, 0)
    if left >= right or top >= bottom:
        return None
    return view.from_screen(((left + right) // 2, (top + bottom) // 2))


def _matches(control: Control, words: list[str]) -> bool:
    said = f"{control.role} {control.name} {control.text}".casefold()
    return all(word in said for word in words) if words else control.says_something


def list_controls(found: Controls, query: str, view: Viewport) -> str:
    words = query.casefold().split()
    matching = [control for control in found.controls if _matches(control, words)]
    if words:  # an exact name first, the rest in reading order
        matching.sort(key=lambda control: control.name.casefold().split() != words)
    placed = [(control, _middle(control, view)) for control in matching]
    lines = [f"{list(point)} {control.describe(120)}" for control, point in placed if point]
    if not lines:
        lines = ["No control that is showing matches. It may be in a closed menu or out of view."]
    if len(lines) > MOST_LISTED:
        lines[MOST_LISTED:] = [f"[{len(lines) - MOST_LISTED} more: narrow the query]"]
    if not found.complete:
        lines.append("[the window has more controls than could be read]")
    return "\n".join(lines)
