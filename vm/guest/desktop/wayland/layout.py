"""Which key gives which symbol under an XKB keymap."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import NamedTuple

from ..x11.keymap import keysym
from .libraries import library

XKB = """xkb_context_new:pi xkb_context_unref:vp xkb_keymap_new_from_string:pppii
xkb_keymap_unref:vp xkb_keymap_num_layouts:up xkb_keymap_key_get_syms_by_level:ipuuup
xkb_keysym_to_utf32:uu"""
EVDEV_OFFSET = 8
MAIN_BLOCK_END = 86


class Stroke(NamedTuple):
    code: int
    """As Linux numbers its keys, or 0 if the compositor must find it."""
    shifted: bool
    symbol: int


class Layout:
    def __init__(self, keymap: bytes) -> None:
        xkb = library("libxkbcommon.so.0", "libxkbcommon0", XKB)
        context = xkb.xkb_context_new(0)
        compiled = xkb.xkb_keymap_new_from_string(context, keymap, 1, 0) if keymap else None
        self.groups: list[dict[int, Stroke]] = []
        """For each of the layouts between which the user switches."""
        places = [(code, level) for level in (0, 1) for code in range(1, 256 - EVDEV_OFFSET)]
        # Apps ignore some keys beyond the main block, such as the keypad's own brackets.
        places.sort(key=lambda place: place[0] > MAIN_BLOCK_END)
        symbols = ctypes.POINTER(ctypes.c_uint32)()
        for group in range(xkb.xkb_keymap_num_layouts(compiled) if compiled else 0):
            self.groups.append(strokes := dict[int, Stroke]())
            for code, level in places:
                key = compiled, code + EVDEV_OFFSET, group, level
                if xkb.xkb_keymap_key_get_syms_by_level(*key, ctypes.byref(symbols)):
                    stroke = Stroke(code, bool(level), symbols[0])
                    strokes.setdefault(stroke.symbol, stroke)
                    # Most letters beyond Latin-1 have an older symbol of their own.
                    letter = xkb.xkb_keysym_to_utf32(stroke.symbol)
                    if letter > 0xFF:
                        strokes.setdefault(keysym(chr(letter)), stroke)
        xkb.xkb_keymap_unref(compiled)
        xkb.xkb_context_unref(context)
        self.possible = self.groups
        """Those of which one is in force."""

    def lacks(self, names: Sequence[str]) -> list[str]:
        groups = self.possible or [{}]
        return [n for n in dict.fromkeys(names) if any(keysym(n) not in group for group in groups)]

    def strokes(self, name: str) -> list[Stroke]:
        """One, unless its place depends on which layout is in force."""
        if not self.lacks([name]):
            return list({group[keysym(name)] for group in self.possible})
        # Apps take a shortcut by its key's place in the Latin layout.
        return [group[keysym(name)] for group in self.groups if keysym(name) in group][:1]
