"""Starts the guest program.

`attach SOCKET` hands standard input and output to the long-lived server on that socket, starting
it if need be, so that the server outlives a dropped connection. `stdio` serves in this process.
"""

from __future__ import annotations

import os
import socket
import sys
import threading
import time
from contextlib import suppress

from . import shield
from .server import Server

IDLE_EXIT_S = 600
PROCESS_NAME = "longdesk-guest"


def main() -> None:
    _take_own_name()
    shield.pass_on(())
    if sys.argv[1] == "attach":
        attach(os.path.expanduser(sys.argv[2]))
    else:
        source, output = os.dup(0), os.dup(1)
        os.dup2(2, 1)  # Libraries that print must not garble the frames.
        if sys.platform == "win32":  # There, whatever touches a pipe that is being read waits.
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        server = Server()
        server.serve(source, output)
        server.clean_up()
    os._exit(0)


def _take_own_name() -> None:
    """So that a command's `pkill python3` passes us by."""
    with suppress(OSError), open("/proc/self/comm", "w") as name:
        name.write(PROCESS_NAME)


def attach(path: str) -> None:
    connection = socket.socket(socket.AF_UNIX)
    if connection.connect_ex(path) or not shield.trusts(connection):
        connection.close()
        _start_server(path)
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(path)
        if not shield.trusts(connection):
            sys.exit("Another program has taken the guest program's socket.")
    socket.send_fds(connection, [b"."], [0, 1])
    connection.recv(1)


def _start_server(path: str) -> None:
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    for old in filter(os.path.lexists, (path, path + ".log")):
        os.unlink(old)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        os.chmod(path, 0o600)
        listening, tell = os.pipe()
        if os.fork():
            os.close(tell)
            os.read(listening, 1)
            return
        # Clients are told which process called this, so it must be the one that stays.
        listener.listen()
        os.close(tell)
        os.close(listening)
        os.setsid()
        log = os.open(path + ".log", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(log, 1)
        os.dup2(log, 2)
        _accept_hosts(listener)
    os._exit(0)


def _accept_hosts(listener: socket.socket) -> None:
    server = Server()

    def serve(connection: socket.socket) -> None:
        with connection:
            if not shield.trusts(connection):
                return
            _, (source, output), _, _ = socket.recv_fds(connection, 1, 2)
            for descriptor in (source, output):
                os.set_inheritable(descriptor, False)
                os.set_blocking(descriptor, True)
            server.serve(source, output)

    listener.settimeout(60)
    while server.attached or time.monotonic() - server.last_detached < IDLE_EXIT_S:
        try:
            connection = listener.accept()[0]
        except socket.timeout:
            continue
        threading.Thread(target=serve, args=(connection,), daemon=True).start()


if __name__ == "__main__":
    main()
