"""A turn's actions, and what they came to: in words, and in a picture where words cannot tell.

There is a picture if the turn pointed by coordinates, if the screen changed and no control did, or
if something drawn changed: a canvas, a sheet's grid, a page or a slide. The journal always gets
one.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from longdesk.core.bearings import Bearings
from longdesk.core.errors import ToolError
from longdesk.core.tool import Attempt, ToolResult
from longdesk.executors.gui.actions import Action, Means
from longdesk.executors.gui.changes import ROOM, ROOM_BESIDE_PICTURE, Changes
from longdesk.executors.gui.front import Front, Scene
from longdesk.executors.gui.logbook import Logbook
from longdesk.executors.gui.tracker import ScreenTracker
from longdesk.executors.gui.words import NothingDone, Words
from longdesk.vm.computer.screen import Shot

HONEST_WAIT_S = 5
"""An action tried again after waiting this long is checking on a slow job, not stuck."""
ANSWER_S = 0.4


class Turn:
    def __init__(
        self, front: Front, tracker: ScreenTracker, changes: Changes, saved: Callable[[], str]
    ) -> None:
        self._front, self._tracker, self._changes, self._saved = front, tracker, changes, saved
        self.logbook = Logbook(front)
        self._actions: list[str] = []
        self._untold: set[Means] = set()
        """How the desktop has been acted on since the executor was last told of it."""
        self._told: tuple[Shot, Scene] | None = None
        self._unrecorded = self._worked = self._clicked_last = False
        self._waited = 0.0
        self._looking = self.has_looked = False
        """Whether the executor has asked to see something, and had the answer before this turn."""

    def perform(self, action: Action[Any], arguments: Any, words: Words) -> str | None:
        self._tracker.settle()
        # The pointer goes by sight, so the controls under it are read again only if they look new.
        told, self._told = self._told, None
        if action.means == "pointer" and told and self._tracker.still_shows(told[0]):
            self._front.renew(told[1])
        self.logbook.begin()
        self._front.guard_secrets()
        before = self._front.actions
        try:
            said = action.do(arguments, words)
        except NothingDone:
            if self._front.actions != before:
                self._acted(action.means)
            raise
        except ToolError:  # It may have done part of its work.
            self._acted(action.means)
            raise
        self._acted(action.means, noted=self._front.actions != before)
        return said

    def call(self, action: Action[Any], words: Words, arguments: Any) -> ToolResult:
        description = f"{action.name} {arguments!r}"
        try:
            said = self.perform(action, arguments, words)
        except ToolError as error:
            failed = Attempt(f"{description} {error}", worked=False)
            return ToolResult(str(error), is_error=True, attempt=failed)
        if action.name != "wait":
            self._actions.append(description)
        return ToolResult(said or "Done.")

    def waited(self, seconds: float) -> None:
        self._waited += seconds

    def worked(self, description: str) -> None:
        self._actions.append(description)
        self._worked = True

    def scene(self) -> Scene:
        self._tracker.settle()
        return self._front.look()

    def looking(self) -> None:
        self._tracker.settle()
        self._looking = True

    def opening(self) -> ToolResult:
        """Around a document there are only toolbars, which the picture shows for less."""
        self._saved()
        seen = self._tell(pictured=True, room=0 if self._front.look().view.drawn else ROOM)
        self._worked = False
        return seen

    def screenshot(self) -> ToolResult:
        self._looking = True
        if not self._untold:  # Reading the controls would take longer than the picture does.
            return self._tracker.show(self._tracker.shot())
        return self._tell(pictured=True, room=ROOM_BESIDE_PICTURE)

    def record(self) -> ToolResult | None:
        """For a step that others follow, since a report may point at it."""
        if not self._unrecorded:
            return None
        self._tracker.settle()
        self._unrecorded = False
        picture = self._tracker.picture(self._tracker.shot())
        return ToolResult(record=(picture,), bearings=self._bearings())

    def end(self) -> ToolResult:
        result = ToolResult()
        if self._untold:
            if self._clicked_last:
                self._await_answer()
            pointed = "pointer" in self._untold
            result = self._tell(pictured=pointed, room=ROOM_BESIDE_PICTURE if pointed else ROOM)
        attempt = None
        if self._actions:
            if self._worked or self._waited < HONEST_WAIT_S:
                attempt = Attempt(f"{self._actions} on {self._tracker.scene}", self._worked)
            self._waited = 0
        self._actions, self._worked, self.has_looked = [], False, self._looking
        return replace(result, attempt=attempt, bearings=self._bearings())

    def _bearings(self) -> Bearings | None:
        return next(reversed(self.logbook.take()), None)

    def _acted(self, means: Means, *, noted: bool = False) -> None:
        if not noted:
            self._front.acted()
        self._untold.add(means)
        self._clicked_last = means == "names" and not noted
        self._unrecorded = True
        if means != "names":
            self._tracker.stirred()

    def _await_answer(self) -> None:
        """An app may seem to be at rest between a click and its answer."""
        if before := self._front.acted_on:
            self._front.wait_for(lambda now: now.view != before.view, ANSWER_S)

    def _tell(self, *, pictured: bool, room: int) -> ToolResult:
        tracker = self._tracker
        shot, scene = tracker.shot(), self._front.look()
        if scene.view.lagging:
            scene = self._front.wait_for(lambda now: not now.view.lagging)
            if self._untold != {"names"}:
                tracker.stirred()
            shot = tracker.shot()
        self._told = shot, scene
        self._front.guard_secrets()
        # A dialog's previews show only what its fields say.
        drawn = () if scene.view.asks else scene.view.drawn
        news = self._changes.tell(scene, min(room, ROOM_BESIDE_PICTURE) if drawn else room)
        saved = self._saved() if drawn else ""
        in_words = news.changed or bool(saved)
        pictured |= news.crowded
        if self._untold == {"names"} and (drawn or pictured or not in_words):
            tracker.stirred()  # The picture may be needed, and so must be a finished one.
            shot = tracker.shot()
        changed = tracker.differs(shot)
        untellable = not in_words or not scene.surface or tracker.differs(shot, drawn)
        lines = [news.text, saved]
        if self._untold and not (changed or in_words):
            lines.append("Nothing changed on the screen.")
        self._worked |= changed or in_words
        self._untold, self._unrecorded = set(), False
        if pictured or (changed and untellable) or not shot.at_rest:
            result = tracker.show(shot)
        else:
            tracker.told(shot)
            result = ToolResult(record=(tracker.picture(shot),))
        text = "\n".join(filter(None, [*lines, result.text]))
        return replace(result, text=text, needs_reading=news.unforeseen)
