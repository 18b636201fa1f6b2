"""Which key gives which symbol under the layout that is in force now."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from .. import keys

UNICODE_KEYSYMS = 0x01000000
GROUPS = ("miscellany", "latin1", "latin2", "latin3", "xkb", "xf86", "cyrillic", "greek")


@cache
def _named_keysyms() -> dict[str, int]:
    exact = {
        name[3:]: value
        for group in GROUPS
        for name, value in vars(importlib.import_module(f"Xlib.keysymdef.{group}")).items()
        if name.startswith("XK_")
    }
    return {**{keys.folded(name): value for name, value in exact.items()}, **exact}


def keysym(key: str) -> int:
    if len(key) == 1:
        return ord(key) if ord(key) < 0x100 else UNICODE_KEYSYMS + ord(key)
    named = _named_keysyms()
    found = named.get(key) or named.get(keys.folded(key))
    if not found:
        raise keys.unknown(key)
    return found


class Stroke(NamedTuple):
    code: int
    shifted: bool


class Keymap:
    def __init__(self, first_code: int, rows: Sequence[Sequence[int]]) -> None:
        """`rows` is the core mapping: plain and shifted in the first layout, then the second."""
        has_latin = [any(ord("a") in row[at : at + 1] for row in rows) for at in (0, 2)]
        self.group = 1 if has_latin == [False, True] else 0
        """The layout to type in: shortcuts need the Latin one."""
        self.spare = [
            code for code, row in enumerate(rows, first_code) if code > 8 and not any(row)
        ]
        self.strokes: dict[int, Stroke] = {}
        found = [
            (Stroke(code, bool(level)), symbol)
            for code, row in enumerate(rows, first_code)
            for level, symbol in enumerate(row[2 * self.group :][:2])
            if symbol
        ]
        # Apps ignore some keys beyond the main block, such as the keypad's own brackets.
        for stroke, symbol in sorted(found, key=lambda at: (at[0].code > 93, at[0].shifted)):
            self.strokes.setdefault(symbol, stroke)

    def lacks(self, names: Sequence[str]) -> list[str]:
        return [name for name in dict.fromkeys(names) if keysym(name) not in self.strokes]
