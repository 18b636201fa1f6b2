"""A window's accessibility tree as the guest gave it, and which parts of it can be reached."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property

from pydantic import BaseModel

from longdesk.core.errors import GuestFault
from longdesk.vm.computer.windows import Box, Window
from longdesk.vm.guest.desktop.elements.kinds import Element, State, overlap

DEEPEST = 200
UNCLIPPING = ("page tab", "page tab list", "menu", "menu item", "menu bar", "combo box")
"""What they hold lies outside their own boxes."""
SCROLLING = ("scroll pane", "viewport", "table", "list", "web page", "document")


class Reading(BaseModel):
    stamp: str
    window: Window
    traits: list[str]
    lagging: bool
    screen: tuple[int, int]
    covers: list[tuple[Box, bool]]
    """Back to front, each with whether it is one of the app's own pop-ups."""
    elements: list[Element]
    complete: bool


class Part:
    def __init__(self, element: Element, parent: "Part | None") -> None:
        self.id, _, self.role, self.state, self.name, self.text, self.tip, *_ = element
        self.labels, self.columns, self.numbers, self.partial = element[-4:]
        self.box = element.box if element.box and min(element.box[2:]) > 0 else None
        self.parent, self.children = parent, list[Part]()
        self.depth: int = parent.depth + 1 if parent else 0

    def has(self, state: int) -> bool:
        return bool(self.state & state)

    @property
    def words(self) -> str:
        return (self.text or "").replace("\ufffc", "").strip() or self.name

    def above(self) -> Iterator["Part"]:
        part = self.parent
        while part:
            yield part
            part = part.parent

    def inside(self, *roles: str) -> "Part | None":
        return next((part for part in self.above() if part.role in roles), None)

    def below(self, *roles: str) -> Iterator["Part"]:
        for child in self.children:
            if not roles or child.role in roles:
                yield child
            if child.children:
                yield from child.below(*roles)

    def child(self, *roles: str) -> "Part | None":
        return next((child for child in self.children if child.role in roles), None)

    @property
    def scroll_bars(self) -> list["Part"]:
        """Qt keeps each in a box of its own."""
        wrapped = [c.children[0] for c in self.children if len(c.children) == 1]
        return [part for part in (*self.children, *wrapped) if part.role == "scroll bar"]


class Tree:
    def __init__(self, reading: Reading) -> None:
        self.stamp, self.window, self.traits = reading.stamp, reading.window, reading.traits
        self.complete, self._covers = reading.complete, reading.covers
        self.lagging = reading.lagging
        self.screen: Box = (0, 0, *reading.screen)
        self.parts: list[Part] = []
        for element in reading.elements:
            if element.parent >= len(self.parts):
                raise GuestFault("The machine's account of its controls makes no sense.")
            parent = self.parts[element.parent] if element.parent >= 0 else None
            while parent and parent.depth >= DEEPEST:
                parent = parent.parent
            self.parts.append(part := Part(element, parent))
            if parent:
                parent.children.append(part)
        if not self.parts:
            raise GuestFault("This window does not describe its controls. Use the screenshot.")
        self.top = self.parts[0]
        self.by_id = {part.id: part for part in self.parts}
        self.popups = [box for box, popup in self._covers if popup]
        self.placed = self.window.box[2] > 0
        """If not, no box says where anything is on the screen, and a pop-up could be anywhere."""
        if not self.placed and any(map(self.popup_of, self.parts)):
            self.popups = [self.screen]
        self.roots = [self.top, *(p for p in self.parts[1:] if not p.parent and self.popup_of(p))]

    @property
    def is_office(self) -> bool:
        return self.window.app.lower().startswith(("libreoffice", "soffice"))

    def piece(self, part: Part, name: str, box: Box | None) -> Part:
        """Something to click that the app does not tell apart from the rest of a control."""
        piece = self.by_id[f"{part.id}/{name}"] = copy(part)
        piece.id, piece.box = f"{part.id}/{name}", box
        return piece

    def popup_of(self, part: Part) -> Box | None:
        """The pop-up window that it is drawn in."""
        line = [part, *part.above()]
        held = any(p.role in ("menu", "combo box") for p in line[1:]) and part.role != "text"
        if line[-1] is self.top and not held:
            return None
        if not self.placed:
            return self.screen if part.has(State.SHOWING) and part.box else None
        boxes = [p.box for p in line if p.box and p.has(State.SHOWING)]
        for box in boxes:
            for popup in reversed(self.popups):
                if (shared := overlap(box, popup)) and shared[2] >= min(box[2], popup[2]) * 0.9:
                    return popup
        return None

    def in_popup(self, box: Box) -> bool:
        return any(overlap(box, popup) == box for popup in self.popups)

    @cached_property
    def grabbed(self) -> bool:
        """Whether an open menu or list would swallow a click anywhere else."""
        return bool(self.popups) and (
            any(root.has(State.MODAL) for root in self.roots[1:])
            or any(self.popup_of(p) for p in self.parts if p.role.endswith(("menu", "item")))
        )

    @cached_property
    def popover(self) -> Part | None:
        """GTK draws these within the window, and they take all of its input."""
        found = (p for p in self.top.children if p.has(State.MODAL) and p.has(State.SHOWING))
        return next(found, None)

    def frame_of(self, part: Part) -> Box | None:
        """The area to which it is cut off."""
        if not self.placed:
            return None
        if popup := self.popup_of(part):
            frame, holders = (
                overlap(popup, self.screen),
                [p for p in part.above() if p.role == "table"],
            )
        else:
            frame = overlap(self.window.box, self.screen)
            holders = [p for p in part.above() if p.role in SCROLLING or p.scroll_bars]
        for holder in holders:
            if frame and holder.box and holder.role not in UNCLIPPING:
                frame = overlap(frame, holder.box)
            header = holder.child("column header")
            if frame and header and header.box and part.role != "column header" and holder.columns:
                frame = overlap(frame, (frame[0], header.box[1] + header.box[3], *self.screen[2:]))
        return frame

    def in_view(self, part: Part) -> Box | None:
        """The part of its box that is not scrolled away."""
        frame = self.frame_of(part) if part.box and part.has(State.SHOWING) else None
        box = overlap(part.box, frame) if part.box and frame else None
        return box if box and part.box and box[3] >= min(part.box[3] / 2, 12) else None

    def exposed(self, part: Part, box: Box | None = None) -> Box | None:
        """The largest part of its box where a click would reach it."""
        if not self.placed:
            return None
        box, popup = box or self.in_view(part), self.popup_of(part)
        if not popup and self.grabbed and not part.inside("menu bar"):
            return None
        if not popup and self.popover and self.popover not in (part, *part.above()):
            return None
        covers = [cover for cover, _ in self._covers]
        for cover in covers[covers.index(popup) + 1 :] if popup else covers:
            box = box and _beside(box, cover)
        return box

    def obstacle(self) -> str:
        if self.grabbed or self.popover:
            return "an open menu or list. Choose from it, or press Escape"
        return "a pop-up" if self.popups else "another window. Use focus_window, or close that one"


def _beside(box: Box, cover: Box) -> Box | None:
    if not (shared := overlap(box, cover)):
        return box
    (x, y, width, height), (left, top, across, down) = box, shared
    sides = [
        (x, y, left - x, height),
        (left + across, y, x + width - left - across, height),
        (x, y, width, top - y),
        (x, top + down, width, y + height - top - down),
    ]
    return max((s for s in sides if min(s[2:]) >= 6), key=lambda s: s[2] * s[3], default=None)
