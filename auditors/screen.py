"""The auditor's view of the screen. It moves, raises and focuses nothing."""

from collections.abc import Sequence

from pydantic import Field

from longdesk.core.errors import ToolError
from longdesk.core.text import printable
from longdesk.core.tool import Params, ToolResult
from longdesk.core.vision import Vision
from longdesk.vm.computer import ReadOnlyComputer
from longdesk.vm.computer.screen import Screen
from longdesk.vm.computer.viewport import Viewport, encode
from longdesk.vm.computer.windows import Window

MOST_WINDOWS = 30
MOST_TEXT, TEXT_WITH_PICTURE = 16_000, 6000


class LookAtPicture(Params):
    region: list[int] | None = Field(default=None, min_length=4, max_length=4)
    """[x0, y0, x1, y1] to enlarge."""
    step: int | None = None
    """The record of this step of the executor's instead. 0 lists them."""


class Look(LookAtPicture):
    window: str | None = None
    """Part of a title, even if it is covered."""
    text: bool = False
    """No picture, but the window's whole text, below the fold too."""
    offset: int = Field(default=0, ge=0)


def answer(computer: ReadOnlyComputer, vision: Vision, asked: Look) -> ToolResult:
    if not (asked.text or asked.offset) or not computer.has_screen:
        return look(computer, vision, asked.region, asked.window)
    screen = computer.screen()
    if not (windows := [screen.window(asked.window)] if asked.window else screen.windows()):
        raise ToolError("No window is open.")
    window = next((each for each in windows if each.active), windows[0])
    return ToolResult(f"Window {window}.\n{_text(screen, window, asked.offset, MOST_TEXT)}")


def look(
    computer: ReadOnlyComputer,
    vision: Vision,
    region: Sequence[int] | None = None,
    window: str | int | None = None,
) -> ToolResult:
    """The whole screen, a `region` [x0, y0, x1, y1] of that picture, or a window by title or id."""
    if not computer.has_screen:
        raise ToolError("This machine has no screen.")
    if region and window:
        raise ToolError("Give a region of the screen or a window, not both.")
    screen = computer.screen()
    if window:
        return _window(screen, vision, screen.window(window))
    shot = screen.shot()
    view = Viewport(shot.size, vision)
    if not region:
        return ToolResult(open_windows(screen), (view.show(shot.picture),))
    if len(region) != 4:
        raise ToolError("A region is four numbers: [x0, y0, x1, y1].")
    return ToolResult(f"Region {list(region)} of the screen.", (view.zoom(shot.picture, region),))


def open_windows(screen: Screen) -> str:
    try:
        windows = screen.windows()
    except ToolError as error:
        return str(error)
    return f"Windows, front first: {'; '.join(map(str, windows[:MOST_WINDOWS])) or 'none'}."


def _window(screen: Screen, vision: Vision, window: Window) -> ToolResult:
    lines = [f"Window {window}."]
    picture = screen.window_picture(window)
    if picture is None and window.active:
        left, top, width, height = window.box
        picture = screen.shot().picture
        picture = picture.crop((left, top, left + width, top + height)) if width else picture
    if picture is None:
        lines.append("It is not on the screen and cannot be pictured without showing it.")
    lines.append(_text(screen, window, 0, TEXT_WITH_PICTURE))
    images = (encode(picture, vision.fit(*picture.size)),) if picture else ()
    return ToolResult("\n".join(lines), images)


def _text(screen: Screen, window: Window, offset: int, room: int) -> str:
    try:
        whole = screen.text(window, offset + room)
    except ToolError as error:
        return f"It gives no accessibility text: {error}"
    lines = [f"| {line}" for line in printable(whole[offset : offset + room]).splitlines()]
    if (rest := len(whole) - offset - room) > 0:
        lines.append(f"[At least {rest:,} more characters: ask again with offset={offset + room}]")
    return "\n".join(["Its text, which may not be saved:", *lines])
