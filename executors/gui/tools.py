"""The GUI executor's tools: the computer toolset's 17 actions, windows, apps and controls."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from longdesk.core.errors import MachineError, ToolError
from longdesk.core.tool import Attempt, Content, P, Tool, Toolbox, ToolResult
from longdesk.executors.context import ExecutorContext
from longdesk.executors.gui import params
from longdesk.executors.gui.finding import list_controls
from longdesk.executors.gui.tracker import ScreenTracker
from longdesk.vm.computer.desktop import Button, Point

CLICKS: dict[str, tuple[str, Button, Literal[1, 2, 3]]] = {
    "left_click": ("Click the left button.", "left", 1),
    "right_click": ("Click the right button, as for a context menu.", "right", 1),
    "middle_click": ("Click the middle button.", "middle", 1),
    "double_click": ("Double-click, as to open an item or select a word.", "left", 2),
    "triple_click": ("Triple-click, as to select a line or a field's text.", "left", 3),
}
TYPE = (
    "Type text of any length and script into whatever has the focus. In a text area, tabs and "
    "newlines are text; elsewhere they are the Tab and Enter keys. A last newline is always Enter."
)
OPEN = "Open an app, file, folder or URL, and wait for its window."
FIND = "Find a window's controls in its accessibility tree: where to click, name, text and state."
MOST_WINDOWS = 50


class GuiTools(Toolbox):
    def __init__(self, context: ExecutorContext) -> None:
        self._secrets = context.computer.secrets
        self._desktop = context.computer.desktop()
        self._tracker = ScreenTracker(self._desktop, context.vision)
        self.screen_size = self._tracker.view.shown
        screen = [replace(tool, toolset="computer") for tool in self._screen_tools()]
        super().__init__([*screen, *self._window_tools()])

    def opening(self) -> Content:
        images = self._tracker.look().images
        self._tracker.end_turn()
        try:
            windows = self._list_windows(params.Nothing()).text
        except ToolError as error:
            windows = str(error)
        return (f"On the screen, {self._tracker.view.bounds}.\n{windows}", *images)

    def after_turn(self) -> ToolResult | None:
        try:
            return self._tracker.end_turn()
        except ToolError as error:
            return ToolResult(f"No screenshot could be taken: {error}")

    def close(self, *, finished: bool) -> None:
        """Windows stay as they are, for the auditor and for later rounds."""
        with suppress(MachineError, ToolError):
            self._desktop.release_all()

    def _screen_tools(self) -> list[Tool[Any]]:
        act, nothing = self._action, params.Nothing
        clicks = [
            act(name, about, params.Click, partial(self._click, button, count))
            for name, (about, button, count) in CLICKS.items()
        ]
        return [
            Tool("screenshot", "Look at the screen.", nothing, lambda _: self._tracker.look()),
            Tool("zoom", "Look closely at a region of the screen.", params.Zoom, self._zoom),
            *clicks,
            act("left_click_drag", "Drag with the left button.", params.Drag, self._drag),
            act("mouse_move", "Move the pointer, as to hover.", params.Move, self._move),
            act("left_mouse_down", "Hold the left button.", nothing, partial(self._button, True)),
            act("left_mouse_up", "Let go of it.", nothing, partial(self._button, False)),
            Tool("cursor_position", "Say where the pointer is.", nothing, self._position),
            act("scroll", "Turn the wheel.", params.Scroll, self._scroll),
            act("type", TYPE, params.Type, self._type),
            act("key", "Press a key or combination.", params.Key, self._key),
            act("hold_key", "Hold a key or combination for a time.", params.Hold, self._hold),
            Tool(
                "wait", "Wait for a slow job. Ordinary actions need none.", params.Wait, self._wait
            ),
        ]

    def _window_tools(self) -> list[Tool[Any]]:
        act = self._action
        return [
            act("open", OPEN, params.Open, self._open),
            Tool("list_windows", "List the open windows.", params.Nothing, self._list_windows),
            act("focus_window", "Bring a window to the front.", params.Focus, self._focus),
            act("close_window", "Ask a window to close.", params.OneWindow, self._close_window),
            Tool("find_controls", FIND, params.Find, self._find),
        ]

    def _action(
        self, name: str, about: str, kind: type[P], do: Callable[[P], str | None]
    ) -> Tool[P]:
        def run(arguments: P) -> ToolResult:
            description = f"{name} {arguments!r}"
            self._tracker.before_action()
            try:
                said = do(arguments)
            except ToolError as error:
                failed = Attempt(f"{description} {error}", worked=False)
                self._tracker.failed()
                return ToolResult(str(error), is_error=True, attempt=failed)
            self._tracker.acted(description)
            return ToolResult(said or "Done.")

        return Tool(name, about, kind, run)

    def _point(self, coordinate: list[int] | None) -> Point | None:
        return self._tracker.view.to_screen(coordinate) if coordinate else None

    def _click(self, button: Button, count: Literal[1, 2, 3], click: params.Click) -> None:
        self._desktop.click(self._point(click.coordinate), button, count=count, held=click.text)

    def _drag(self, drag: params.Drag) -> None:
        start, end = map(self._tracker.view.to_screen, (drag.start_coordinate, drag.coordinate))
        self._desktop.drag(start, end, held=drag.text)

    def _move(self, move: params.Move) -> None:
        self._desktop.move(*self._tracker.view.to_screen(move.coordinate))

    def _button(self, down: bool, _: params.Nothing) -> None:
        self._desktop.button("left", down)

    def _scroll(self, scroll: params.Scroll) -> None:
        point = self._point(scroll.coordinate)
        self._desktop.scroll(scroll.scroll_direction, scroll.scroll_amount, point, held=scroll.text)

    def _type(self, typed: params.Type) -> None:
        self._secrets.refuse_encoded(typed.text)
        text = self._secrets.reveal(typed.text)
        self._desktop.type(text, private=text != typed.text)

    def _key(self, key: params.Key) -> None:
        self._desktop.press(key.text, key.repeat or 1)

    def _hold(self, hold: params.Hold) -> None:
        self._desktop.hold(hold.text, hold.duration)

    def _position(self, _: params.Nothing) -> ToolResult:
        return ToolResult(str(list(self._tracker.view.from_screen(self._desktop.position()))))

    def _zoom(self, zoom: params.Zoom) -> ToolResult:
        return ToolResult(images=(self._tracker.zoom(zoom.region),))

    def _wait(self, wait: params.Wait) -> ToolResult:
        self._desktop.wait(wait.duration)
        self._tracker.waited(wait.duration)
        return ToolResult("Done.")

    def _open(self, what: params.Open) -> str:
        window = self._desktop.open(what.target, what.app)
        return f"Opened {window}." if window else "It was started, but no new window appeared."

    def _focus(self, focus: params.Focus) -> None:
        self._desktop.focus(focus.window, maximize=focus.maximize)

    def _close_window(self, close: params.OneWindow) -> None:
        self._desktop.close_window(close.window)

    def _list_windows(self, _: params.Nothing) -> ToolResult:
        self._tracker.before_action()
        place = self._tracker.view.box_from_screen
        lines = [f"{one} at {place(one.box)}" for one in self._desktop.windows()[:MOST_WINDOWS]]
        listing = "\n".join(["Windows, front first:", *lines])
        return ToolResult(listing if lines else "No window is open.")

    def _find(self, find: params.Find) -> ToolResult:
        self._tracker.before_action()
        if find.window is not None:
            window = self._desktop.window(find.window)
        elif active := [window for window in self._desktop.windows() if window.active]:
            window = active[0]
        else:
            raise ToolError("No window is active. Name one.")
        listing = list_controls(self._desktop.controls(window), find.query, self._tracker.view)
        behind = "" if window.active else " Focus it before you click."
        return ToolResult(f"In {window}:{behind}\n{listing}")
