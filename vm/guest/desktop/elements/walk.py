"""Reads a tree level by level, since the questions of a level can all be asked at once."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import NamedTuple

from ..accessibility import Bus, Node
from ..frames import Frame
from ..portable import Window
from . import documents, sheets, slides, tables
from .item import Item, describe, recognise
from .kinds import State
from .placing import place


class Scope(NamedTuple):
    items: int
    entries: int
    """Of one list or table."""
    characters: int
    seconds: float
    out_of_view: bool = True
    skipped: Sequence[str] = ()
    yields_to_menus: bool = False
    """Nothing else can be used while one of the bar's menus is open, so reading it stops."""


SCOPES = {
    "showing": Scope(4000, 600, 4 * 2**20, 10, out_of_view=False),
    "menus": Scope(4000, 0, 0, 10, False, ("tool bar", "table", "document", "web page", "text")),
    "controls": Scope(12_000, 300, 20_000, 10, yields_to_menus=True),
    "whole": Scope(60_000, 5000, 2**20, 30),
}
CLOSED_ENTRIES = 60
MOST_READ = 30_000
"""Of a sheet's cells, or a document's paragraphs."""
UNWANTED = ("", "separator", "tool tip")
SHOWN_ON_DEMAND = ("menu", "menu item", "check menu item", "radio menu item", "scroll bar")

_dropped_from: dict[Node, Node] = {}
"""The list that each of LibreOffice's combo boxes has dropped. Nothing else ties the two."""


class Walk:
    def __init__(self, bus: Bus, window: Window, scope: str, enough: int | None = None) -> None:
        """A whole sheet is read only until it has given more than `enough` characters."""
        self._enough = enough
        self._bus, self._window, self._scope = bus, window, SCOPES[scope]
        self._whole = scope == "whole"
        self._deadline = time.monotonic() + self._scope.seconds * bus.pace.slowness
        self._seen: set[Node] = set()
        self.items: list[Item] = []
        """Each after its parent."""
        self.complete = True

    def read(self, tops: Sequence[Node], screen: Frame | None = None, popped: bool = False) -> Walk:
        """The window's own object comes first, and if `popped` its pop-ups after it."""
        bus, scope = self._bus, self._scope
        level = [Item(top) for top in tops]
        while level and len(self.items) < scope.items and time.monotonic() < self._deadline:
            recognise(bus, level)
            level = [item for item in level if self._is_wanted(item)]
            if popped and scope.yields_to_menus and any(map(_is_open_in_the_bar, level)):
                level = [item for item in level if item.inside("menu bar", "window")]
            describe(bus, level, scope.characters)
            # LibreOffice keeps a second menu bar that it does not draw.
            level = [i for i in level if i.role != "menu bar" or (i.given and i.given[3])]
            self._keep(level)
            level = self._below(level)
        self._read_combos()
        if self.items:
            place(self.items, self._window)
        for sheet in [item for item in self.items if _is_sheet(item)]:
            if self._whole:
                self._keep(sheets.from_the_top(bus, sheet, MOST_READ, self._enough))
            else:
                self._keep(sheets.in_view(bus, sheet, screen))
        if self._window.app == "libreoffice-impress" and scope.out_of_view:
            slides.number(bus, self.items)
        self.complete = not level and not bus.timed_out
        return self

    def _keep(self, items: Sequence[Item]) -> None:
        self.items += items
        for item in items:
            if item.parent:
                item.parent.children.append(item)

    def _is_wanted(self, item: Item) -> bool:
        parent = item.parent
        if item.role in UNWANTED or item.role in self._scope.skipped or item.node in self._seen:
            return False
        wanted = parent is None or bool(item.state & State.SHOWING) or self._waits(item, parent)
        if wanted:
            self._seen.add(item.node)
        return wanted

    def _waits(self, item: Item, parent: Item) -> bool:
        """Whether scrolling, or opening a list, would show it."""
        if item.role == "combo box":  # LibreOffice's is never shown: a button stands in for it.
            return parent.role == "filler"
        if item.inside("combo box"):
            return self._scope.out_of_view and item.role != "text"
        if parent.role in ("table", "table cell", "list"):
            return self._scope.out_of_view and item.role != "column header"
        if not item.state & State.VISIBLE:
            return False
        if parent.role == "menu":
            return item.role != "menu" or "Text" in item.interfaces
        if item.role in SHOWN_ON_DEMAND or parent.role == "page tab":
            return False
        if item.role == "page tab":
            return True
        area = item.inside("viewport", "web page", "document") if self._scope.out_of_view else None
        if area and area.role == "viewport" and area.parent:
            return any(part.role == "scroll bar" for part in area.parent.children)
        return bool(area)

    def _below(self, level: Sequence[Item]) -> list[Item]:
        found: list[tuple[Item, Sequence[Node]]] = []
        plain = []
        for item in level:
            closed = item.inside("combo box") and not item.state & State.SHOWING
            if self._whole and item.role == "document":
                body = documents.whole_text(self._bus, item, MOST_READ, self._deadline)
                self._keep(body)
                self._seen.update(part.node for part in body)
            if _is_sheet(item):
                continue
            if item.node in _dropped_from:
                found.append((item, [_dropped_from[item.node]]))
            elif item.state & State.MANAGES_DESCENDANTS and item.role != "document":
                most = CLOSED_ENTRIES if closed and not self._whole else self._scope.entries
                found.append((item, tables.entries(self._bus, item, most)))
            elif closed or not _is_closed_menu(item):
                plain.append(item)
        found += zip(plain, self._bus.children([item.node for item in plain]))
        return [Item(node, item) for item, nodes in found for node in nodes]

    def _read_combos(self) -> None:
        combos = [item for item in self.items if item.role == "combo box"]
        lists = [i for i in self.items if i.role == "table" and i.inside("window")]
        for combo in combos:
            beside = combo.parent.children if combo.parent else []
            if lists and any(i.role == "toggle button" and i.state & State.CHECKED for i in beside):
                _dropped_from[combo.node] = lists[-1].node
            combo.text = tables.chosen(self._bus, combo) or combo.text


def _is_sheet(item: Item) -> bool:
    return item.role == "table" and item.parent is not None and item.parent.role == "spreadsheet"


def _is_open_in_the_bar(item: Item) -> bool:
    in_bar = item.role == "menu" and item.parent and item.parent.role == "menu bar"
    return bool(in_bar and item.state & State.SELECTED)


def _is_closed_menu(item: Item) -> bool:
    """GTK's entries hold their submenus' entries, and are selected while those are open."""
    is_entry = item.role == "menu" and item.parent and item.parent.role in ("menu", "menu bar")
    return bool(is_entry and not item.state & State.SELECTED)
