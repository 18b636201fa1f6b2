"""The arguments of the GUI tools. The screen actions' are those of Anthropic's computer toolset."""

from typing import Annotated

from pydantic import Field

from longdesk.core.tool import Params
from longdesk.vm.computer.desktop import Direction

Coordinate = Annotated[list[int], Field(min_length=2, max_length=2)]
Keys = Annotated[str, Field(min_length=1, max_length=200)]
Name = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]
MOST_TYPED = 100_000


class Nothing(Params):
    pass


class Click(Params):
    coordinate: Coordinate | None = None
    """[x, y]. Without it, where the pointer is."""
    text: str | None = None
    """Keys to hold meanwhile, such as "shift" or "ctrl+shift"."""


class Drag(Params):
    start_coordinate: Coordinate
    """[x, y] where the button goes down."""
    coordinate: Coordinate
    """[x, y] where it is let go."""
    text: str | None = None
    """Keys to hold meanwhile."""


class Move(Params):
    coordinate: Coordinate
    """[x, y]."""


class Scroll(Click):
    scroll_direction: Direction
    scroll_amount: int = Field(ge=1, le=100)
    """Notches of the wheel."""


class Type(Params):
    text: str = Field(max_length=MOST_TYPED)


class Key(Params):
    text: Keys
    """A key or combination, such as "Return", "Page_Down" or "ctrl+shift+t"."""
    repeat: int | None = Field(default=None, ge=1, le=200)
    """How many times to press it."""


class Wait(Params):
    duration: float = Field(ge=0, le=300)
    """Seconds."""


class Hold(Wait):
    text: Keys
    """A key or combination."""


class Zoom(Params):
    region: list[int] = Field(min_length=4, max_length=4)
    """[x0, y0, x1, y1] in the full screenshot."""


class Open(Params):
    target: Name
    """An app's name ("Calc", "browser"), the path of a file or folder, or a URL."""
    app: Name | None = None
    """The app to open a file or URL in, if not the usual one."""


class OneWindow(Params):
    window: Name | int
    """Its id, or a part of its title."""


class Focus(OneWindow):
    maximize: bool = False


class Find(Params):
    query: str = ""
    """Words from a control's name, text or role, such as "save button". Empty lists them all."""
    window: Name | int | None = None
    """Its id, or a part of its title. By default the active window."""
