"""What OSWorld's tasks ask of a guest beyond files and windows."""

from typing import Any

from pydantic import BaseModel

from longdesk.vm.computer.shell import Completed
from longdesk.vm.link import Link

Command = str | list[str]


class Node(BaseModel):
    """Of the accessibility tree."""

    parent: int
    role: str
    name: str
    text: str
    state: list[int]
    attributes: dict[str, str]


class Tunnel:
    """A connection to a port on the guest's loopback."""

    def __init__(self, link: Link, port: int) -> None:
        self._link, self._number = link, link.call("tunnel.connect", port=port).value

    def send(self, data: bytes) -> None:
        self._link.call("tunnel.send", number=self._number, payload=data)

    def receive(self) -> bytes | None:
        """Empty if nothing came for a while, and None once it is closed."""
        reply = self._link.call("tunnel.receive", number=self._number)
        return reply.payload if reply.value else None

    def close(self) -> None:
        self._link.call("tunnel.close", number=self._number)


class OSWorld:
    def __init__(self, link: Link) -> None:
        self._link = link

    def execute(self, command: Command, shell: bool, seconds: float) -> Completed:
        """Reads no profile. Raises `ToolError` if the program cannot be started."""
        limits: dict[str, Any] = {"seconds": seconds * self._link.slowness, "timeout": seconds + 60}
        reply = self._link.call("osworld.execute", command=command, shell=shell, **limits)
        told = reply.value
        output, errors = reply.payload[: told["split"]], reply.payload[told["split"] :]
        return Completed(told["exit_code"], _text(output), _text(errors), told["timed_out"])

    def launch(self, command: Command, shell: bool) -> None:
        self._link.call("osworld.launch", command=command, shell=shell)

    def settle(self, seconds: float) -> bool:
        """Whether the user's programs became idle within `seconds`."""
        return bool(self._link.call("osworld.settle", seconds=seconds, timeout=seconds + 60).value)

    def expand(self, path: str) -> str:
        return str(self._link.call("osworld.expand", path=path).value)

    def directory_tree(self, path: str) -> Any:
        return self._link.call("osworld.directory_tree", path=path).value

    def terminal_text(self) -> str | None:
        text = self._link.call("osworld_tree.terminal").value
        return None if text is None else str(text)

    def nodes(self) -> list[Node]:
        reply = self._link.call("osworld_tree.nodes", timeout=300)
        return reply.parsed(list[Node], "desktop")

    def tunnel(self, port: int) -> Tunnel:
        return Tunnel(self._link, port)


def _text(data: bytes) -> str:
    """With newlines translated, as upstream's server gives them."""
    return data.decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n")
