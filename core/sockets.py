"""Sockets: TCP ones that send at once, and ones at a path that only their owner can reach."""

import os
import secrets
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from longdesk.core.files import unlink, write_private

LONGEST_ADDRESS = 100
UNIX = getattr(socket, "AF_UNIX", None)
WORD_SIZE, GREETING_S = 32, 2


def on_loopback(port: int = 0) -> socket.socket:
    """Its connections send at once. Otherwise a reply's body waits 40 ms behind its headers."""
    listener = socket.create_server(("127.0.0.1", port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def dial(target: tuple[str, int], timeout: float | None = None) -> socket.socket:
    """A TCP connection that sends at once."""
    connection = socket.create_connection(target, timeout)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


@contextmanager
def listening(path: Path) -> Iterator[socket.socket]:
    """The caller holds the lock that makes `path` its own, so what lies there is a leftover."""
    path.unlink(missing_ok=True)
    with socket.socket(UNIX) if UNIX else _Guarded() as listener:
        try:
            if isinstance(listener, _Guarded):
                listener.announce(path)
            else:
                with _address(path) as address:
                    listener.bind(address)
                path.chmod(0o600)
                listener.listen()
            yield listener
        finally:
            with suppress(FileNotFoundError):
                unlink(path)


def connect(path: Path, timeout: float) -> socket.socket:
    connection = socket.socket(UNIX or socket.AF_INET)
    try:
        connection.settimeout(timeout)
        if UNIX:
            with _address(path) as address:
                connection.connect(address)
        else:
            _Guarded.greet(connection, path)
    except OSError:
        connection.close()
        raise
    return connection


class _Guarded(socket.socket):
    """Where Python has no Unix sockets: a port, and two passwords in a private file.

    The second is the listener's, since after its death anyone may have taken its port.
    """

    def announce(self, path: Path) -> None:
        self._words = [secrets.token_hex(WORD_SIZE // 2) for _ in range(2)]
        self.bind(("127.0.0.1", 0))
        self.listen()
        write_private(path, " ".join([str(self.getsockname()[1]), *self._words]))

    def accept(self) -> tuple[socket.socket, Any]:
        while True:
            connection, address = super().accept()
            connection.settimeout(GREETING_S)
            with suppress(OSError):
                if _hears(connection, self._words[0]):
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    connection.sendall(self._words[1].encode())
                    connection.settimeout(None)
                    return connection, address
            connection.close()

    @staticmethod
    def greet(connection: socket.socket, path: Path) -> None:
        port, ours, theirs = path.read_text("ascii").split()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(TimeoutError):
            connection.connect(("127.0.0.1", int(port)))
            connection.sendall(ours.encode())
            if _hears(connection, theirs):
                return
        raise ConnectionRefusedError(f"Nothing of ours listens at {path}.")


def _hears(connection: socket.socket, word: str) -> bool:
    return secrets.compare_digest(connection.recv(WORD_SIZE), word.encode())


@contextmanager
def _address(path: Path) -> Iterator[str]:
    """A socket's address is limited in length, so a deep folder is reached through a link."""
    if len(os.fsencode(path)) <= LONGEST_ADDRESS:
        yield str(path)
    elif sys.platform == "linux":  # This link needs no room on a disk, which may be full.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            yield f"/proc/self/fd/{folder}/{path.name}"
        finally:
            os.close(folder)
    else:
        with TemporaryDirectory(dir="/tmp") as short:
            Path(short, "to").symlink_to(path.parent)
            yield f"{short}/to/{path.name}"
