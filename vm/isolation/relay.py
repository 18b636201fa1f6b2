"""Carries bytes between two connections."""

import socket
import struct
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Protocol

CHUNK = 2**18
RESET_ON_CLOSE = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)


class Connection(Protocol):
    """A socket, here or in a container."""

    def recv(self, size: int, flags: int = 0, /) -> bytes: ...
    def sendall(self, data: bytes, /) -> None: ...
    def settimeout(self, seconds: float | None, /) -> None: ...
    def setsockopt(self, level: int, option: int, value: int | bytes, /) -> None: ...
    def shutdown(self, how: int, /) -> None: ...
    def close(self) -> None: ...


def chunks_from(connection: Connection) -> Iterator[bytes]:
    while chunk := connection.recv(CHUNK):
        yield chunk


def abort(*connections: Connection) -> None:
    """Wakes whoever reads them. Their peers see a reset, so a part cannot pass for the whole."""
    for connection in connections:
        with suppress(OSError):
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE)
            connection.shutdown(socket.SHUT_RD)
            if sys.platform == "win32":  # There, only this wakes a reader.
                connection.close()


def relay(near: Connection, far: Connection, up: Iterable[bytes], down: Iterable[bytes]) -> None:
    """Sends `up` to `far` and `down` to `near`, until both have ended."""
    broken = threading.Event()

    def carry(chunks: Iterable[bytes], target: Connection) -> None:
        try:
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            target.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for chunk in chunks:
                if broken.is_set():
                    break
                target.sendall(chunk)
            if not broken.is_set():
                target.shutdown(socket.SHUT_WR)
        except BrokenPipeError:
            pass  # It has stopped reading, and what it has said is still to be passed on.
        except OSError:
            broken.set()
            abort(near, far)

    other = threading.Thread(target=carry, args=(up, far), daemon=True)
    other.start()
    carry(down, near)
    other.join()
