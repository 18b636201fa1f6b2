"""The GUI executor's tools: controls by name, the computer toolset's 17 actions, and windows."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from longdesk.core.errors import MachineError, ToolError
from longdesk.core.tool import Content, Tool, Toolbox, ToolResult
from longdesk.executors import surroundings
from longdesk.executors.context import ExecutorContext
from longdesk.executors.gui import params
from longdesk.executors.gui.actions import Action
from longdesk.executors.gui.changes import Changes
from longdesk.executors.gui.controls import Controls
from longdesk.executors.gui.finding import list_controls, whole_text
from longdesk.executors.gui.following import Follower
from longdesk.executors.gui.front import Front, Scene
from longdesk.executors.gui.listing import Listing
from longdesk.executors.gui.pixels import Pixels
from longdesk.executors.gui.rows import FOR_EACH, ForEach
from longdesk.executors.gui.saving import Saving
from longdesk.executors.gui.tracker import ScreenTracker
from longdesk.executors.gui.turns import Turn
from longdesk.executors.gui.words import Words
from longdesk.executors.reading import reading_tool

FIND = "List a window's controls, with where each is on the screen."
READ = "Read a whole page or window as text, tables included."
MOST_WINDOWS = 50
BROWSERS_OWN = re.compile(r"(chrome|edge|brave)://\S+\Z", re.I)


class GuiTools(Toolbox):
    def __init__(self, context: ExecutorContext) -> None:
        self._computer = computer = context.computer
        self._desktop = desktop = computer.desktop()
        self._tracker, self._listing = ScreenTracker(desktop, context.vision), Listing()
        changes = Changes(self._listing)
        self._front = front = Front(desktop, computer.slowness, changes.notice)
        self._turn = turn = Turn(front, self._tracker, changes, Saving(computer).news)
        self.screen_size = self._tracker.view.shown

        def offered(action: Action[Any]) -> Tool[Any]:
            run = partial(turn.call, action, Words(computer.secrets, None, context.check_stop))
            return Tool(action.name, action.description, action.params, run)

        wait = Action("wait", "Wait for a slow job.", params.Wait, self._wait, "keys")
        pixels = [*Pixels(desktop, front, self._tracker, turn.logbook).actions(), wait]
        controls = Controls(front, self._listing, changes, turn.logbook)
        has_controls = computer.system == "linux"
        others = [*controls.actions() * has_controls, *self._window_actions()]
        self.follower = Follower(front, self._tracker, self._listing)
        self.rows = rows = ForEach(
            context, [*others, *pixels], turn, front, self.follower, lambda: self.before_action()
        )
        screen = [*self._looking_tools(), *map(offered, pixels)]
        by_name = [
            *map(offered, others),
            Tool("for_each", FOR_EACH, params.ForEach, rows.run),
            Tool("list_windows", "List the open windows.", params.Nothing, self._list_windows),
            *[Tool("find_controls", FIND, params.Find, self._find)] * has_controls,
            *[Tool("read_window", READ, params.ReadWindow, self._read)] * has_controls,
        ]
        super().__init__(
            [
                *(replace(tool, toolset="computer") for tool in screen),
                *by_name * computer.has_windows,
                *[reading_tool(context)] * computer.has_shell,
            ]
        )

    def opening(self) -> Content:
        seen = self._turn.opening()
        try:
            windows = self._list_windows(params.Nothing()).text
        except ToolError as error:
            windows = str(error)
        screen = f"On the screen, {self._tracker.view.bounds}.\n{windows}\n{seen.text}"
        return (*filter(None, [surroundings.describe(self._computer)]), screen, *seen.images)

    def after_call(self) -> ToolResult | None:
        return _despite_the_screen(self._turn.record)

    def after_turn(self) -> ToolResult | None:
        return _despite_the_screen(self._turn.end)

    def close(self, *, finished: bool) -> None:
        """Windows stay as they are, for the auditor and for later rounds."""
        with suppress(MachineError, ToolError):
            self._desktop.release_all()
            if self._computer.secrets.sites:  # A later round's commands could read the page.
                self._desktop.take_secrets_back()

    def _looking_tools(self) -> list[Tool[Any]]:
        nothing = params.Nothing
        return [
            Tool("screenshot", "Look at the screen.", nothing, lambda _: self._turn.screenshot()),
            Tool("zoom", "Look closely at a region.", params.Zoom, self._zoom),
            Tool("cursor_position", "Say where the pointer is.", nothing, self._position),
        ]

    def _window_actions(self) -> list[Action[Any]]:
        action = partial(Action, means="keys")
        return [
            action("open", "Open an app, file, folder or URL.", params.Open, self._open),
            action("focus_window", "Bring a window to the front.", params.Focus, self._focus),
            action("close_window", "Ask a window to close.", params.OneWindow, self._close_window),
        ]

    def _position(self, _: params.Nothing) -> ToolResult:
        return ToolResult(str(list(self._tracker.view.from_screen(self._desktop.position()))))

    def _zoom(self, zoom: params.Zoom) -> ToolResult:
        return ToolResult(images=(self._tracker.zoom(zoom.region),))

    def _wait(self, wait: params.Wait, _: Words) -> None:
        self._desktop.wait(wait.duration)
        self._turn.waited(wait.duration)

    def _open(self, what: params.Open, words: Words) -> str:
        if BROWSERS_OWN.match(target := words.address(what.target)):
            return self._open_browsers_own(target, what.app)
        window = self._desktop.open(target, what.app)
        return f"Opened {window}." if window else "It was started, but no new window appeared."

    def _open_browsers_own(self, address: str, app: str | None) -> str:
        """A browser takes these from its address bar alone."""
        window = self._desktop.open("about:blank", app or "browser")
        if not (window and window.active and "about:blank" in window.title):
            raise ToolError("No empty tab came up. Type this address into the address bar.")
        self._desktop.press("ctrl+l")
        self._desktop.type(f"{address}\n")
        return "Entered it in a new tab."

    def _focus(self, focus: params.Focus, words: Words) -> None:
        self._desktop.focus(words.name(str(focus.window)), maximize=focus.maximize)

    def _close_window(self, close: params.OneWindow, words: Words) -> None:
        self._desktop.close_window(words.name(str(close.window)))

    def _list_windows(self, _: params.Nothing) -> ToolResult:
        self._tracker.settle()
        place = self._tracker.view.box_from_screen
        windows = self._desktop.windows()[:MOST_WINDOWS]
        lines = [f"{one} at {place(one.box)}" if one.box[2] else str(one) for one in windows]
        listing = "\n".join(["Windows, front first:", *lines])
        return ToolResult(listing if lines else "No window is open.")

    def _scene(self, window: str | int | None) -> Scene:
        self._turn.looking()
        return self._front.read(None if window is None else self._desktop.window(window))

    def _find(self, find: params.Find) -> ToolResult:
        scene = self._scene(find.window)
        listing = list_controls(scene, find.query, self._listing, self._tracker.view)
        behind = "" if scene.window and scene.window.active else " Focus it before you click."
        return ToolResult(f"In {scene.window}:{behind}\n{listing}")

    def _read(self, asked: params.ReadWindow) -> ToolResult:
        scene = self._scene(asked.window)
        return ToolResult(f"In {scene.window}:\n{whole_text(scene, asked.offset)}")


def _despite_the_screen(look: Callable[[], ToolResult | None]) -> ToolResult | None:
    try:
        return look()
    except ToolError as error:
        return ToolResult(f"No screenshot could be taken: {error}")
