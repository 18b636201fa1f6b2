"""Serves a run's screen on a socket in its folder, for as long as this process holds the run."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue

from pydantic import ValidationError

from longdesk.agent.live import wire
from longdesk.agent.live.broadcast import Broadcast
from longdesk.agent.live.console import Console
from longdesk.agent.live.takeover import TakeOver
from longdesk.agent.runs import Run
from longdesk.core import sockets
from longdesk.vm.computer import Computer

MOST_UNSENT = 16


@contextmanager
def companion(run: Run, get_computer: Callable[[], Computer | None]) -> Iterator[None]:
    console = Console(get_computer)
    broadcast = Broadcast(console.next_shot)
    take_over = TakeOver(run, console)
    connections: list[socket.socket] = []

    def accept(listener: socket.socket) -> None:
        with suppress(OSError):
            while True:
                connection = listener.accept()[0]
                connections[:] = [*(it for it in connections if it.fileno() >= 0), connection]
                Viewer(connection, broadcast, take_over)

    with take_over.listening(), sockets.listening(run.folder / wire.SOCKET_NAME) as listener:
        threading.Thread(target=accept, args=[listener], daemon=True).start()
        try:
            yield
        finally:
            broadcast.close()
            for each in (listener, *connections):
                _shut(each)


class Viewer:
    """One page. It has threads of its own, so that nothing else ever waits for it."""

    def __init__(
        self, connection: socket.socket, broadcast: Broadcast, take_over: TakeOver
    ) -> None:
        self.connection, self._broadcast, self._take_over = connection, broadcast, take_over
        self._unsent: SimpleQueue[str | bytes | None] = SimpleQueue()
        for work in (self._read, self._write):
            threading.Thread(target=work, daemon=True).start()

    def send(self, message: str | bytes) -> None:
        if self._unsent.qsize() > MOST_UNSENT:
            _shut(self.connection)
        self._unsent.put(message)

    def _write(self) -> None:
        with self.connection:
            for message in iter(self._unsent.get, None):
                with suppress(OSError):
                    self.connection.sendall(wire.packed(message))

    def _read(self) -> None:
        try:
            with suppress(OSError, ValidationError), self.connection.makefile("rb") as stream:
                while len(header := stream.read(wire.HEADER.size)) == wire.HEADER.size:
                    size = wire.HEADER.unpack(header)[1]
                    self._obey(wire.FROM_PAGE.validate_json(stream.read(size)))
        finally:
            self._broadcast.leave(self.send)
            self._take_over.let_go(self.send)
            _shut(self.connection)
            self._unsent.put(None)

    def _obey(self, message: wire.Command | wire.Input) -> None:
        if not isinstance(message, wire.Command):
            self._take_over.enter(self.send, message)
        elif message.type == "next":
            self._broadcast.request(self.send)
        elif message.type == "take_over":
            self._take_over.ask(self.send)
        else:
            self._take_over.hand_back(self.send)


def _shut(connection: socket.socket) -> None:
    """Unlike closing, this wakes the threads that wait on it."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
