"""Gets the pointer to a control: waits for it, scrolls to it, and never clicks anything else."""

import math
import time
from collections.abc import Callable
from typing import TypeVar

from longdesk.core.errors import ToolError
from longdesk.vm.computer.controls.native import lists
from longdesk.vm.computer.controls.native.describing import Found
from longdesk.vm.computer.controls.native.looking import NativeView
from longdesk.vm.computer.controls.native.tree import SCROLLING, Part, Tree
from longdesk.vm.computer.controls.surface import WORDS
from longdesk.vm.computer.windows import Box
from longdesk.vm.guest.desktop.elements.kinds import State
from longdesk.vm.link import Link

T = TypeVar("T")
Point = tuple[int, int]
PATIENCE_S = 2.0
MOST_SCROLLS, MOST_NOTCHES = 30, 1000
APART_PIXELS = 10
TAKEN_AT_LEFT = ("check box", "radio button")
"""Their boxes reach beyond what takes the click."""
GONE = "It is no longer there."


class Pointing:
    def __init__(self, link: Link, eyes: NativeView) -> None:
        self._link, self.eyes = link, eyes
        self._clicked: Point = (-99, -99)

    def press(self, keys: str, repeat: int = 1) -> None:
        self._link.call("desktop.hands.press", combination=keys, repeat=repeat)

    def type(self, text: str, private: bool, *, at_once: bool = False) -> None:
        self._link.call(
            "desktop.hands.type_text",
            text=text,
            private=private,
            at_once=at_once,
            timeout=60 + len(text) / 10,
        )

    def rest(self) -> None:
        """Until the app has dealt with what it was sent."""
        self._link.call("desktop.eyes.rest")

    def settle(self) -> None:
        """Until it has drawn the outcome, too."""
        self._link.call("desktop.eyes.settle")

    def until(self, probe: Callable[[], T | None], seconds: float = PATIENCE_S) -> T | None:
        deadline = time.monotonic() + seconds * self._link.slowness
        while not (found := probe()) and time.monotonic() < deadline:
            self._link.call("desktop.eyes.wait", seconds=0.03)
        return found

    def current(self, key: str, *, afresh: bool = True) -> Found:
        if found := self.eyes.look(afresh=afresh).found.get(key):
            return found
        raise ToolError(self._why_gone())

    def usable(self, key: str) -> Found:
        found = self.current(key, afresh=False)
        if found.part.inside("tool bar") and self.eyes.look().tree.lagging:
            # Its state is still the old one, and the update would close what a click opens.
            self.until(lambda: not self.eyes.look().tree.lagging)
            found = self.current(key, afresh=False)
        if not found.part.has(State.USABLE) and found.control.role not in WORDS:
            if not self.until(lambda: self.current(key).part.has(State.USABLE)):
                raise ToolError("It is disabled.")
            return self.current(key, afresh=False)
        return found

    def click(self, part: Part) -> None:
        self.click_at(self._spot(part, self.reach(part.id)))

    def choose(self, entry: Part, read: Callable[[], Tree] | None = None) -> None:
        """Of a menu or a list."""
        left, top, width, height = self.reach(entry.id, read)
        across = min(width // 2, 60) if read else width // 2
        self.click_at((left + across, top + height // 2))

    def click_at(self, point: Point) -> None:
        self._clicked = point
        self._link.call("desktop.hands.click", point=point, button="left", count=1, held=None)

    def drag(self, start: Point, end: Point) -> None:
        self._link.call("desktop.hands.drag", start=start, end=end, held=None)

    def reach(self, key: str, read: Callable[[], Tree] | None = None) -> Box:
        """Where a click would now land on it."""
        read = read or (lambda: self.eyes.look().tree)
        tree = read()
        if not tree.in_view(self._part(tree, key)):
            tree = self._scroll_to(key, tree, read)
        box = tree.exposed(self._part(tree, key))
        if not box and not tree.grabbed:
            box = self.until(lambda: (now := read()).exposed(self._part(now, key)), 0.5)
        if not box:
            raise ToolError(f"It is covered by {tree.obstacle()}.")
        if self._part(tree, key).inside("web page"):
            box = self.until(lambda: self._on_top(key), 0.6) or self._from_under_banner(key, box)
        if not box:
            raise ToolError("It is covered by another part of the page.")
        return box

    def _from_under_banner(self, key: str, box: Box) -> Box | None:
        """What is fixed to a page's edge may cover it only at this height."""
        tree = self.eyes.look().tree
        page = self._part(tree, key).inside("web page")
        if not (page and (frame := tree.in_view(page))):
            return None
        self._turn(self._wheel_spot(tree, page, frame, 1), 1, box[1] > frame[1] + frame[3] / 2, 1)
        return self.until(lambda: self._on_top(key), 1.0)

    def _on_top(self, key: str) -> Box | None:
        """After a scroll, a browser goes on giving the old places for a while."""
        tree = self.eyes.look().tree
        box = tree.exposed(part := self._part(tree, key))
        if not box or self.eyes.overlaid(tree, [(part, box)], sure=True):
            return None
        return box if self._part(self.eyes.look(afresh=True).tree, key).box == part.box else None

    def wind_to(self, key: str, row: int) -> None:
        """Scrolls a long list until that row is among those that are read."""
        notch = 3.0
        for _ in range(MOST_SCROLLS):
            tree = self.eyes.look().tree
            table = self._part(tree, key)
            found, frame = lists.rows(table), tree.in_view(table)
            first = int(table.numbers[0]) if table.numbers else 0
            shown = [first + at for at, one in enumerate(found) if tree.in_view(one.main)]
            if first <= row < first + len(found) or not (frame and shown):
                return
            notches = max(1, min(MOST_NOTCHES, round(abs(row - shown[0]) / notch)))
            self._turn(self._wheel_spot(tree, table, frame, 1), 1, row > shown[0], notches)
            now = self._part(self.eyes.look().tree, key).numbers
            notch = max(abs(now[0] - first) / notches if now else 0, notch / 2)

    def _turn(self, point: Point, axis: int, forwards: bool, notches: int) -> None:
        direction = (("left", "right"), ("up", "down"))[axis][forwards]
        self._link.call(
            "desktop.hands.scroll", point=point, direction=direction, notches=notches, held=None
        )
        self.settle()

    def _part(self, tree: Tree, key: str) -> Part:
        if key not in tree.by_id:
            raise ToolError(self._why_gone())
        return tree.by_id[key]

    def _why_gone(self) -> str:
        asking = "modal" in self.eyes.look().tree.traits
        return f"{GONE[:-1]}, or it is behind the dialog that is open." if asking else GONE

    def _spot(self, part: Part, box: Box) -> Point:
        left, top, width, height = box
        point = left + width // 2, top + height // 2
        if part.role == "toggle button" and part.has(
            State.EXPANDABLE
        ):  # its box holds all it shows
            return left + min(30, width // 2), top + min(8, height // 2)
        if part.child("paragraph") and part.role != "table cell" and part.inside("document"):
            return left + 1, top + height // 3  # a shape with text is selected by its edge
        if part.role in TAKEN_AT_LEFT:
            return left + min(10, width // 2), point[1]
        if part.role == "spin button":  # its arrows are on the right
            return left + width // 4, point[1]
        # A second click on one spot would have to wait, or be taken for a double click.
        if math.dist(point, self._clicked) < APART_PIXELS and width > 4 * APART_PIXELS:
            return self._clicked[0] + APART_PIXELS, point[1]
        return point

    def _scroll_to(self, key: str, tree: Tree, read: Callable[[], Tree]) -> Tree:
        """Each turn of the wheel shows how far a notch goes, for the next one."""
        notch, blind, stuck, gain, last = 0.0, 1, 0, 1.0, 0.0
        for _ in range(MOST_SCROLLS):
            part = self._part(tree, key)
            if tree.in_view(part):
                return tree
            # What holds it must itself be in view.
            holder = next((p for p in part.above() if _scrolls(p) and tree.in_view(p)), None)
            frame = holder and (
                tree.popup_of(part) if holder.role == "menu" else tree.in_view(holder)
            )
            if not holder or not frame or stuck > 1:
                break
            axis, distance = _way(tree, part, holder, frame) or (1, blind * frame[3] * 0.7)
            if part.box and last:  # a browser places all that is far away at the edge
                gain = gain * 2 if distance * last > 0 else gain / 4
            last = distance
            notches = max(1, min(MOST_NOTCHES, round(abs(distance) * gain / (notch or 120))))
            self._turn(self._wheel_spot(tree, holder, frame, axis), axis, distance > 0, notches)
            if part.inside("web page"):
                self._await_new_place(part)
            before, tree = tree, read()
            moved = _moved(before, tree, holder, axis)
            if moved == 0 and part.box and (box := self._part(tree, key).box):
                moved = abs(box[axis] - part.box[axis])  # All that was in view may be fixed.
            if moved == 0:
                blind, stuck = -blind, stuck + 1
            notch = moved / notches if moved else notch
        raise ToolError(
            "It is out of view, and scrolling does not bring it in. Use the screenshot."
        )

    def _await_new_place(self, part: Part) -> None:
        """A browser tells where things are only about twice a second."""
        self.until(lambda: self._part(self.eyes.look(afresh=True).tree, part.id).box != part.box)

    def _wheel_spot(self, tree: Tree, holder: Part, frame: Box, axis: int) -> Point:
        """Over a list or a spin field within it, the wheel would change a value."""
        bars = [bar for part in (holder, holder.parent) if part for bar in part.scroll_bars]
        bars = [bar for bar in bars if bar.box and (bar.box[3] > bar.box[2]) == bool(axis)]
        if holder.role in ("table", "list", "menu", "document"):
            box = frame if holder.role == "menu" else tree.exposed(holder)
        elif bars:
            box = tree.exposed(bars[0])
        else:
            box = tree.exposed(holder, (frame[0], frame[1], 2, frame[3]))
        if not box:
            raise ToolError(f"It is covered by {tree.obstacle()}.")
        return box[0] + box[2] // 2, box[1] + box[3] // 2


def _scrolls(part: Part) -> bool:
    return part.role in (*SCROLLING, "menu") or bool(part.scroll_bars)


def _way(tree: Tree, part: Part, holder: Part, frame: Box) -> tuple[int, float] | None:
    """The axis, and the pixels to go. GTK does not say where anything out of view is."""
    if box := part.box:
        for axis in (1, 0):
            middle = box[axis] + min(box[axis + 2], frame[axis + 2]) / 2
            if not frame[axis] + 30 * axis < middle < frame[axis] + frame[axis + 2]:
                return axis, middle - frame[axis] - frame[axis + 2] / 2
    line = next((p for p in (part, *part.above()) if p.parent is holder), part)
    shown = [at for at, p in enumerate(holder.children) if p.role == line.role and tree.in_view(p)]
    if shown and line.parent is holder:
        beyond = holder.children.index(line) - (shown[0] + shown[-1]) / 2
        return 1, beyond * frame[3] / (shown[-1] - shown[0] + 1)
    return None


def _moved(before: Tree, after: Tree, holder: Part, axis: int) -> float | None:
    """How far the content went. None if all that was in view has left it."""
    was = [part for part in holder.below() if part.box and part.has(State.SHOWING)]
    steps = [0]
    for part in was:
        now = after.by_id.get(part.id)
        if part.box and now and now.box:
            steps.append(abs(now.box[axis] - part.box[axis]))
    return None if max(steps) == 0 and len(steps) <= len(was) else max(steps)
