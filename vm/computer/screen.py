"""What a computer's screen and windows show. Points are the screen's own pixels."""

import threading
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from PIL import Image as Pillow

from longdesk.core.secrets import Secrets
from longdesk.core.tool import Image
from longdesk.vm.computer.blanks import Blanks, WindowText, blank
from longdesk.vm.computer.controls.surface import View
from longdesk.vm.computer.controls.surfaces import Surfaces
from longdesk.vm.computer.frames import Mirror, Update, cut, to_image
from longdesk.vm.computer.viewport import encode
from longdesk.vm.computer.windows import Box, Window, choose
from longdesk.vm.guest.desktop.frames import Frame, differs
from longdesk.vm.link import Link, Reply

T = TypeVar("T")
WindowName = Window | int | str
"""A window, its id, or a part of its title or app that only it has."""


@dataclass(frozen=True)
class Shot:
    frame: Frame
    at_rest: bool
    """False if a settled shot found the screen still changing, or a program still at work."""
    changed: Box | None
    """Holds all that differs from the previous shot that this `Screen` took."""
    blanks: tuple[list[Blanks], ...] = ()

    @cached_property
    def picture(self) -> Pillow.Image:
        return blank(to_image(self.frame), self.blanks)

    @property
    def size(self) -> tuple[int, int]:
        return self.frame.width, self.frame.height

    def differs_from(self, other: "Shot", within: Box | None = None) -> bool:
        """By more than a blinking caret."""
        if within is None:
            return differs(other.frame, self.frame)
        return differs(cut(other.frame, within), cut(self.frame, within))


class Screen:
    """Only looks. Give each viewer its own, as it remembers the last frame that it fetched."""

    def __init__(self, link: Link, secrets: Secrets) -> None:
        """The `secrets` are blanked in its shots and window pictures."""
        self._link, self._secrets = link, secrets
        self._blanks: dict[int, Blanks] = {}
        self._mirror, self._surfaces = Mirror(), Surfaces(link, secrets)
        self._fetching = threading.Lock()

    def size(self) -> tuple[int, int]:
        return self._ask(tuple[int, int], "eyes.size")

    def shot(self, *, settled: bool = False) -> Shot:
        """`settled` waits until the screen has answered the last action and come to rest."""
        shot = self._fetch("eyes.capture", settled=settled)
        if not self._secrets.values:
            return shot
        readings = [self._find_secrets()]
        # Reading takes time. If the screen has moved on, take it between two readings.
        later = self._fetch("eyes.capture", settled=False)
        if later.differs_from(shot):
            shot = replace(later, at_rest=shot.at_rest)
            readings.append(self._find_secrets())
        return replace(shot, blanks=tuple(readings))

    def still_shows(self, shot: Shot) -> bool:
        """Apart from a caret. It shows nobody anything, so no secret is looked for."""
        return not self._fetch("eyes.capture", settled=False).differs_from(shot)

    def next_shot(self, wait_s: float) -> Shot | None:
        """For a live view: a shot as soon as the screen differs from the last, else None."""
        shot = self._fetch("eyes.watch", seconds=wait_s, timeout=wait_s + 60)
        return shot if shot.changed else None

    def screenshot(self) -> Image:
        """At full size, as a PNG unless that would be very large."""
        return encode(self.shot().picture)

    def windows(self) -> list[Window]:
        """Front to back."""
        return [self._hidden(one) for one in self._ask(list[Window], "windows.listing")]

    def window(self, name: WindowName) -> Window:
        return name if isinstance(name, Window) else choose(self.windows(), name)

    def window_picture(self, name: WindowName) -> Pillow.Image | None:
        """Even if covered, without raising it. None if minimised, and on macOS and Windows."""
        window = self.window(name)
        reply = self._call("windows.picture", number=window.id)
        if reply.value is None:
            return None
        picture = to_image(Mirror().apply(reply.parsed(Update, "desktop"), reply.payload))
        readings = [self._find_secrets(window.id)] if self._secrets.values else []
        return blank(picture, readings, window.box[:2])

    def view(self, name: WindowName) -> View:
        return self._surfaces.of(self.window(name)).view()

    def text(self, name: WindowName, enough: int | None = None) -> str:
        """All that it says, also where it would have to be scrolled to."""
        return self._surfaces.of(self.window(name)).text(enough)

    def _hidden(self, window: Window) -> Window:
        """Titles are searched and cut short, which could give a secret away in parts."""
        return window.model_copy(update={"title": self._secrets.hide(window.title)})

    def _find_secrets(self, only: int | None = None) -> list[Blanks]:
        earlier, found = self._blanks, {}
        for window in self._ask(list[WindowText], "lettering.texts", only=only, timeout=300):
            spans = [[span[:2] for span in self._secrets.spans(text)] for text in window.texts]
            boxes: list[Box] = []
            if any(spans):
                reply = self._call("lettering.places", number=window.id, spans=spans, timeout=300)
                boxes = reply.parsed(list[Box], "desktop")
            before = earlier.get(window.id)
            if len(window.texts) == 1 and before and before.outline == window.outline:
                # An app that is too busy to answer still shows what it did.
                boxes = list({*boxes, *before.boxes})
            found[window.id] = Blanks(window.outline, boxes)
        self._blanks = found
        return list(found.values())

    def _call(self, op: str, **arguments: Any) -> Reply:
        return self._link.call(f"desktop.{op}", **arguments)

    def _ask(self, kind: type[T], op: str, **arguments: Any) -> T:
        return self._call(op, **arguments).parsed(kind, "desktop")

    def _fetch(self, op: str, **arguments: Any) -> Shot:
        with self._fetching:
            reply = self._call(op, known=self._mirror.sums, **arguments)
            update = reply.parsed(Update, "desktop")
            frame = self._mirror.apply(update, reply.payload)
        return Shot(frame, update.at_rest, update.changed)
