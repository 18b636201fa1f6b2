"""The window that the executor is working in, and what it holds."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from longdesk.core.errors import ToolError
from longdesk.core.secrets.sites import Bound
from longdesk.vm.computer.controls.surface import Control, Surface, View
from longdesk.vm.computer.desktop import Desktop
from longdesk.vm.computer.windows import Window

FRESH_S = 0.05
POLL_S = 0.05
LATE_S = 3.0
"""How long after an action a page or an app may still be getting ready."""


@dataclass(frozen=True)
class Scene:
    view: View
    windows: Sequence[Window] = ()
    window: Window | None = None
    surface: Surface | None = None
    problem: str = ""
    """Why there is no surface."""


class Front:
    def __init__(self, desktop: Desktop, slowness: float, on_look: Callable[[Scene], None]) -> None:
        self._desktop, self._slowness, self._on_look = desktop, slowness, on_look
        self._scene: Scene | None = None
        self._last: Scene | None = None
        self._looked_at, self._acted_at = 0.0, time.monotonic()
        self.actions = 0
        self.acted_on: Scene | None = None
        """As it stood just before the last action, if it was looked at then."""

    def acted(self) -> None:
        self.acted_on = self._scene
        self._scene, self._acted_at = None, time.monotonic()
        self.actions += 1

    def entrust(self, text: Bound, control: Control | None = None) -> None:
        scene = self.look()
        if scene.window is None:
            raise ToolError(scene.problem)
        self._desktop.entrust(scene.window, text, control)

    def guard_secrets(self) -> None:
        self._desktop.guard_secrets()

    def look(self) -> Scene:
        if self._scene is None or time.monotonic() - self._looked_at > FRESH_S:
            self._scene = self._last = self.read()
            self._looked_at = time.monotonic()
            self._on_look(self._scene)
        return self._scene

    def renew(self, scene: Scene) -> None:
        """Counts it as just read, unless something was done or read since."""
        if scene is self._scene:
            self._looked_at = time.monotonic()

    def glance(self) -> Scene:
        """Enough to tell which window it is. A document is slow to read, so may be as last seen."""
        if (last := self._last) and last.view.drawn and not (last.view.address or last.view.asks):
            with suppress(ToolError):
                if self._desktop.windows() == last.windows:
                    return last
        return self.look()

    def wait_for(
        self, ready: Callable[[Scene], object], seconds: float = LATE_S, *, from_now: bool = False
    ) -> Scene:
        """Until so many seconds after the last action, so mostly not at all at a turn's start."""
        deadline = (time.monotonic() if from_now else self._acted_at) + seconds * self._slowness
        while not ready(scene := self.look()) and time.monotonic() < deadline:
            time.sleep(POLL_S)
            self._scene = None
        return scene

    def read(self, window: Window | None = None) -> Scene:
        """By default the active window."""
        windows: list[Window] = []
        try:
            windows = self._desktop.windows()
            window = window or next((each for each in windows if each.active), None)
            if window is None:
                raise ToolError("No window is active.")
            surface = self._desktop.surface(window)
            return Scene(surface.view(), windows, window, surface)
        except ToolError as error:
            key, title = (f"window {window.id}", window.title) if window else ("", "")
            return Scene(View(key, title, ()), windows, window, problem=str(error))
