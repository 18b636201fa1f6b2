"""A doorway and its connections in a container, which the host reaches only over a link."""

import socket
from contextlib import suppress
from math import inf
from typing import Annotated, Any, TypeVar

from pydantic import Field, IPvAnyAddress

from longdesk.core.errors import GuestFault, MachineError
from longdesk.vm.guest.doorway.remote import DOORWAY
from longdesk.vm.link import Link, Reply

T = TypeVar("T")
Port = Annotated[int, Field(ge=0, le=65535)]
FAILURES = {"timeout": TimeoutError, "pipe": BrokenPipeError}


class Lent:
    def __init__(self, link: Link, number: int = DOORWAY) -> None:
        self._link, self._number = link, number

    def _use(self, method: str, *given: Any, payload: bytes = b"") -> Reply:
        """Raises only `OSError`, as a socket would."""
        request: dict[str, Any] = {"number": self._number, "method": method, "given": given}
        try:
            reply = self._link.call("doorway.remote.use", timeout=inf, payload=payload, **request)
            value, failure = reply.parsed(tuple[Any, str], "network")
        except (GuestFault, MachineError) as error:
            raise ConnectionAbortedError(str(error)) from error
        if failure:
            raise FAILURES.get(failure, ConnectionResetError)
        return Reply(value, reply.payload)

    def _get(self, kind: type[T], method: str, *given: Any) -> T:
        try:
            return self._use(method, *given).parsed(kind, "network")
        except GuestFault as error:
            raise ConnectionAbortedError(str(error)) from error


class RemoteConnection(Lent):
    def recv(self, size: int, flags: int = 0, /) -> bytes:
        return self._use("recv", size, flags).payload

    def sendall(self, data: bytes, /) -> None:
        self._use("sendall", payload=data)

    def settimeout(self, seconds: float | None, /) -> None:
        self._use("settimeout", seconds)

    def setsockopt(self, level: int, option: int, value: int | bytes, /) -> None:
        """The numbers differ between systems, and only this one matters in there."""
        if (level, option) == (socket.SOL_SOCKET, socket.SO_LINGER):
            self._use("reset_on_close")

    def shutdown(self, how: int, /) -> None:
        self._use("shutdown", how)

    def close(self) -> None:
        with suppress(OSError):
            self._use("close")


class RemoteDoorway(Lent):
    """See `Doorway`."""

    def look_online(self) -> None:
        """It does from the start, since it gives up its rights then."""

    def listen(self, address: str, port: int) -> str:
        with suppress(OSError):
            return self._get(str, "listen", address, port)[:100]
        return "the container has ended"

    def stop_listening(self, address: str, port: int) -> None:
        self._use("stop_listening", address, port)

    def wait(self) -> list[tuple[str, str, int]]:
        with suppress(OSError):
            return self._get(list[tuple[str, str, int]], "wait")
        return [("end", "", 0)]

    def interrupt(self) -> None:
        self._link.close()

    close = interrupt

    def accept(self, address: str, port: int) -> tuple[RemoteConnection, str, int]:
        number, wanted, port = self._get(tuple[int, IPvAnyAddress, Port], "accept", address, port)
        return RemoteConnection(self._link, number), str(wanted), port

    def question(self) -> tuple[str, Any]:
        return self._get(tuple[str, Any], "question")

    def answer(self, text: str, asker: Any) -> None:
        self._use("answer", text, asker)

    def refusals(self) -> list[tuple[str, int]]:
        found = self._get(list[tuple[IPvAnyAddress, Port]], "refusals")
        return [(str(address), port) for address, port in found]
