"""What the executor has been shown of the screen, and how far that has come to rest."""

from collections.abc import Sequence

from isal import isal_zlib

from longdesk.core.tool import Image, ToolResult
from longdesk.core.vision import Vision
from longdesk.vm.computer.desktop import Desktop
from longdesk.vm.computer.screen import Shot
from longdesk.vm.computer.viewport import Viewport
from longdesk.vm.computer.windows import Box


class ScreenTracker:
    def __init__(self, desktop: Desktop, vision: Vision) -> None:
        self._desktop, self._vision = desktop, vision
        self.view = Viewport(desktop.size(), vision)
        self._known: Shot | None = None
        """The screen as the executor last knew it, from a picture or from words."""
        self.scene = 0
        """Stands for that screen, whatever its caret was doing."""
        self._unsettled = False
        """Whether keys, the pointer or a wait have stirred it since it was last waited for."""
        self._busy = False
        """Whether the last shot was taken before all was at rest."""

    def stirred(self) -> None:
        self._unsettled = True

    def settle(self) -> None:
        """Within a batch, each action finds the screen as the one before has left it."""
        if self._unsettled:
            self._desktop.settle()
        self._unsettled = False

    def shot(self) -> Shot:
        shot = self._desktop.shot(settled=self._unsettled or self._busy)
        self._unsettled, self._busy = False, not shot.at_rest
        return shot

    def still_shows(self, shot: Shot) -> bool:
        return shot.at_rest and self._desktop.still_shows(shot)

    def differs(self, shot: Shot, within: Sequence[Box] | None = None) -> bool:
        if self._known is None or self._known.size != shot.size:
            return True
        if within is None:
            return shot.differs_from(self._known)
        return any(shot.differs_from(self._known, box) for box in within)

    def show(self, shot: Shot) -> ToolResult:
        notes = []
        if shot.size != self.view.screen:
            self.view = Viewport(shot.size, self._vision)
            notes.append(f"The screen has a new size: {self.view.bounds}.")
        if not shot.at_rest:
            notes.append("The screen or an app was still busy when this was taken.")
        self.told(shot)
        return ToolResult(" ".join(notes), (self.picture(shot),))

    def told(self, shot: Shot) -> None:
        if self.differs(shot):
            self.scene = isal_zlib.crc32(shot.frame.data)
        self._known = shot

    def picture(self, shot: Shot) -> Image:
        return Viewport(shot.size, self._vision).show(shot.picture)

    def zoom(self, region: list[int]) -> Image:
        shot = self.shot()
        return Viewport(shot.size, self._vision).zoom(shot.picture, region)
