"""The machine's screen, mouse and keyboard as a person uses them, across its restarts."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from longdesk.agent.live import wire
from longdesk.core.errors import MachineError, MachineLost
from longdesk.vm.computer import Computer
from longdesk.vm.computer.controls.web import record
from longdesk.vm.computer.desktop import Button, Desktop, Direction
from longdesk.vm.computer.screen import Shot

WATCH_S, RETRY_S = 2.0, 0.25
BUTTONS: dict[int, Button] = {1: "left", 2: "middle", 3: "right"}
WHEEL: dict[int, Direction] = {4: "up", 5: "down", 6: "left", 7: "right"}


class Console:
    def __init__(self, get_computer: Callable[[], Computer | None]) -> None:
        self._get_computer = get_computer
        self._current: tuple[Computer, Desktop] | None = None
        self._unrecorded: Computer | None = None
        """The one whose record of web requests is paused, since a person is using it."""

    def next_shot(self) -> Shot | None:
        try:
            with self._desktop() as desktop:
                return desktop.next_shot(WATCH_S)
        except MachineError:
            time.sleep(RETRY_S)  # Mending the machine is the run's business.
            return None

    def enter(self, given: wire.Input) -> None:
        with self._desktop() as desktop:
            if self._current and self._unrecorded is not self._current[0]:
                record.pause(self._current[0].link)
                self._unrecorded = self._current[0]
            match given:
                case wire.Move():
                    desktop.move(given.x, given.y)
                case wire.Button() if given.button in BUTTONS:
                    desktop.button(BUTTONS[given.button], given.down)
                case wire.Button(down=True):
                    desktop.scroll(WHEEL[given.button])
                case wire.Key():
                    desktop.key(given.key, given.down)
                case wire.Text():
                    desktop.type(given.text, private=True, by_hand=True)

    def release_all(self) -> None:
        with self._desktop() as desktop:
            desktop.release_all()
            computer, self._unrecorded = self._unrecorded, None
            if self._current and computer is self._current[0]:
                record.resume(self._current[0].link)

    @contextmanager
    def _desktop(self) -> Iterator[Desktop]:
        computer, current = self._get_computer(), self._current
        if computer is None or not computer.has_screen:
            raise MachineLost("There is no screen at the moment.")
        if current is None or current[0] is not computer:
            current = self._current = computer, computer.desktop()
        with computer.unwatched():
            yield current[1]
