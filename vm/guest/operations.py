"""How a guest module offers a function to the host."""

from __future__ import annotations

import importlib
import threading
from dataclasses import dataclass, field
from typing import Any, Callable, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


class Refusal(Exception):
    """The request cannot be met, for a reason that a model can act on."""


class DisplayLost(Exception):
    """The X server is gone."""


@dataclass
class Call:
    payload: bytes = b""
    reply_payload: bytes = b""
    cancelled: threading.Event = field(default_factory=threading.Event)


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
