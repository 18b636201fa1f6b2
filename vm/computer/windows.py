"""What a guest says of its windows, and how they are put into words."""

from collections.abc import Sequence

from pydantic import BaseModel

from longdesk.core.errors import ToolError
from longdesk.core.text import in_quotes

Box = tuple[int, int, int, int]
"""Left, top, width and height, in the screen's pixels."""


class Window(BaseModel, frozen=True):
    id: int
    title: str
    app: str
    """Its WM_CLASS on X."""
    pid: int | None
    box: Box
    active: bool
    minimized: bool

    def __str__(self) -> str:
        states = ["active"] * self.active + ["minimised"] * self.minimized
        facts = ", ".join([f"id {self.id}", in_quotes(self.app), *states])
        return f"{in_quotes(self.title)} ({facts})"


def choose(windows: Sequence[Window], wanted: str | int) -> Window:
    """By id or whole title, else by part of the title, else by app. Never a guess among several."""
    name = str(wanted).strip().casefold()
    for matches in (
        [window for window in windows if str(window.id) == name],
        [window for window in windows if window.title.casefold() == name],
        [window for window in windows if name in window.title.casefold()],
        [window for window in windows if name in window.app.casefold()],
    ):
        if len(matches) == 1:
            return matches[0]
        if matches:
            options = "; ".join(map(str, matches))
            raise ToolError(f"Several windows match {wanted!r}. Give the id of one: {options}.")
    options = "; ".join(map(str, windows)) or "none"
    raise ToolError(f"No window matches {wanted!r}. Open windows: {options}.")
