"""Answers a confined process, on sockets that listen inside its own network."""

import select
import socket
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

Answer = Callable[[str, str, Callable[[], bytes]], tuple[int, str, bytes]]
"""From a path, a content type and what gives the body, to a status, a content type and a body."""


class Acceptor:
    def __init__(
        self, listeners: Collection[socket.socket], serve: Callable[[socket.socket], object]
    ) -> None:
        """Each connection is served on a thread of its own."""
        self._listeners, self._serve, self._closed = listeners, serve, threading.Event()
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _accept(self) -> None:
        while not self._closed.is_set():
            for listener in select.select(self._listeners, [], [], 0.05)[0]:
                threading.Thread(target=self._take, args=listener.accept()[:1], daemon=True).start()

    def _take(self, connection: socket.socket) -> None:
        with connection, suppress(OSError):
            self._serve(connection)


class HttpExchange(BaseHTTPRequestHandler):
    def __init__(self, connection: socket.socket, answer: Answer, most_bytes: int) -> None:
        """Making one serves the request."""
        self._answer, self._most_bytes = answer, most_bytes
        super().__init__(connection, ("", 0), None)  # type: ignore[arg-type]

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "0")
        fits = length.isdecimal() and int(length) <= self._most_bytes
        sent = self.rfile.read(int(length)) if fits else b""

        def given() -> bytes:
            """It raises inside `answer`, because upstream's code would swallow a mere status."""
            if not fits:
                raise ValueError(f"a request may have at most {self._most_bytes:,} bytes")
            return sent

        status, kind, body = self._answer(self.path, self.headers.get("Content-Type", ""), given)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, format: str, *arguments: Any) -> None:
        """The confined process keeps its own log."""
