"""One link to a screen and, if there is one, to the machine's shell beside it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from longdesk.core.errors import GuestFault
from longdesk.vm.link import Hello, Link, Reply

# The screen's program runs on the host, so nothing else may ever be asked of it.
OF_THE_SCREEN = ("desktop.eyes.", "desktop.hands.")
NOTHING_THERE = ("browser.recording.pause", "browser.recording.resume")


class SplitLink(Link):
    def __init__(self, screen: Link, shell: Link | None) -> None:
        self._screen, self._shell, self.slowness = screen, shell, screen.slowness
        self.has_shell, self.has_windows = shell is not None, False

    @property
    def hello(self) -> Hello:
        return self._shell.hello if self._shell else Hello(instance="", home="/", display="")

    def call(self, op: str, /, **arguments: Any) -> Reply:
        if op.startswith(OF_THE_SCREEN):
            return self._screen.call(op, **arguments)
        if op in NOTHING_THERE:
            return Reply(None, b"")
        if op.startswith(("desktop.", "browser.")):
            raise GuestFault("This screen has no list of windows or controls.")
        if not self._shell:
            raise GuestFault("This machine's files and programs cannot be reached.")
        return self._shell.call(op, **arguments)

    @contextmanager
    def watch(self, check: Callable[[], None]) -> Iterator[None]:
        with self._screen.watch(check), self._shell.watch(check) if self._shell else nullcontext():
            yield

    @contextmanager
    def unwatched(self) -> Iterator[None]:
        with self._screen.unwatched(), self._shell.unwatched() if self._shell else nullcontext():
            yield

    def close(self, *, quit_guest: bool = False) -> None:
        self._screen.close(quit_guest=True)
