"""The half of a desktop app's surface that only looks."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

from longdesk.vm.computer.controls.native.describing import Description, Found
from longdesk.vm.computer.controls.native.tree import Part, Reading, Tree
from longdesk.vm.computer.controls.native.wording import as_text
from longdesk.vm.computer.controls.surface import WORDS, Control, View
from longdesk.vm.computer.windows import Box, Window
from longdesk.vm.guest.desktop.elements.kinds import overlap
from longdesk.vm.link import Link, Reply

READING = "desktop.elements.reading."
MOST_PROBED = 30


class NativeView:
    def __init__(self, link: Link, window: Window) -> None:
        self._link, self._number = link, window.id
        self._last: Description | None = None
        self._known: dict[Control, Control] = {}

    def view(self) -> View:
        seen = self.look()
        tree, known = seen.tree, self._known
        found: Iterable[Found] = seen.found.values()
        if tree.grabbed:  # nothing else can be used until it is closed
            found = [one for one in found if tree.popup_of(one.part) or one.part.inside("menu bar")]
        elif tree.popover:
            found = [one for one in found if tree.popover in one.part.above()]
        controls = [known.get(one.control, one.control) for one in found]
        self._known = {control: control for control in controls}
        return View(
            key=f"{tree.window.id} {tree.top.id}" + " menu" * bool(tree.grabbed or tree.popover),
            title=tree.window.title,
            controls=controls,
            drawn=[box for box in seen.drawn if not tree.grabbed or tree.in_popup(box)],
            complete=tree.complete,
            lagging=tree.lagging and not tree.grabbed,
            asks="modal" in tree.traits and not tree.grabbed,
        )

    def text(self, enough: int | None = None) -> str:
        return as_text(Description(self.read("whole", front=False, enough=enough)))

    def boxes(self, controls: Sequence[Control]) -> list[Box | None]:
        seen = self.look()
        found = [seen.found.get(control.id) for control in controls]
        boxes = [seen.tree.exposed(one.part) if one else None for one in found]
        placed = [(one.part, box) for one, box in zip(found, boxes, strict=True) if one and box]
        hidden = self.overlaid(seen.tree, placed)
        return [
            None if one and one.part in hidden else box
            for one, box in zip(found, boxes, strict=True)
        ]

    def overlaid(
        self, tree: Tree, placed: Sequence[tuple[Part, Box]], *, sure: bool = False
    ) -> set[Part]:
        """Those with another part of their page over the middle of that box.

        The page is asked only where boxes overlap, unless this must be `sure`.
        """
        page = next(tree.top.below("web page"), None)
        content = [part for part in page.below() if tree.in_view(part)] if page else []
        doubted = []
        for part, (left, top, width, height) in placed:
            if part.box and part.inside("web page") and not tree.popup_of(part):
                x, y, own = left + width // 2, top + height // 2, {*part.above(), part}
                there = (p for p in content if p.box and overlap(p.box, (x, y, 1, 1)))
                if sure or any(p not in own and part not in p.above() for p in there):
                    shares = (x - part.box[0]) / part.box[2], (y - part.box[1]) / part.box[3]
                    doubted.append((part, (part.id, *shares)))
        if not page or not doubted:
            return set()
        places = [place for _, place in doubted[:MOST_PROBED]]
        reply = self._link.call(READING + "topmost", page=page.id, places=places)
        hits = [tree.by_id.get(key) for key in reply.parsed(list[str], "controls")]
        return {
            part
            for (part, _), hit in zip_longest(doubted, hits[: len(doubted)])
            if not (hit and (part in (hit, *hit.above()) or _hugs(hit, part)))
        }

    def column(self, table: Part, index: int) -> list[str]:
        reply = self._link.call(READING + "column", key=table.id, index=index)
        return reply.parsed(list[str], "controls")

    def at(self, point: tuple[int, int]) -> tuple[Control, Box | None] | None:
        seen, spot = self._last or self.look(), (*point, 1, 1)
        near = [f for f in seen.found.values() if f.part.box and overlap(f.part.box, spot)]
        usable = [f for f in near if f.control.role not in WORDS or "clickable" in f.control.states]
        placed = [
            (found.control, box)
            for found in usable
            if found.part is not seen.tree.top and (box := seen.tree.exposed(found.part))
            if overlap(box, spot)
        ]
        return min(placed, key=lambda hit: hit[1][2] * hit[1][3], default=None)

    def look(self, *, afresh: bool = False) -> Description:
        """At the window, or at the modal dialog in front of it."""
        known = self._last.tree.stamp if self._last and not afresh else ""
        reply = self._ask("controls", known, front=True)
        if self._last is None or reply.value is not None:
            self._last = Description(Tree(reply.parsed(Reading, "controls")))
        return self._last

    def read(self, scope: str, *, front: bool = True, enough: int | None = None) -> Tree:
        return Tree(self._ask(scope, "", front, enough).parsed(Reading, "controls"))

    def _ask(self, scope: str, known: str, front: bool, enough: int | None = None) -> Reply:
        asked: dict[str, Any] = {"scope": scope, "known": known, "front": front, "enough": enough}
        return self._link.call(READING + "read", number=self._number, **asked)


def _hugs(holder: Part, part: Part) -> bool:
    snug = holder.box and part.box and holder.box[3] <= 2 * part.box[3]
    return bool(snug) and holder in part.above()
