"""The host's end of the conversation with the guest program."""

import json
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from queue import SimpleQueue
from typing import Any, Protocol, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from longdesk.core.errors import GuestFault, MachineLost
from longdesk.core.waiting import wait_until
from longdesk.vm.guest import protocol

POLL_S = 0.05
PING_AFTER_S = 5
DEAD_AFTER_S = 30
DEAD_AFTER_A_STOP_S = 0.6
DIALS = 4
LONGEST_PAUSE_S = 2

T = TypeVar("T")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Stream(Protocol):
    def recv(self, size: int, /) -> bytes: ...
    def sendall(self, data: bytes, /) -> None: ...
    def close(self) -> None: ...


class Hello(BaseModel):
    instance: str
    home: str
    display: str
    system: str = "linux"
    """As `sys.platform` names it."""


@dataclass(frozen=True)
class Reply:
    value: Any
    payload: bytes

    def parsed(self, kind: type[T], subject: str) -> T:
        try:
            value: T = _adapter(kind).validate_python(self.value)
        except ValidationError as error:
            raise GuestFault(f"The machine's account of its {subject} makes no sense.") from error
        return value


class Connection:
    def __init__(self, stream: Stream) -> None:
        self.hello: Future[Hello] = Future()
        self.waiting: dict[str, Future[tuple[dict[str, Any], bytes]]] = {}
        self.alive = True
        self.heard = self.pinged = time.monotonic()
        self._stream = stream
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()
        threading.Thread(target=self._speak, daemon=True).start()

    def send(self, header: dict[str, Any], payload: bytes = b"") -> None:
        """Returns at once: a stream that has gone dead blocks whoever writes to it."""
        self._outbox.put(protocol.pack(json.dumps(header, ensure_ascii=False).encode(), payload))

    def close(self) -> None:
        self.alive = False
        self._outbox.put(b"")
        with suppress(OSError, EOFError):
            self._stream.close()

    def _speak(self) -> None:
        try:
            while frame := self._outbox.get():
                self._stream.sendall(frame)
        except (OSError, EOFError):
            self.close()

    def _listen(self) -> None:
        with suppress(OSError, EOFError, ValueError, TypeError, KeyError):
            self.hello.set_result(Hello.model_validate_json(protocol.unpack(self._receive)[0]))
            while True:
                text, payload = protocol.unpack(self._receive)
                header = json.loads(text)
                if future := self.waiting.pop(header["id"], None):
                    future.set_result((header, payload))
        self.close()

    def _receive(self, size: int) -> bytes:
        data = self._stream.recv(size)
        self.heard = time.monotonic()
        return data


class Link:
    """Reconnects by itself. A request keeps its id, so the guest never does it twice."""

    has_shell = has_windows = True
    """Whether it reaches files and programs, and more of a screen than its picture."""

    def __init__(
        self,
        dial: Callable[[], Stream],
        slowness: float = 1.0,
        is_stopping: Callable[[], bool] = lambda: False,
        outage_s: float = 0,
        notify: Callable[[str], None] = lambda text: None,
    ) -> None:
        """`dial` raises `OSError` for a fault that may pass, and `MachineError` otherwise.

        `slowness` multiplies every wait, on both ends, for a machine under software emulation.
        Once `is_stopping`, a silent connection is given only a moment. A machine that was reached
        before is dialled for `outage_s`, which is charged to no call's timeout.
        """
        self._dial, self.slowness, self._is_stopping = dial, slowness, is_stopping
        self._outage_s, self._notify = outage_s, notify
        self._lost_at: float | None = None
        self._connection: Connection | None = None
        self._connecting = threading.Lock()
        self._closed = False
        self._check: Callable[[], None] = lambda: None
        self._this_thread = threading.local()

    @property
    def hello(self) -> Hello:
        return self._connected().hello.result()

    @contextmanager
    def watch(self, check: Callable[[], None]) -> Iterator[None]:
        """While waiting, poll `check`. If it raises, the operation is cancelled."""
        earlier, self._check = self._check, check
        try:
            yield
        finally:
            self._check = earlier

    @contextmanager
    def unwatched(self) -> Iterator[None]:
        """For this thread's clean-up or viewing, which must go on when an episode cannot."""
        earlier = getattr(self._this_thread, "unwatched", False)
        self._this_thread.unwatched = True
        try:
            yield
        finally:
            self._this_thread.unwatched = earlier

    def call(
        self, op: str, /, *, payload: bytes = b"", timeout: float = 60, **arguments: Any
    ) -> Reply:
        key = secrets.token_hex(8)
        sender = {"instance": self.hello.instance, "slowness": self.slowness}
        request = {"id": key, "op": op, "arguments": arguments, **sender}
        for _ in range(DIALS):
            if answer := self._ask(self._connected(), request, payload, timeout * self.slowness):
                return _reply(op, *answer)
        raise MachineLost("The connection to the machine keeps dropping.")

    def close(self, *, quit_guest: bool = False) -> None:
        self._closed = True
        if connection := self._connection:
            if quit_guest and connection.alive:
                connection.send({"op": "quit"})
                wait_until(lambda: not connection.alive, self.slowness, 0.01)
            connection.close()

    def _ask(
        self, connection: Connection, request: dict[str, Any], payload: bytes, timeout: float
    ) -> tuple[dict[str, Any], bytes] | None:
        future = connection.waiting[request["id"]] = Future()
        asked = time.monotonic()
        connection.send(request, payload)
        try:
            while not wait([future], POLL_S).done:
                if not connection.alive:
                    return None
                self._poll_check()
                self._probe(connection, asked)
                # While a ping is unanswered, it may be the line that is late.
                in_doubt = self._outage_s and connection.pinged > max(connection.heard, asked)
                if time.monotonic() - asked > timeout and not in_doubt:
                    raise GuestFault(f"The machine did not finish {request['op']} in time.")
        except BaseException:
            connection.waiting.pop(request["id"], None)
            connection.send({"op": "cancel", "id": request["id"]})
            raise
        return future.result()

    def _probe(self, connection: Connection, asked: float) -> None:
        """A connection can die without a word, which only an unanswered ping shows."""
        now = time.monotonic()
        if connection.pinged > connection.heard:
            if now - connection.pinged > self._patience():
                connection.close()
        elif self._is_stopping() or now - max(connection.heard, asked) > PING_AFTER_S:
            connection.pinged = now
            connection.send({"op": "ping"})

    def _patience(self) -> float:
        return (DEAD_AFTER_A_STOP_S if self._is_stopping() else DEAD_AFTER_S) * self.slowness

    def _poll_check(self) -> None:
        if not getattr(self._this_thread, "unwatched", False):
            self._check()

    def _connected(self) -> Connection:
        while not self._connecting.acquire(timeout=POLL_S):  # Another thread may dial for long.
            self._poll_check()
        try:
            if self._closed:
                raise MachineLost("The machine was stopped.")
            if self._connection is None or not self._connection.alive:
                self._connection = self._connect()
                self._lost_at = None
            return self._connection
        finally:
            self._connecting.release()

    def _connect(self) -> Connection:
        cause, attempts, mute = "the guest program did not start", 0, 0
        while attempts < DIALS or (mute < DIALS and self._waits_out_an_outage()):
            self._pause(min(0.25 * attempts, LONGEST_PAUSE_S))
            attempts += 1
            try:
                connection = Connection(self._dial())
            except (OSError, EOFError) as error:
                cause = str(error) or type(error).__name__
                self._poll_check()
                continue
            dialled = time.monotonic()
            while connection.alive and time.monotonic() - dialled < self._patience():
                if wait([connection.hello], POLL_S).done:
                    return connection
                self._poll_check()
            connection.close()
            mute += 1
        self._poll_check()
        raise MachineLost(f"The machine cannot be reached: {cause}.")

    def _waits_out_an_outage(self) -> bool:
        """One clock runs for all calls, so that the clean-up after it does not wait again."""
        if self._connection is None or not self._outage_s or self._is_stopping():
            return False
        if self._lost_at is None:
            self._lost_at = time.monotonic()
            self._notify(f"The machine does not answer. Trying for up to {self._outage_s:g} s.")
        return time.monotonic() - self._lost_at < self._outage_s

    def _pause(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while time.monotonic() < until and not (self._closed or self._is_stopping()):
            self._poll_check()
            time.sleep(POLL_S)
        if self._closed:
            raise MachineLost("The machine was stopped.")


def _reply(op: str, header: dict[str, Any], payload: bytes) -> Reply:
    message = str(header.get("message", ""))[-4000:]
    match header.get("error"):
        case None:
            return Reply(header.get("value"), payload)
        case "refused":
            raise GuestFault(message)
        case "lost":
            raise MachineLost(message or "The machine's display is gone.")
        case _:
            raise GuestFault(f"The guest program failed in {op}:\n{message}")
