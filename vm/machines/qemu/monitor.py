"""Talks to a running QEMU over QMP, and to the agent inside its guest."""

import asyncio
import base64
import json
import secrets
import select
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from longdesk.core.errors import MachineError, MachineLost
from longdesk.core.sockets import connect

MONITOR_SOCKET = "monitor.sock"
AGENT_SOCKET = "agent.sock"
LONGEST_ANSWER = 1 << 20
POLL_S = 0.25


class Monitor:
    """Connects for each command, so that other threads and processes get their turn."""

    def __init__(self, folder: Path) -> None:
        self._socket = folder / MONITOR_SOCKET

    def execute(self, command: str, arguments: dict[str, Any] | None = None) -> Any:
        with ThreadPoolExecutor(1) as thread:  # the caller's thread may have a loop already
            return thread.submit(asyncio.run, self._execute(command, arguments)).result()

    async def _execute(self, command: str, arguments: dict[str, Any] | None) -> Any:
        from qemu.qmp import ExecuteError, QMPClient, QMPError

        client = QMPClient()
        client.logger.disabled = True
        try:
            async with asyncio.timeout(600):
                await client.connect(connect(self._socket, 10))
                try:
                    return await client.execute(command, arguments)
                finally:
                    await client.disconnect()
        except ExecuteError as error:
            raise MachineError(f"QEMU refused {command}: {error}") from error
        except (QMPError, OSError, EOFError) as error:
            raise MachineLost("QEMU is no longer running.") from error

    def human(self, line: str) -> None:
        """For `savevm` and `loadvm`, which print nothing unless they fail."""
        if complaint := self.execute("human-monitor-command", {"command-line": line}).strip():
            raise MachineError(f"QEMU refused {line.split()[0]}: {complaint}")


class Agent:
    """qemu-guest-agent: root inside the guest, with neither network nor keys."""

    def __init__(self, connection: socket.socket, timeout: float, poll: Callable[[], None]) -> None:
        self._connection, self._poll = connection, poll
        self._deadline = time.monotonic() + timeout
        self._unread = b""

    @classmethod
    @contextmanager
    def reach(
        cls, folder: Path, timeout: float, poll: Callable[[], None] = lambda: None
    ) -> Iterator["Agent"]:
        """Waits for the agent, which is not there until the guest has booted."""
        try:
            with connect(folder / AGENT_SOCKET, timeout) as connection:
                agent = cls(connection, timeout, poll)
                agent._synchronise()
                yield agent
        except TimeoutError as error:
            raise MachineLost(f"The guest did not answer within {timeout:.0f} s.") from error
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise MachineLost("The guest is no longer running.") from error

    def _synchronise(self) -> None:
        """Skips what an earlier, interrupted conversation left on the wire."""
        mark = secrets.randbits(31)
        self._connection.sendall(b"\xff")
        self.send("guest-sync-delimited", id=mark)
        while str(mark).encode() not in self._line():
            pass

    def _line(self) -> bytes:
        while time.monotonic() < self._deadline:
            if b"\n" in self._unread:
                line, _, self._unread = self._unread.partition(b"\n")
                return line
            if not select.select([self._connection], [], [], POLL_S)[0]:
                self._poll()
            elif (news := self._connection.recv(1 << 16)) and len(self._unread) < LONGEST_ANSWER:
                self._unread += news
            else:
                raise ConnectionResetError
        raise TimeoutError

    def send(self, command: str, **arguments: Any) -> None:
        request = {"execute": command, "arguments": arguments}
        self._connection.sendall(json.dumps(request).encode() + b"\n")

    def execute(self, command: str, **arguments: Any) -> Any:
        self.send(command, **arguments)
        answer = json.loads(self._line())
        if "error" in answer:
            raise MachineError(f"The guest refused {command}: {answer['error']['desc']:.300}")
        return answer["return"]

    def shell(self, script: str, *arguments: str, stdin: bytes = b"") -> bytes:
        request: dict[str, Any] = {"arg": ["-ec", script, "sh", *arguments], "capture-output": True}
        if stdin:
            request["input-data"] = base64.b64encode(stdin).decode()
        process = self.execute("guest-exec", path="/bin/sh", **request)["pid"]
        started = time.monotonic()
        while not (status := self.execute("guest-exec-status", pid=process))["exited"]:
            self._poll()
            time.sleep(min(0.03 + (time.monotonic() - started) / 15, 1))
        if status.get("exitcode") != 0:
            complaint = base64.b64decode(status.get("err-data", "")).decode(errors="replace")
            raise MachineError(
                f"The guest could not be set up: {' '.join(complaint.split())[-400:]}"
            )
        return base64.b64decode(status.get("out-data", ""))
