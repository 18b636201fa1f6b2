"""How a guest module offers a function to the host, and what that function is given."""

from __future__ import annotations

import importlib
import threading
import time
from dataclasses import dataclass, field
from typing import Any, Callable, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


class Refusal(Exception):
    """The request cannot be met, for a reason that a model can act on."""


class DisplayLost(Exception):
    """The X server is gone."""


@dataclass(frozen=True)
class Pace:
    """Waiting that scales with the machine's speed and ends when the host cancels."""

    cancelled: threading.Event
    slowness: float = 1.0

    def sleep(self, seconds: float) -> None:
        """Real seconds, however slow the machine."""
        if self.cancelled.wait(max(0.0, seconds)):
            raise Refusal("The action was cancelled.")

    def check(self) -> None:
        """Raises if the host has cancelled."""
        self.sleep(0)

    def pause(self, seconds: float) -> None:
        self.sleep(seconds * self.slowness)

    def until(self, condition: Callable[[], object], limit: float, every: float = 0.005) -> bool:
        """Asks less often as the wait drags on, to leave the processor to what is awaited."""
        started = time.monotonic()
        while not condition():
            waited = (time.monotonic() - started) / self.slowness
            if waited > limit:
                return False
            self.pause(max(every, min(waited / 6, 0.05)))
        return True

    def regardless(self) -> Pace:
        """For clean-up, which goes on after a cancel."""
        return Pace(threading.Event(), self.slowness)


@dataclass
class Call:
    payload: bytes = b""
    reply_payload: bytes = b""
    cancelled: threading.Event = field(default_factory=threading.Event)
    slowness: float = 1.0

    @property
    def pace(self) -> Pace:
        return Pace(self.cancelled, self.slowness)


@dataclass(frozen=True)
class Operation:
    run: Callable[..., Any]
    repeatable: bool


OPERATIONS: dict[str, Operation] = {}
DETACH_HOOKS: list[Callable[[], None]] = []


def operation(*, repeatable: bool = False) -> Callable[[F], F]:
    """`repeatable` says that doing it twice is harmless."""

    def register(function: F) -> F:
        OPERATIONS[f"{function.__module__}.{function.__name__}"] = Operation(function, repeatable)
        return function

    return register


def on_detach(hook: Callable[[], None]) -> Callable[[], None]:
    """Run `hook` once the host has been gone for a while, or has said goodbye."""
    DETACH_HOOKS.append(hook)
    return hook


def find(name: str) -> Operation:
    package = __name__.rpartition(".")[0]
    importlib.import_module(f"{package}.{name.rpartition('.')[0]}")
    return OPERATIONS[f"{package}.{name}"]
