"""Runs the HTTP server: as the daemon, or as the live view of a foreground run."""

import asyncio
import json
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

import uvicorn
from filelock import FileLock, Timeout

from longdesk.agent.api import HandOver
from longdesk.agent.daemon import client
from longdesk.agent.daemon.api import create_app
from longdesk.agent.daemon.api.context import Context
from longdesk.agent.daemon.catalogue import Catalogue
from longdesk.agent.daemon.client import Order
from longdesk.agent.daemon.dispatcher import Dispatcher
from longdesk.agent.daemon.following import Runs
from longdesk.agent.daemon.timekeeper import Timekeeper
from longdesk.agent.routines.schedules.store import ScheduleStore
from longdesk.agent.runs import RunStore
from longdesk.core.errors import LongdeskError, UsageError
from longdesk.core.processes import STOP_SIGNALS
from longdesk.core.sockets import listening

USUAL_PORT = 8470


class WebServer(uvicorn.Server):
    def __init__(self, token: str, hand_over: HandOver[object]) -> None:
        self._closing = threading.Event()
        runs = Runs(store := RunStore())
        catalogue = Catalogue(store, lambda id: runs.follower(id).view())
        app = create_app(Context(runs, catalogue, hand_over, self._closing), token)
        super().__init__(
            uvicorn.Config(
                app,
                log_level="error",
                access_log=False,  # An address may hold the token.
                proxy_headers=False,
                server_header=False,
                ws_max_size=2**16,
                ws_per_message_deflate=False,
                timeout_graceful_shutdown=1,
            )
        )

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Open pages first fetch what they lack, and hang up."""
        self._closing.set()
        deadline = time.monotonic() + client.FAREWELL_S
        while self.server_state.tasks and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        await super().shutdown(sockets)


def serve(store: RunStore, port: int | None, limit: int, announce: Callable[[str], None]) -> None:
    """Returns once the daemon is stopped."""
    store.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(store.home / client.LOCK_FILE)
    while not lock.is_locked:
        if link := client.tell_daemon(store.home, Order()):
            announce(link)  # Another was starting at the same moment.
            return
        with suppress(Timeout):
            lock.acquire(timeout=0.2)
    token, dispatcher = client.new_token(), Dispatcher(store, limit)
    server = WebServer(token, lambda run: dispatcher.take(Order(run=run.id)))
    for stop in STOP_SIGNALS:
        # Runs go on when the terminal closes.
        signal.signal(stop, (lambda *_: None) if stop.name == "SIGHUP" else server.handle_exit)
    with ExitStack() as stack:
        stack.callback(lock.release)
        listener = stack.enter_context(_listener(port))
        stack.enter_context(dispatcher)
        timekeeper = stack.enter_context(Timekeeper(ScheduleStore(store.home), dispatcher))
        control = stack.enter_context(listening(store.home / client.CONTROL_SOCKET))
        link = client.link_to(listener, token)
        orders = (control, link, dispatcher, timekeeper, server)
        threading.Thread(target=_take_orders, args=orders, daemon=True).start()
        announce(link)
        server.run([listener])


def _listener(port: int | None) -> socket.socket:
    if port is None:
        with suppress(UsageError):
            return client.listen(USUAL_PORT)
    return client.listen(port or 0)


def _take_orders(
    control: socket.socket,
    link: str,
    dispatcher: Dispatcher,
    timekeeper: Timekeeper,
    server: WebServer,
) -> None:
    while control.fileno() >= 0:
        with suppress(OSError, ValueError, LongdeskError), control.accept()[0] as connection:
            connection.settimeout(5)
            order = Order.model_validate(json.loads(connection.makefile("rb").readline()))
            if order.run:
                dispatcher.take(order)
            if order.schedule:
                timekeeper.take(order)
            connection.sendall(f"{link}\n".encode())
            server.should_exit |= order.stop
