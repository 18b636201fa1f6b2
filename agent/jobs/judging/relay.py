"""Answers a confined process's model requests, on a port that only it can reach."""

import json
import select
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

from longdesk.agent.backends.schemas import Json
from longdesk.agent.jobs.judging.model import CHAT, JudgeModel
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError
from longdesk.core.errors import LongdeskError
from longdesk.core.text import one_line

MAX_BODY = 2**26


class Relay:
    def __init__(self, listener: socket.socket, model: JudgeModel | None) -> None:
        self.fault = ""
        """The latest. Upstream's judges swallow a model's failure, and score 0."""
        self._listener, self._model, self._closed = listener, model, threading.Event()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def check(self) -> None:
        if self.fault:
            raise EvaluatorError(f"The judge model failed: {self.fault}")

    def close(self) -> None:
        self._closed.set()
        self._acceptor.join()

    def answer(self, route: str, sent: bytes) -> tuple[int, str, str]:
        """The status, the content type and the body."""
        try:
            if self._model is None:
                raise LongdeskError("none is set")
            body = json.loads(sent, object_hook=self._model.without_secrets)
            if route == CHAT and not body.get("stream"):
                return 200, "application/json", json.dumps(self._model.chat(body))
            if route != self._model.route or not body.get("stream"):
                raise LongdeskError(f"longdesk does not pass on such a request to {route}")
            events = self._model.send(route, _without_reach(body))
            ending = "data: [DONE]\n\n" if route == CHAT else ""
            return 200, "text/event-stream", "".join(map(_event, events)) + ending
        except Exception as error:  # noqa: BLE001  (raised again by `check`)
            self.fault = one_line(str(error) if isinstance(error, LongdeskError) else repr(error))
            # No client retries this status. The cause stays outside, as it may quote the key.
            return 400, "application/json", json.dumps({"error": {"message": "The model failed."}})

    def _accept(self) -> None:
        while not self._closed.is_set():
            if select.select([self._listener], [], [], 0.05)[0]:
                connection = self._listener.accept()[0]
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with connection, suppress(OSError):
            _Request(connection, ("", 0), self)  # type: ignore[arg-type]


class _Request(BaseHTTPRequestHandler):
    server: Any

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        sent = self.rfile.read(min(int(length), MAX_BODY)) if length.isdecimal() else b""
        status, kind, text = self.server.answer(self.path.partition("?")[0], sent)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body := text.encode())))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: Any) -> None:
        """The confined process keeps its own log."""


def _without_reach(body: Json) -> Json:
    """A provider's own tools would be a way to the internet."""
    tools = [it for it in body.get("tools", ()) if it.get("type") in (None, "custom", "function")]
    rest = {key: body[key] for key in body.keys() - {"tools", "mcp_servers", "web_search_options"}}
    return rest | ({"tools": tools} if tools else {})


def _event(event: Json) -> str:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
