"""What the typist needs of a desktop: keys by a known keymap, and selections to paste from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

from ..operations import Pace
from .portable import Keyboard

TEXT_TARGETS = ("UTF8_STRING", "text/plain;charset=utf-8", "text/plain", "TEXT")
NOT_FOR_HISTORY = "x-kde-passwordManagerHint"
SAVING_S = 5.0
Content = dict[Any, Any]
"""A selection's forms, each of which has its `data`."""


def saving_order(target: str) -> int:
    """Pictures are drawn on demand, in many formats, so they come last."""
    return 0 if target in TEXT_TARGETS else 2 if "image" in target.lower() else 1


class Lender(Protocol):
    """Of the selections, whose names are CLIPBOARD and PRIMARY."""

    reads: int
    """How often an app has fetched content."""

    def owned_by(self, name: str, window: int) -> bool | None:
        """None if the desktop does not tell."""

    def text(self, text: str) -> Content: ...

    def save(self, name: str, pace: Pace) -> Content: ...

    def hold(self, name: str, content: Content, pace: Pace) -> None: ...

    def serve(self) -> None:
        """Answer the apps that have asked."""


class MappedKeyboard(Keyboard):
    def lacks(self, names: Sequence[str]) -> list[str]:
        raise NotImplementedError

    def can_provide(self, names: Sequence[str]) -> bool:
        raise NotImplementedError

    def provide(self, names: Sequence[str], pace: Pace) -> None:
        """Give a key to each that lacks one."""
        raise NotImplementedError

    def providable(self, names: list[str]) -> list[str]:
        """As many from the start as there are spare keys for, and at least one."""
        count = len(names)
        while count > 1 and not self.can_provide(names[:count]):
            count = count * 3 // 4
        return names[:count]

    @contextmanager
    def levels_lifted(self, held: list[str]) -> Iterator[bool]:
        """Shift or AltGr helped to make a character on the other keyboard, not on this one.

        They stay down for a shortcut, and it gives whether this is one.
        """
        shortcut = any(name.startswith(("Control", "Alt", "Super")) for name in held)
        levels = ("Shift_L", "Shift_R", "ISO_Level3_Shift")
        lifted = [] if shortcut else [name for name in levels if name in held]
        for name in lifted:
            self.key(name, down=False)
        yield shortcut
        for name in lifted:
            self.key(name, down=True)
