"""What commands call to reach a server. It imports no web framework, so that they start fast."""

import json
import os
import secrets
import select
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from longdesk.agent.runs import Run
from longdesk.core.errors import LongdeskError, UsageError
from longdesk.core.processes import detached, start_with
from longdesk.core.sockets import connect, on_loopback
from longdesk.core.waiting import wait_until

CONTROL_SOCKET = "daemon.sock"
LOCK_FILE = "daemon.lock"
LOG_FILE = "daemon.log"
PATIENCE_S = 60
FAREWELL_S = 4
TOKEN_VARIABLE = "LIVE_VIEW_TOKEN"
# -P keeps the working folder, which may hold anyone's files, out of the import path.
PYTHON = (sys.executable, "-P", "-m")
LONGDESK = (*PYTHON, "longdesk.agent.cli")


class Order(BaseModel):
    """One request on the daemon's control socket. The answer is the daemon's link."""

    stop: bool = False
    run: str | None = None
    schedule: str | None = None
    environment: dict[str, str] | None = None
    """Keys and secrets reach a run through memory alone."""
    folder: str | None = None


def listen(port: int) -> socket.socket:
    try:
        return on_loopback(port)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise UsageError(f"Port {port} cannot be used: {cause}. Choose another --port.") from error


def new_token() -> str:
    return secrets.token_urlsafe(24)


def link_to(listener: socket.socket, token: str) -> str:
    return f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}"


def run_link(link: str, run: Run) -> str:
    return f"{link}#/runs/{run.id}"


def tell_daemon(home: Path, order: Order) -> str | None:
    """Returns the daemon's link, or None if it is not running."""
    try:
        with connect(home / CONTROL_SOCKET, PATIENCE_S) as connection:
            connection.sendall(json.dumps(order.model_dump()).encode() + b"\n")
            return connection.makefile(encoding="ascii").readline().strip() or None
    except (FileNotFoundError, ConnectionError):
        return None


def stop_daemon(home: Path) -> bool:
    """Waits until it has put its runs down. Returns whether it was running."""
    if not tell_daemon(home, Order(stop=True)):
        return False
    with FileLock(home / LOCK_FILE, timeout=PATIENCE_S):
        return True


def wake_daemon(run: Run) -> str:
    """Tell the daemon, started now if need be, of a queued run. Returns the daemon's link."""
    return reach_daemon(
        run.home, Order(run=run.id, environment=dict(os.environ), folder=os.getcwd())
    )


def reach_daemon(home: Path, order: Order) -> str:
    if link := tell_daemon(home, order):
        return link
    (home / LOG_FILE).touch(mode=0o600)
    with (home / LOG_FILE).open("ab") as log:
        daemon = subprocess.Popen(
            [*LONGDESK, "serve", "--quiet"],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=home,  # Not the caller's, whose longdesk.toml would then rule every later task.
            env={**os.environ, "LONGDESK_HOME": str(home)},
            **detached(),
        )
    threading.Thread(target=daemon.wait, daemon=True).start()
    wait_until(lambda: tell_daemon(home, order) or daemon.returncode, PATIENCE_S, 0.05)
    if not (link := tell_daemon(home, order)):
        raise LongdeskError(f"The daemon did not start. {home / LOG_FILE} says why.")
    return link


@contextmanager
def live_view(run: Run, *, lasting: bool = False) -> Iterator[str]:
    """Yields a link at once. Its server starts with the first visit, in a process of its own.

    It then outlasts the run. So does a link that nobody has opened yet, if it is `lasting`.
    """
    token = new_token()
    ours, theirs = socket.socketpair()

    def serve_when_visited() -> None:
        if listener in select.select([listener, theirs], [], [])[0] or lasting:
            server = start_with(
                listener,
                [*PYTHON, "longdesk.agent.daemon.live_view", str(run.folder)],
                stderr=subprocess.DEVNULL,  # Whoever reads ours to its end must not wait for it.
                env={**os.environ, TOKEN_VARIABLE: token, "LONGDESK_HOME": str(run.home)},
            )
            theirs.recv(1)
            # The end of its input tells that this process has let go, or died.
            threading.Thread(target=server.communicate, daemon=True).start()

    with listen(0) as listener, theirs, ExitStack() as at_end:
        starter = threading.Thread(target=serve_when_visited, daemon=True)
        starter.start()
        at_end.callback(starter.join)
        at_end.enter_context(ours)
        yield run_link(link_to(listener, token), run)
