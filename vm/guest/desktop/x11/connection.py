"""A connection to the X server that behaves alike with python3-Xlib 0.15 and python-xlib 0.33."""

from __future__ import annotations

import io
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import Xlib.threaded  # noqa: F401  (importing it turns on Xlib's own locks)
from Xlib import X
from Xlib.display import Display
from Xlib.protocol import display as protocol
from Xlib.protocol import event

WHOLE = 1 << 24
_connecting = threading.RLock()


class _OwnEvents:
    """Xlib has one table of events for all connections, but servers number theirs differently."""

    def __get__(self, connection: Any, owner: type) -> dict[int, Any]:
        table: dict[int, Any] = event.event_class.copy()
        if connection is not None:
            connection.event_classes = table
        return table


protocol.Display.event_classes = _OwnEvents()


@contextmanager
def connecting() -> Iterator[None]:
    """0.15 refuses to connect without an authority file, and both print about an empty one."""
    with _connecting, redirect_stdout(io.StringIO()):
        named = os.environ.get("XAUTHORITY")
        if not os.path.exists(named or os.path.expanduser("~/.Xauthority")):
            os.environ["XAUTHORITY"] = os.devnull
        try:
            yield
        finally:
            if named is None:
                os.environ.pop("XAUTHORITY", None)
            else:
                os.environ["XAUTHORITY"] = named


def as_bytes(value: Any) -> bytes:
    """0.15 turns whatever happens to be valid UTF-8 into text, even pixels."""
    return value.encode() if isinstance(value, str) else bytes(value)


class _EndsQuietly(socket.socket):
    """On a socket error, 0.15 trips over its own handler and then hangs. It does notice an end."""

    def send(self, data: Any, flags: int = 0, /) -> int:
        try:
            return super().send(data, flags)
        except ConnectionError:
            return len(data)

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        try:
            return super().recv(size, flags)
        except ConnectionError:
            return b""


def notice_server_death(display: Any) -> None:
    display.display.socket = _EndsQuietly(fileno=display.display.socket.detach())


class Connection:
    def __init__(self) -> None:
        with connecting():
            self.display = Display()
        notice_server_death(self.display)
        # Windows close at any moment, and a request that has no reply need not complain of it.
        self.display.set_error_handler(lambda *details: None)
        self.root = self.display.screen().root

    def atom(self, name: str) -> int:
        return int(self.display.get_atom(name))

    def window(self, number: int) -> Any:
        return self.display.create_resource_object("window", number)

    def read(self, window: Any, name: str) -> Any:
        return window.get_property(self.atom(name), X.AnyPropertyType, 0, WHOLE)

    def numbers(self, window: Any, name: str) -> list[int]:
        found = self.read(window, name)
        return list(found.value) if found and found.format == 32 else []

    def text(self, window: Any, name: str) -> str:
        found = self.read(window, name)
        if not found or found.format != 8:
            return ""
        encoding = "utf-8" if found.property_type == self.atom("UTF8_STRING") else "latin-1"
        return as_bytes(found.value).decode(encoding, "replace")

    def same_client(self, one: int, other: int) -> bool:
        return not (one ^ other) & ~self.display.display.info.resource_id_mask
