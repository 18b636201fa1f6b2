"""A desktop app's controls, through accessibility.

Qt does not tell a list with no box ticked from one with no boxes, and some GTK apps do not tell
which menu entries are ticked. Apps in GTK 2, Tk or plain X describe nothing.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from longdesk.core.errors import ToolError
from longdesk.core.text import in_quotes
from longdesk.vm.computer.controls.native.describing import ARROW, Description
from longdesk.vm.computer.controls.native.direct import Direct
from longdesk.vm.computer.controls.native.filling import LONGEST, Filling
from longdesk.vm.computer.controls.native.looking import NativeView
from longdesk.vm.computer.controls.native.menus import Menus
from longdesk.vm.computer.controls.native.pointing import Pointing
from longdesk.vm.computer.controls.surface import Control
from longdesk.vm.computer.windows import Window
from longdesk.vm.guest.desktop.elements.kinds import State
from longdesk.vm.link import Link

__all__ = ["NativeSurface", "NativeView"]
ANSWER_S, CHOOSER_S = 0.3, 2.0


@contextmanager
def _about(control: Control) -> Iterator[None]:
    """Has a refusal name its control."""
    try:
        yield
    except ToolError as error:
        if str(error).startswith("It ") and 0 < len(control.name) <= LONGEST:
            raise ToolError(in_quotes(control.name) + str(error).removeprefix("It")) from error
        raise


class NativeSurface(NativeView):
    def __init__(self, link: Link, window: Window) -> None:
        super().__init__(link, window)
        self._hand = (Pointing if window.box[2] else Direct)(link, self)

    def click(self, control: Control) -> None:
        with _about(control):
            found = self._hand.usable(control.id)
            part, combo, before = found.part, found.combo, self.look()
            self._hand.click(part)
        branch = part.has(State.EXPANDABLE) and not part.has(State.EXPANDED)
        if branch and found.control.role in ("row", "option") and not combo:
            self._hand.press("+")  # its arrow is no object of its own
        self._hand.settle()
        if part.id.endswith(ARROW) and not self._differs_from(before):
            self._hand.click(part)  # LibreOffice drops the first click after one in its Name Box
            self._hand.settle()
        elif found.control.role == "button" and "dialog" in before.tree.traits:
            self._await_answer(found.control, before)

    def fill(self, control: Control, value: str, *, private: bool) -> str:
        with _about(control):
            return Filling(self._hand, control.id, value, private).do()

    def fill_ahead(self, fields: Sequence[tuple[Control, str]]) -> int | None:
        return None

    def menu(self, path: Sequence[str]) -> None:
        Menus(self._hand).walk(path)

    def _await_answer(self, button: Control, before: Description) -> None:
        """GTK's file chooser looks at the disk first, and no program is busy meanwhile.

        It then closes, asks something, or lists another folder.
        """
        leaves = "chooser" in before.tree.traits and not button.within
        answered = partial(self._differs_from, before, role="row" if leaves else "")
        if not answered():
            self._hand.until(answered, CHOOSER_S if leaves else ANSWER_S)
            self._hand.settle()

    def _differs_from(self, before: Description, role: str = "") -> bool:
        try:
            now = self.look()
        except ToolError:  # it has closed
            return True
        was, shown = (
            [one.control[1:] for one in seen.found.values() if role in ("", one.control.role)]
            for seen in (before, now)
        )
        return now.tree.window != before.tree.window or bool(shown and shown != was)
