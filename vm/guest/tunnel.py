"""Carries a TCP connection to one of the guest's own ports, such as a browser's debugging port."""

from __future__ import annotations

import itertools
import select
import socket
from contextlib import suppress

from .operations import Call, Refusal, on_detach, operation

CONNECTIONS: dict[int, socket.socket] = {}
NUMBERS = itertools.count(1)


@operation()
def connect(call: Call, port: int) -> int:
    try:
        connection = socket.create_connection(("localhost", port))
    except OSError as error:
        raise Refusal(f"Nothing answers on port {port}: {error}") from error
    number = next(NUMBERS)
    CONNECTIONS[number] = connection
    return number


@operation()
def send(call: Call, number: int) -> None:
    try:
        CONNECTIONS[number].sendall(call.payload)
    except (KeyError, OSError) as error:
        raise Refusal("The connection is closed.") from error


@operation()
def receive(call: Call, number: int) -> bool:
    """Whether it is still open. What came within a second is the payload."""
    try:
        connection = CONNECTIONS[number]
        if not select.select([connection], [], [], 1)[0]:
            return True
        call.reply_payload = connection.recv(2**20)
    except (KeyError, OSError, ValueError):
        return False
    return bool(call.reply_payload)


@operation(repeatable=True)
def close(call: Call, number: int) -> None:
    if connection := CONNECTIONS.pop(number, None):
        with connection, suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


@on_detach
def close_all() -> None:
    for number in list(CONNECTIONS):
        close(Call(), number)
