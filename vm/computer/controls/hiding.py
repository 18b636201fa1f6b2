"""A surface with placeholders where it shows a secret."""

from collections.abc import Sequence
from dataclasses import replace

from longdesk.core.secrets import Secrets
from longdesk.vm.computer.controls.surface import Control, Surface, View
from longdesk.vm.computer.windows import Box


class Hiding:
    """Names and texts are searched and cut short, which could give a secret away in parts."""

    def __init__(self, surface: Surface, secrets: Secrets) -> None:
        self._surface, self._hide = surface, secrets.hide
        self._pairs: dict[str, tuple[Control, Control]] = {}
        """Each control of the last view by its id: as it is, and as it is shown."""

    def view(self) -> View:
        view, hide = self._surface.view(), self._hide
        self._pairs = {control.id: self._pair(control) for control in view.controls}
        shown = [hidden for _, hidden in self._pairs.values()]
        return replace(view, title=hide(view.title), address=hide(view.address), controls=shown)

    def text(self, enough: int | None = None) -> str:
        return self._hide(self._surface.text(enough))

    def boxes(self, controls: Sequence[Control]) -> list[Box | None]:
        return self._surface.boxes([self._real(control) for control in controls])

    def at(self, point: tuple[int, int]) -> tuple[Control, Box | None] | None:
        hit = self._surface.at(point)
        return hit and (self._pair(hit[0])[1], hit[1])

    def click(self, control: Control) -> None:
        self._surface.click(self._real(control))

    def fill(self, control: Control, value: str, *, private: bool) -> str:
        return self._hide(self._surface.fill(self._real(control), value, private=private))

    def fill_ahead(self, fields: Sequence[tuple[Control, str]]) -> int | None:
        return self._surface.fill_ahead([(self._real(one), value) for one, value in fields])

    def menu(self, path: Sequence[str]) -> None:
        self._surface.menu(path)

    def _real(self, control: Control) -> Control:
        return self._pairs.get(control.id, (control,))[0]

    def _pair(self, control: Control) -> tuple[Control, Control]:
        if (known := self._pairs.get(control.id)) and known[0] == control:
            return known
        hide = self._hide
        return control, control._replace(
            name=hide(control.name),
            value=hide(control.value),
            within=hide(control.within),
            options=tuple(map(hide, control.options)),
        )
