"""A computer's screen, keyboard, pointer and windows. Points are the screen's own pixels."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal, TypeVar

from PIL import Image as Pillow
from pydantic import TypeAdapter, ValidationError

from longdesk.core.tool import Image
from longdesk.vm.computer import Computer
from longdesk.vm.frames import Mirror, Update, to_image
from longdesk.vm.guest.desktop.frames import Frame
from longdesk.vm.link import GuestFault, Reply
from longdesk.vm.viewport import encode
from longdesk.vm.windows import Box, Controls, Window, choose

T = TypeVar("T")
Point = tuple[int, int]
Button = Literal["left", "middle", "right"]
Direction = Literal["up", "down", "left", "right"]
WindowName = Window | int | str
"""A window, its id, or a part of its title or app that only it has."""


@dataclass(frozen=True)
class Shot:
    frame: Frame
    at_rest: bool
    """False if a settled shot found the screen still changing, or a program still at work."""
    changed: Box | None
    """Holds all that differs from the previous shot that this `Desktop` took."""

    @cached_property
    def picture(self) -> Pillow.Image:
        return to_image(self.frame)

    @property
    def size(self) -> tuple[int, int]:
        return self.frame.width, self.frame.height


class Desktop:
    """Cheap to make. Give each viewer its own, as it remembers the last frame that it fetched."""

    def __init__(self, computer: Computer) -> None:
        self._computer = computer
        self._mirror = Mirror()
        self._fetching = threading.Lock()

    def size(self) -> tuple[int, int]:
        return _parsed(tuple[int, int], self._computer.link.call("desktop.eyes.size"))

    def shot(self, *, settled: bool = False) -> Shot:
        """`settled` waits until the screen has answered the last action and come to rest."""
        return self._fetch("eyes.capture", settled=settled)

    def next_shot(self, wait_s: float) -> Shot | None:
        """For a live view: a shot as soon as the screen differs from the last, else None."""
        shot = self._fetch("eyes.watch", seconds=wait_s, timeout=wait_s + 60)
        return shot if shot.changed else None

    def screenshot(self, *, settled: bool = False) -> Image:
        """At full size, as a PNG unless that would be very large."""
        return encode(self.shot(settled=settled).picture)

    def settle(self) -> None:
        self._call("eyes.settle")

    def wait(self, seconds: float) -> None:
        """Longer on a slow machine, while programs work. It ends when the episode must."""
        self._call("eyes.wait", seconds=seconds, timeout=seconds + 60)

    def position(self) -> Point:
        return _parsed(tuple[int, int], self._call("hands.position"))

    def move(self, x: int, y: int) -> None:
        self._call("hands.move", point=(x, y))

    def click(
        self,
        point: Point | None = None,
        button: Button = "left",
        *,
        count: Literal[1, 2, 3] = 1,
        held: str | None = None,
    ) -> None:
        """`held` is a combination such as `ctrl+shift`."""
        self._call("hands.click", point=point, button=button, count=count, held=held)

    def drag(self, start: Point, end: Point, *, held: str | None = None) -> None:
        self._call("hands.drag", start=start, end=end, held=held)

    def scroll(
        self,
        direction: Direction,
        notches: int = 1,
        point: Point | None = None,
        *,
        held: str | None = None,
    ) -> None:
        self._call("hands.scroll", point=point, direction=direction, notches=notches, held=held)

    def button(self, name: Button, down: bool) -> None:
        """Half of a click. The button stays down until told otherwise, or `release_all`."""
        self._call("hands.button", name=name, down=down)

    def key(self, name: str, down: bool) -> None:
        """Half of a key press, by X's name, a browser's `KeyboardEvent.key` or one character."""
        self._call("hands.key", name=name, down=down)

    def press(self, combination: str, repeat: int = 1) -> None:
        self._call("hands.press", combination=combination, repeat=repeat, timeout=120)

    def hold(self, combination: str, seconds: float) -> None:
        self._call("hands.hold", combination=combination, seconds=seconds, timeout=seconds + 60)

    def type(self, text: str, *, private: bool = False) -> None:
        """`private` text is kept off the clipboard wherever keys can type it."""
        self._call("hands.type_text", text=text, private=private, timeout=60 + len(text) / 10)

    def release_all(self) -> None:
        """Works even after a stop."""
        with self._computer.link.unwatched():
            self._call("hands.release_all", timeout=10)

    def windows(self) -> list[Window]:
        """Front to back."""
        return _parsed(list[Window], self._call("windows.listing"))

    def window(self, name: WindowName) -> Window:
        return name if isinstance(name, Window) else choose(self.windows(), name)

    def focus(self, name: WindowName, *, maximize: bool = False) -> None:
        self._call("windows.focus", number=self.window(name).id, maximize=maximize)

    def close_window(self, name: WindowName) -> None:
        """Ask it to close, as its own button does. It may want to save first."""
        self._call("windows.close", number=self.window(name).id)

    def window_picture(self, name: WindowName) -> Pillow.Image | None:
        """Even if covered, without raising it. None if minimised, and on macOS and Windows."""
        reply = self._call("windows.picture", number=self.window(name).id)
        if reply.value is None:
            return None
        return to_image(Mirror().apply(_parsed(Update, reply), reply.payload))

    def controls(self, name: WindowName) -> Controls:
        return _parsed(Controls, self._call("controls.read", number=self.window(name).id))

    def open(self, target: str, app: str | None = None) -> Window | None:
        """Open an app, file, folder or address. Gives the window that appeared, if one did."""
        reply = self._call("launcher.launch", target=target, app=app, timeout=120)
        return None if reply.value is None else _parsed(Window, reply)

    def _call(self, op: str, **arguments: Any) -> Reply:
        computer = self._computer
        return computer.link.call(f"desktop.{op}", slowness=computer.slowness, **arguments)

    def _fetch(self, op: str, **arguments: Any) -> Shot:
        with self._fetching:
            reply = self._call(op, known=self._mirror.sums, **arguments)
            update = _parsed(Update, reply)
            frame = self._mirror.apply(update, reply.payload)
        if not update.fresh:
            return Shot(frame, update.at_rest, None)
        top, bottom = update.rows
        return Shot(frame, update.at_rest, (0, top, frame.width, bottom - top))


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def _parsed(kind: type[T], reply: Reply) -> T:
    try:
        parsed: T = _adapter(kind).validate_python(reply.value)
    except ValidationError as error:
        raise GuestFault("The machine's account of its desktop makes no sense.") from error
    return parsed
