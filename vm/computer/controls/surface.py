"""What every way of reaching a window's controls offers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

from longdesk.vm.computer.controls.names import plain
from longdesk.vm.computer.windows import Box

FIELDS = frozenset(
    "field password date list combo checkbox radio switch upload slider spinner".split()
)
"""Roles that `fill` takes. A list offers fixed entries, and a combo also takes other text."""
PRESSED = frozenset("button link tab menu item option cell row".split())
"""Roles that are only clicked."""
WORDS = frozenset("heading text message image".split())
"""Roles that are only read, unless they have the state `clickable`."""


class Control(NamedTuple):
    id: str
    """The same for as long as the control exists, and never given to another."""
    role: str
    """One of `FIELDS`, `PRESSED` or `WORDS`."""
    name: str
    """What a person would call it: its label, else its text, placeholder or tooltip."""
    value: str = ""
    """As `fill` takes it. A password's is never read: it is one star if anything is there."""
    states: tuple[str, ...] = ()
    """Of: disabled, readonly, required, invalid, selected, expanded, pressed, clickable,
    value unknown, and repeated for a link with an earlier one's name and address.

    A message that the app marks as an error is `invalid`, as is a field that it has refused.
    """
    within: str = ""
    """The row, group or frame that tells it from others of its name."""
    options: tuple[str, ...] = ()
    """A list's entries by their labels, or the first of them."""


@dataclass(frozen=True)
class View:
    """What a window holds now, also where it must be scrolled to."""

    key: str
    """The same for as long as it is the same page or dialog."""
    title: str
    controls: Sequence[Control]
    """In reading order. Under a modal dialog or a page's alert, only that one's."""
    address: str = ""
    asks: bool = False
    """It is a modal dialog or a page's alert, and waits for an answer."""
    drawn: Sequence[Box] = ()
    """Parts of the screen that no control describes: a canvas, a sheet's grid, a slide."""
    complete: bool = True
    lagging: bool = False
    """It is still to be brought up to date after the last action."""

    # A page may have thousands of controls, and a form asks about them for each of its fields.
    @cached_property
    def by_id(self) -> Mapping[str, Control]:
        return {control.id: control for control in self.controls}

    @cached_property
    def by_name(self) -> Mapping[str, Sequence[Control]]:
        """By their `plain` names."""
        found = defaultdict(list)
        for control in self.controls:
            found[plain(control.name)].append(control)
        return dict(found)

    @cached_property
    def fields(self) -> Sequence[Control]:
        return [control for control in self.controls if control.role in FIELDS]

    @cached_property
    def words(self) -> Sequence[Control]:
        return [control for control in self.controls if control.role in WORDS]

    @cached_property
    def messages(self) -> Sequence[Control]:
        return [control for control in self.words if control.role == "message"]


class Surface(Protocol):
    """Acts only through real input events, and raises `ToolError` for what it cannot do.

    An action first scrolls to its control and waits until that can be used. If the control is
    gone, covered or stays disabled, it does nothing and says so. It returns once the app has
    answered: a page has loaded, a dialog has opened or closed, or nothing more is happening.
    """

    def view(self) -> View:
        """Changes nothing. Controls that are as they were should be the same objects."""

    def text(self, enough: int | None = None) -> str:
        """All that it says, a table's rows as lines with tabs between cells. Changes nothing.

        What is slow to read may be left off once there are more than `enough` characters.
        """

    def boxes(self, controls: Sequence[Control]) -> list[Box | None]:
        """Where each is on the screen, or None if it is out of view. Changes nothing."""

    def at(self, point: tuple[int, int]) -> tuple[Control, Box | None] | None:
        """The usable control at a point of the screen as last viewed, and its box."""

    def click(self, control: Control) -> None: ...

    def fill(self, control: Control, value: str, *, private: bool) -> str:
        """Gives the value as read back, and raises if that is not what `value` means.

        A `private` value stays off the clipboard and out of every message.
        """

    def fill_ahead(self, fields: Sequence[tuple[Control, str]]) -> int | None:
        """Fills as many from the start as hold just their value at once, and gives how many.

        None if it did not try. The rest are left to `fill`, which says what is wrong.
        """

    def menu(self, path: Sequence[str]) -> None:
        """If an entry is missing or disabled, closes the menus and lists the entries there."""
