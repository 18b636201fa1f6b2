"""The host's copy of a page's controls, which the guest keeps up to date with what has changed."""

from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

from longdesk.core.text import in_quotes
from longdesk.vm.computer.controls.surface import Control, View
from longdesk.vm.computer.windows import Box, Window
from longdesk.vm.link import Link, Reply

T = TypeVar("T")
ACTION_S = 120


class Update(BaseModel):
    key: str
    title: str
    address: str
    drawn: list[Box]
    complete: bool
    asks: bool = False
    version: str
    parts: list[tuple[int, int] | tuple[str, str, str, str, str, str, tuple[str, ...]]] | None
    """New controls, and ranges of the last ones. None if nothing has changed."""


class Page:
    def __init__(self, link: Link, window: Window) -> None:
        self.window, self.slowness, self._link = window, link.slowness, link
        self._version = ""
        self._controls: Sequence[Control] = ()
        self._view = View("", "", ())

    def is_reachable(self) -> bool:
        return self.window.pid is not None and self.look(bool, "reachable")

    def view(self) -> View:
        update = self.look(Update, "view", known=self._version)
        if update.parts is not None:
            controls: list[Control] = []
            for part in update.parts:
                if len(part) == 2:
                    controls += self._controls[part[0] : part[1]]
                else:
                    controls.append(Control(*part[:4], tuple(part[4].split()), *part[5:]))
            self._controls, self._version = tuple(controls), update.version
        about = update.model_dump(include={"key", "title", "address", "drawn", "complete", "asks"})
        if (view := View(controls=self._controls, **about)) != self._view:
            self._view = view  # The same one keeps what has been worked out about it.
        return self._view

    def look(self, kind: type[T], op: str, **arguments: Any) -> T:
        return self._call(f"looking.{op}", **arguments).parsed(kind, "browser")

    def act(self, op: str, control: Control, **arguments: Any) -> Reply:
        name = in_quotes(control.name, 10_000) if control.name else f"The {control.role}"
        return self._call(op, control=control.id, name=name, **arguments)

    def fill_several(self, steps: list[dict[str, Any]]) -> int:
        return self._call("filling.several", steps=steps).parsed(int, "browser")

    def _call(self, op: str, **arguments: Any) -> Reply:
        window = self.window.model_dump()
        return self._link.call(f"browser.{op}", window=window, timeout=ACTION_S, **arguments)
