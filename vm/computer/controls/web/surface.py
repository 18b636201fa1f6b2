"""A browser window's front tab as a surface."""

from collections.abc import Sequence
from itertools import takewhile

from longdesk.vm.computer.controls.surface import Control, View
from longdesk.vm.computer.controls.web import menus
from longdesk.vm.computer.controls.web.fields import Filling
from longdesk.vm.computer.controls.web.page import Page
from longdesk.vm.computer.windows import Box


class WebSurface:
    def __init__(self, page: Page) -> None:
        self._page = page

    def view(self) -> View:
        return self._page.view()

    def text(self, enough: int | None = None) -> str:
        return self._page.look(str, "text")

    def boxes(self, controls: Sequence[Control]) -> list[Box | None]:
        return self._page.look(list[Box | None], "boxes", controls=[one.id for one in controls])

    def at(self, point: tuple[int, int]) -> tuple[Control, Box | None] | None:
        controls = self._page.view().controls
        found = self._page.look(str, "at", point=point)
        return next(((one, self.boxes([one])[0]) for one in controls if one.id == found), None)

    def click(self, control: Control) -> None:
        self._page.act("acting.click", control)

    def fill(self, control: Control, value: str, *, private: bool) -> str:
        return Filling(self._page, control, value, private).run()

    def fill_ahead(self, fields: Sequence[tuple[Control, str]]) -> int | None:
        plans = (
            Filling(self._page, control, value, False).plan(last=count == len(fields))
            for count, (control, value) in enumerate(fields, 1)
        )
        steps = list(takewhile(bool, plans))
        return self._page.fill_several(steps) if steps[1:] else None

    def menu(self, path: Sequence[str]) -> None:
        menus.follow(self._page, path)
