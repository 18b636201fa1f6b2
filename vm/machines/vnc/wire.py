"""A connection to a VNC server. All that it says is untrusted, so every length is bounded.

We speak the protocol ourselves: asyncvnc is under the GPL, vncdotool needs Twisted, and neither
has VeNCrypt.
"""

import select
import socket
import ssl
import struct
import threading
from contextlib import suppress
from typing import Any

from longdesk.vm.guest.protocol import read_exactly

SILENCE_S = 30


class Garbled(Exception):
    """The server broke the protocol, or a bound."""


class Wire:
    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(SILENCE_S)
        self.socket = connection

    def read(self, size: int, most: int = 2**16) -> bytes:
        if size > most:
            raise Garbled(f"a message of {size:,} bytes")
        return read_exactly(self.socket.recv, size)

    def take(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"!{layout}", self.read(struct.calcsize(f"!{layout}")))

    def put(self, layout: str, *values: Any) -> None:
        self.socket.sendall(struct.pack(f"!{layout}", *values))

    def has_news(self, wait: float = 0) -> bool:
        return bool(select.select([self.socket], [], [], wait)[0])


def join(one: Any, other: Any, then: Any = lambda: None) -> None:
    """Carries bytes between sockets or SSH channels until either ends, and closes both.

    One thread does both directions, since TLS cannot be read and written at once.
    """

    def carry() -> None:
        with one, other, suppress(OSError, EOFError, ValueError):
            while True:
                held = [end for end in ends if isinstance(end, ssl.SSLSocket) and end.pending()]
                for source in held or select.select(list(ends), [], [])[0]:
                    if not (data := source.recv(2**18)):
                        raise EOFError
                    ends[source].sendall(data)
        then()

    ends = {one: other, other: one}
    for end in ends:
        end.settimeout(None)
    threading.Thread(target=carry, daemon=True).start()
