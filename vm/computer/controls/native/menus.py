"""Walks a window's menus."""

from collections.abc import Sequence
from functools import partial

from longdesk.core.errors import ToolError
from longdesk.core.text import in_quotes
from longdesk.vm.computer.controls.names import named
from longdesk.vm.computer.controls.native.lists import menu_entries, words
from longdesk.vm.computer.controls.native.pointing import Pointing
from longdesk.vm.computer.controls.native.tree import Part, Tree
from longdesk.vm.guest.desktop.elements.kinds import State

DEEPEST = 8


class Menus:
    def __init__(self, hand: Pointing) -> None:
        self._hand = hand
        self._tree = self._read()

    def walk(self, path: Sequence[str]) -> None:
        entries = self._start(path[0])
        for depth, name in enumerate(path):
            place = in_quotes(" > ".join(path[:depth])) if depth else "the menu"
            # An entry may repeat its menu's name, as "Insert Sparkline" does in "Insert".
            longer = f"{path[depth - 1]} {name}"
            if depth and not named(name, entries, words) and named(longer, entries, words):
                name = longer
            entry = self._pick(name, entries, place)
            opens = entry.role == "menu" or bool(entry.parent and entry.parent.role == "menu bar")
            if not self._shown_in(entry.id):
                self._hand.choose(entry, partial(self._known, entry.id))
            if depth + 1 < len(path):
                entries = self._opened(entry, place)
            elif opens:
                self._opened(entry, place)
        self._hand.settle()

    def close(self) -> None:
        for _ in range(DEEPEST):
            self._tree = self._read()
            if not self._tree.grabbed:
                break
            self._hand.press("Escape")
            self._hand.rest()

    def _read(self) -> Tree:
        return self._hand.eyes.read("menus")

    def _known(self, key: str) -> Tree:
        if not self._tree.in_view(self._tree.by_id.get(key, self._tree.top)):
            self._tree = self._read()
        return self._tree

    def _start(self, first: str) -> list[Part]:
        """The innermost open menu that has the entry, else the menu bar."""
        tree = self._tree
        bar = [e for part in tree.parts if part.role == "menu bar" for e in menu_entries(part)]
        holders = [p for p in (*tree.parts, tree.popover) if p and p.role != "menu bar"]
        shown = [self._shown_in(p.id) for p in holders if p.role in ("menu", "toggle button")]
        shown = [entries for entries in shown if entries]
        for entries in reversed(shown):
            # A bar's own menu is meant, unless a context menu has an entry of that name.
            of_bar = entries[0].inside("menu bar") and named(first, bar, words)
            if named(first, entries, words) and not of_bar:
                return entries
        if shown and not named(first, bar, words):
            return shown[-1]
        if not bar:
            behind = " while this dialog is open" * ("dialog" in tree.traits)
            raise ToolError(f"There is no menu bar{behind}. Use click for what is showing.")
        if tree.grabbed:
            self.close()
        return bar

    def _pick(self, name: str, entries: list[Part], place: str) -> Part:
        matches = named(name, entries, words)
        usable = [entry for entry in matches if entry.has(State.USABLE)]
        if len(usable) == 1:
            return usable[0]
        self.close()
        self._hand.settle()
        fault = "is there twice" if usable else "is disabled" if matches else "is not"
        there = ", ".join(
            in_quotes(words(entry), 2000) + " (disabled)" * (not entry.has(State.USABLE))
            for entry in entries[:80]
        )
        raise ToolError(f"{in_quotes(name)} {fault} in {place}, which has: {there}.")

    def _shown_in(self, key: str) -> list[Part]:
        menu = self._tree.by_id.get(key)
        entries = menu_entries(menu) if menu else []
        is_open = any(e.has(State.SHOWING) and self._tree.popup_of(e) for e in entries)
        return entries if is_open else []

    def _opened(self, entry: Part, place: str) -> list[Part]:
        def probe() -> list[Part]:
            self._hand.rest()
            self._tree = self._read()
            return self._shown_in(entry.id)

        if entries := self._hand.until(probe):
            return entries
        self.close()
        raise ToolError(f"{in_quotes(words(entry))} in {place} has no menu of its own.")
