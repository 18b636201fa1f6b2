"""What the executor has been shown, and whether its actions since then came to anything."""

import zlib

from longdesk.core.tool import Attempt, Image, ToolResult
from longdesk.core.vision import Vision
from longdesk.vm.computer.desktop import Desktop
from longdesk.vm.computer.screen import Shot
from longdesk.vm.computer.viewport import Viewport

HONEST_WAIT_S = 5
"""An action tried again after waiting this long is checking on a slow job, not stuck."""


class ScreenTracker:
    def __init__(self, desktop: Desktop, vision: Vision) -> None:
        self._desktop, self._vision = desktop, vision
        self.view = Viewport(desktop.size(), vision)
        self._shown: Shot | None = None
        self._scene = 0
        """Stands for the screen as last shown, whatever its caret was doing."""
        self._actions: list[str] = []
        self._worked = False
        """Whether the screen changed in this turn."""
        self._unsettled = False
        """Whether an action or a wait has ended since the screen was last waited for."""
        self._owed = False
        """Whether the turn must end with a screenshot."""
        self._busy = False
        """Whether the last shot was taken before all was at rest."""
        self._waited = 0.0

    def before_action(self) -> None:
        """Within a batch, each action finds the screen as the one before has left it."""
        if self._unsettled:
            self._desktop.settle()
        self._unsettled = False

    def acted(self, description: str) -> None:
        self._actions.append(description)
        self._unsettled = self._owed = True

    def failed(self) -> None:
        """An action may have done part of its work before it failed."""
        self._owed = True

    def waited(self, seconds: float) -> None:
        self._waited += seconds
        self._unsettled = self._owed = True

    def look(self) -> ToolResult:
        shot, earlier = self._settled_shot(), self._shown
        changed = earlier is None or shot.differs_from(earlier)
        notes = []
        if shot.size != self.view.screen:
            self.view = Viewport(shot.size, self._vision)
            notes.append(f"The screen has a new size: {self.view.bounds}.")
        if changed:
            self._scene = zlib.crc32(shot.frame.data)
        elif self._owed:
            notes.append("Nothing changed on the screen.")
        if not shot.at_rest:
            notes.append("The screen or an app was still busy when this was taken.")
        self._worked |= changed
        self._shown, self._owed = shot, False
        return ToolResult(" ".join(notes), (self.view.show(shot.picture),))

    def zoom(self, region: list[int]) -> Image:
        shot = self._settled_shot()
        return Viewport(shot.size, self._vision).zoom(shot.picture, region)

    def end_turn(self) -> ToolResult:
        """A screenshot, unless the turn did nothing or ended by taking one."""
        result = self.look() if self._owed else ToolResult()
        attempt = None
        if self._actions:
            if self._worked or self._waited < HONEST_WAIT_S:
                attempt = Attempt(f"{self._actions} on {self._scene}", self._worked)
            self._waited = 0
        self._actions, self._worked = [], False
        return ToolResult(result.text, result.images, attempt=attempt)

    def _settled_shot(self) -> Shot:
        shot = self._desktop.shot(settled=self._unsettled or self._busy)
        self._unsettled, self._busy = False, not shot.at_rest
        return shot
