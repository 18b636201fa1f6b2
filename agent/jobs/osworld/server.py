"""OSWorld's guest protocol, answered on the host over the machine's SSH connection."""

import io
import json
import socket
import threading
import urllib.parse
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Self

import python_multipart

from longdesk.agent.jobs.osworld.actions import GuestActions
from longdesk.agent.jobs.osworld.endpoints import ENDPOINTS, NotFound
from longdesk.agent.jobs.osworld.lacking import GuestLacks
from longdesk.agent.jobs.serving import Acceptor, HttpExchange
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError
from longdesk.core.errors import Interruption, MachineError, ToolError
from longdesk.core.text import one_line
from longdesk.vm.computer.osworld import Tunnel

SERVER_PORT = 5000
MAX_BODY = 2**31


class GuestServer:
    """Accepts on the given sockets for as long as the `with` block lasts."""

    def __init__(self, guest: GuestActions, listeners: Mapping[int, socket.socket]) -> None:
        self.guest = guest
        self.faults: list[EvaluatorError] = []
        """Our own failures. Upstream would swallow them, and score 0."""
        self.refusal = ""
        """Why the latest request was refused, if it was. Upstream reports only the status."""
        self._listeners, self._closed = listeners, threading.Event()

    def __enter__(self) -> Self:
        self._acceptor = Acceptor([*self._listeners.values()], self._serve)
        return self

    def __exit__(self, *error: object) -> None:
        self._closed.set()
        self._acceptor.close()

    def answer(self, path: str, read_arguments: Callable[[], dict[str, Any]]) -> tuple[int, Any]:
        self.refusal = ""
        try:
            if path not in ENDPOINTS:
                raise NotImplementedError("longdesk does not serve it")
            return 200, ENDPOINTS[path](self.guest, read_arguments())
        except NotFound as error:
            return 404, {"error": str(error)}
        except (ToolError, Interruption) as error:
            self.refusal = str(error)
            return 500, {"status": "error", "message": str(error), "error": str(error)}
        except Exception as error:  # noqa: BLE001  (raised again by the evaluator)
            cause = one_line(f"{path} failed: {type(error).__name__}: {error}", 400)
            self.faults.append(error if isinstance(error, GuestLacks) else EvaluatorError(cause))
            return 500, {"status": "error", "message": str(error), "error": str(error)}

    def _serve(self, connection: socket.socket) -> None:
        with suppress(MachineError, Interruption):
            if (port := connection.getsockname()[1]) == SERVER_PORT:
                HttpExchange(connection, self._reply, MAX_BODY)
            else:
                _relay(connection, self.guest.computer.osworld.tunnel(port), self._closed)

    def _reply(self, path: str, kind: str, read: Callable[[], bytes]) -> tuple[int, str, bytes]:
        status, value = self.answer(path, lambda: _arguments(kind, read()))
        if isinstance(value, bytes):
            return status, "application/octet-stream", value
        return status, "application/json", json.dumps(value).encode()


def _arguments(kind: str, body: bytes) -> dict[str, Any]:
    if not body:
        return {}
    if kind.startswith("application/json"):
        return dict(json.loads(body))
    if not kind.startswith("multipart/"):
        return dict(urllib.parse.parse_qsl(body.decode()))
    found: dict[str, Any] = {}

    def take_file(file: Any) -> None:
        file.file_object.seek(0)
        found[file.field_name.decode()] = file.file_object.read()

    def take_field(field: Any) -> None:
        found[field.field_name.decode()] = field.value.decode()

    headers = {"Content-Type": kind.encode(), "Content-Length": str(len(body)).encode()}
    python_multipart.parse_form(headers, io.BytesIO(body), take_field, take_file)
    return found


def _relay(connection: socket.socket, tunnel: Tunnel, closed: threading.Event) -> None:
    def inwards() -> None:
        with suppress(OSError, MachineError, Interruption):
            while data := connection.recv(2**20):
                tunnel.send(data)
            tunnel.close()

    threading.Thread(target=inwards, daemon=True).start()
    try:
        while not closed.is_set() and (data := tunnel.receive()) is not None:
            connection.sendall(data)
    finally:
        connection.shutdown(socket.SHUT_RDWR)
