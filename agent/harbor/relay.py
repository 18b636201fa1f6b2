"""Runs in the container, on its Python 3.9 or newer, beside the guest program's bundle.

Harbor offers no stream into it, only whole commands without input. So the guest program stays
behind a socket, and each command carries one frame to it and prints the answer.
"""

from __future__ import annotations

import base64
import contextlib
import importlib
import os
import socket
import sys
import threading
import zlib

HERE = os.path.dirname(os.path.abspath(__file__))
SOCKET = os.path.join(HERE, "socket")
PRINTED_BYTES = 48_000


def start_server() -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(SOCKET)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(SOCKET)
        listener.listen(64)
        server = importlib.import_module("longdesk_guest.server").Server()
        if os.fork():
            return
        os.setsid()
        for descriptor in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        server.attached += 1  # The host is still there between two commands.
        while True:
            source = listener.accept()[0].detach()
            ends = (source, os.dup(source))
            threading.Thread(target=server.serve, args=ends, daemon=True).start()


def print_frame(frame: bytes) -> None:
    """Between marks, since an environment may mix its own messages into the output."""
    packed = zlib.compress(frame, 1)
    if len(packed) <= PRINTED_BYTES:
        print(f"<frame>{base64.b64encode(packed).decode()}</frame>")
    else:
        name = os.urandom(8).hex()
        with open(os.path.join(HERE, "mail", name), "wb") as file:
            file.write(packed)
        print(f"<file>{name}</file>")


def read_frame(argument: str) -> bytes:
    if not argument.startswith(HERE):
        return zlib.decompress(base64.b64decode(argument))
    with open(argument, "rb") as file:
        os.unlink(argument)
        return zlib.decompress(file.read())


def main(action: str, argument: str = "") -> None:
    """`hello` starts the guest program if need be. `ask` waits for an answer; `tell` does not."""
    sys.path.insert(0, HERE)
    protocol = importlib.import_module("longdesk_guest.protocol")
    connection = socket.socket(socket.AF_UNIX)
    if connection.connect_ex(SOCKET):
        if action != "hello":
            sys.exit("the guest program is gone")
        start_server()
        connection.connect(SOCKET)
    hello = protocol.unpack(connection.recv)
    if action == "hello":
        print_frame(protocol.pack(*hello))
        return
    connection.sendall(read_frame(argument))
    if action == "ask":
        print_frame(protocol.pack(*protocol.unpack(connection.recv)))


if __name__ == "__main__":
    main(*sys.argv[1:])
