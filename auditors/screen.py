"""The auditor's view of the screen. It moves, raises and focuses nothing."""

from collections.abc import Sequence

from longdesk.core.errors import ToolError
from longdesk.core.tool import ToolResult
from longdesk.core.vision import Vision
from longdesk.vm.computer import ReadOnlyComputer
from longdesk.vm.computer.screen import Screen
from longdesk.vm.computer.viewport import Viewport, encode
from longdesk.vm.computer.windows import Window

MOST_WINDOWS = 30
MOST_TEXT = 12_000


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
        return ToolResult(f"The screen. {_open_windows(screen)}", (view.show(shot.picture),))
    if len(region) != 4:
        raise ToolError("A region is four numbers: [x0, y0, x1, y1].")
    return ToolResult(f"Region {list(region)} of the screen.", (view.zoom(shot.picture, region),))


def _open_windows(screen: Screen) -> str:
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
        picture = screen.shot().picture.crop((left, top, left + width, top + height))
    if picture is None:
        lines.append("It is not on the screen and cannot be pictured without showing it.")
    lines.append(_accessibility_text(screen, window))
    images = (encode(picture, vision.fit(*picture.size)),) if picture else ()
    return ToolResult("\n".join(lines), images)


def _accessibility_text(screen: Screen, window: Window) -> str:
    try:
        found = screen.controls(window)
    except ToolError:
        return "It offers no accessibility text."
    lines = [control.describe(4000) for control in found.controls if control.says_something]
    text = "\n".join(lines)
    if len(text) > MOST_TEXT or not found.complete:
        text = text[:MOST_TEXT] + "\n[more is not shown]"
    return f"Its accessibility text (what is shown, which may not be saved):\n{text}"
