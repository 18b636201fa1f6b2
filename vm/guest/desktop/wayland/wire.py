"""A connection to the compositor. A thread of its own hands each event to a listener.

python-wayland has one polling connection for the whole process, and no virtual keyboard.
"""

from __future__ import annotations

import os
import socket
import struct
import threading
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from types import SimpleNamespace
from typing import Any, Callable

from ...operations import Refusal
from .protocols import INTERFACES

ANSWER_S = 10.0
MOST_DESCRIPTORS = 28


@cache
def _messages(listing: str) -> list[list[str]]:
    """Each as its name, its arguments, and the interface of the object that it makes."""
    return [[*word.split(":"), "", ""][:3] for word in listing.split()]


def _counted(data: bytes) -> bytes:
    return struct.pack("I", len(data)) + data + bytes(-len(data) % 4)


class Proxy:
    """One of the compositor's objects. An event `x` calls `on_x` of its listener, if it has one."""

    def __init__(self, wire: Wire, number: int, interface: str, listener: object = None) -> None:
        self._wire, self.number, self.listener = wire, number, listener
        self.requests, self.events = map(_messages, INTERFACES[interface][1:])

    def send(self, request: str, *arguments: Any, listener: object = None, made: str = "") -> Proxy:
        """Gives the object that the request makes, which is left out of `arguments`."""
        opcode = [name for name, *_ in self.requests].index(request)
        _, kinds, interface = self.requests[opcode]
        given, body, descriptors, new = iter(arguments), b"", [], self
        with self._wire.sending:
            for kind in kinds:
                if kind == "n":
                    new = self._wire.make(made or interface, listener)
                value: Any = new if kind == "n" else next(given)
                if kind == "h":
                    descriptors.append(value)
                elif kind == "s":
                    body += _counted(value.encode() + b"\0")
                elif kind in "no":
                    body += struct.pack("I", value.number if value else 0)
                else:
                    body += struct.pack("I", (value * 256 if kind == "f" else value) % 2**32)
            message = struct.pack("II", self.number, len(body) + 8 << 16 | opcode) + body
            if descriptors:
                message = message[socket.send_fds(self._wire.socket, [message], descriptors) :]
            self._wire.socket.sendall(message)
        return new


class Wire:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        folder = environment.get("XDG_RUNTIME_DIR", "")
        if code := self.socket.connect_ex(os.path.join(folder, environment["WAYLAND_DISPLAY"])):
            self.socket.close()
            raise OSError(code, os.strerror(code))
        self.sending, self.changed = threading.Lock(), threading.Condition()
        self.alive, self._fault = True, "The compositor has closed the connection."
        self.globals: dict[int, tuple[str, int]] = {}
        self._objects = {1: Proxy(self, 1, "wl_display", self)}
        self._free: list[int] = []
        self._highest, self._descriptors = 1, deque[int]()
        threading.Thread(target=self._listen, daemon=True).start()
        self._registry = self._objects[1].send("get_registry", listener=self)
        self.sync()

    @property
    def offered(self) -> set[str]:
        return {interface for interface, _ in self.globals.copy().values()}

    def names(self, interface: str) -> list[int]:
        return [name for name, (kind, _) in self.globals.copy().items() if kind == interface]

    def bind(self, interface: str, listener: object = None, name: int | None = None) -> Proxy:
        name = name or self.names(interface)[0]
        version = min(INTERFACES[interface][0], self.globals[name][1])
        bound = name, interface, version
        return self._registry.send("bind", *bound, listener=listener, made=interface)

    def make(self, interface: str, listener: object) -> Proxy:
        self._highest += not self._free
        number = self._free.pop() if self._free else self._highest
        made = self._objects[number] = Proxy(self, number, interface, listener)
        return made

    def wait(self, condition: Callable[[], object], limit: float = ANSWER_S) -> bool:
        with self.changed:
            held = self.changed.wait_for(lambda: condition() or not self.alive, limit)
        if not self.alive:
            raise ConnectionError(self._fault)
        return bool(held)

    def sync(self) -> None:
        """Return once the compositor has dealt with all that was sent."""
        done: list[int] = []
        self._objects[1].send("sync", listener=SimpleNamespace(on_done=done.append))
        if not self.wait(lambda: done):
            raise Refusal("The desktop does not answer.")

    def close(self) -> None:
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)

    def on_error(self, culprit: int, code: int, message: str) -> None:
        self._fault = f"The compositor has refused a request: {message}"

    def on_delete_id(self, number: int) -> None:
        self._free.append(number)

    def on_global(self, name: int, interface: str, version: int) -> None:
        self.globals[name] = interface, version

    def on_global_remove(self, name: int) -> None:
        self.globals.pop(name, None)

    def _listen(self) -> None:
        try:
            with self.socket, suppress(OSError):
                self._read_events()
        finally:
            with self.changed:
                self.alive = False
                self.changed.notify_all()

    def _read_events(self) -> None:
        unread = b""
        while (got := socket.recv_fds(self.socket, 2**16, MOST_DESCRIPTORS))[0]:
            unread += got[0]
            self._descriptors += got[1]
            with self.changed:
                while len(unread) >= 8:
                    number, word = struct.unpack_from("II", unread)
                    if len(unread) < word >> 16:
                        break
                    body, unread = unread[8 : word >> 16], unread[word >> 16 :]
                    target = self._objects[number]
                    for name, kinds, made in target.events[word & 0xFFFF :][:1]:
                        arguments = list(self._arguments(kinds, made, body))
                        getattr(target.listener, f"on_{name}", lambda *_: None)(*arguments)
                self.changed.notify_all()

    def _arguments(self, kinds: str, made: str, body: bytes) -> Iterator[Any]:
        for kind in kinds:
            if kind == "h":
                os.set_inheritable(descriptor := self._descriptors.popleft(), False)
                yield descriptor
                continue
            [value], body = struct.unpack_from("i" if kind == "i" else "I", body), body[4:]
            if kind in "sa":
                data, body = body[:value], body[value + -value % 4 :]
                value = data[:-1].decode(errors="replace") if kind == "s" else data
            elif kind == "n":
                self._objects[value] = Proxy(self, value, made)
            yield self._objects.get(value) if kind in "no" else value
