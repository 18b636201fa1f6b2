"""A computer's keyboard, pointer and windows. Points are the screen's own pixels."""

from typing import Literal

from longdesk.core.secrets.sites import Bound
from longdesk.vm.computer.controls.surface import Control, Surface
from longdesk.vm.computer.controls.web.entrusting import entrust
from longdesk.vm.computer.screen import Screen, WindowName
from longdesk.vm.computer.windows import Window

Point = tuple[int, int]
Button = Literal["left", "middle", "right"]
Direction = Literal["up", "down", "left", "right"]


class Desktop(Screen):
    def surface(self, name: WindowName) -> Surface:
        return self._surfaces.of(self.window(name))

    def settle(self) -> None:
        self._call("eyes.settle")

    def wait(self, seconds: float) -> None:
        """Longer on a slow machine, while programs work. It ends when the episode must."""
        self._call("eyes.wait", seconds=seconds, timeout=seconds + 60)

    def position(self) -> Point:
        return self._ask(tuple[int, int], "hands.position")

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

    def type(self, text: str, *, private: bool = False, by_hand: bool = False) -> None:
        """`private` text is kept off the clipboard wherever keys can type it.

        Unless a person enters it `by_hand`, it is refused where it could not be blanked.
        """
        manner = {"private": private, "by_hand": by_hand}
        self._call("hands.type_text", text=text, **manner, timeout=60 + len(text) / 10)

    def entrust(self, window: Window, text: Bound, control: Control | None = None) -> None:
        """Into a page's field, by default the one with the keyboard, if that is of its sites."""
        entrust(self._link, window, control, text)

    def guard_secrets(self) -> None:
        """Between actions, lest one select a secret in its field and the next paste it."""
        if self._secrets.sites:
            self._link.call("browser.entrusting.drop_selection")

    def take_secrets_back(self) -> None:
        """Empties the fields that were entrusted with any. Works even after a stop."""
        with self._link.unwatched():
            self._link.call("browser.entrusting.take_back", timeout=10)

    def release_all(self) -> None:
        """Works even after a stop."""
        with self._link.unwatched():
            self._call("hands.release_all", timeout=10)

    def focus(self, name: WindowName, *, maximize: bool = False) -> None:
        self._call("windows.focus", number=self.window(name).id, maximize=maximize)

    def close_window(self, name: WindowName) -> None:
        """Ask it to close, as its own button does. It may want to save first."""
        self._call("windows.close", number=self.window(name).id)

    def open(self, target: str, app: str | None = None) -> Window | None:
        """Open an app, file, folder or address. Gives the window that appeared, if one did."""
        reply = self._call("launcher.launch", target=target, app=app, timeout=120)
        return None if reply.value is None else self._hidden(reply.parsed(Window, "desktop"))
