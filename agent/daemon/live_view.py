"""The server behind a foreground run's link. It outlasts the run, to show its result."""

import os
import select
import socket
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from longdesk.core.processes import given_socket

#: How long a finished run's link keeps working with no page open.
UNUSED_S = 15 * 60


def _wait_until_unused(run: Path, is_used: Callable[[], bool]) -> None:
    sys.stdin.read()  # Until the run's process lets go.
    used = time.monotonic()
    while run.exists() and time.monotonic() - used < UNUSED_S:
        time.sleep(1)
        used = time.monotonic() if is_used() else used


def serve(listener: socket.socket, run: Path) -> None:
    deadline = time.monotonic() + UNUSED_S
    while not select.select([listener], [], [], 1)[0]:
        if not run.exists() or time.monotonic() > deadline:
            return
    # Only now, so that a link which nobody opens costs next to nothing.
    from longdesk.agent.daemon import client
    from longdesk.agent.daemon.server import WebServer

    server = WebServer(os.environ.pop(client.TOKEN_VARIABLE), client.wake_daemon)

    def end_once_unused() -> None:
        _wait_until_unused(run, lambda: bool(server.server_state.connections))
        server.should_exit = True

    threading.Thread(target=end_once_unused, daemon=True).start()
    server.run([listener])


if __name__ == "__main__":
    serve(given_socket(), Path(sys.argv[1]))
