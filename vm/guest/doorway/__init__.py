"""The gateway's sockets inside a guest's network namespace. It decides nothing.

The host works it directly where it can make sockets in there, and else through `remote.py`.
"""

from __future__ import annotations

import errno
import selectors
import socket
import subprocess
from contextlib import ExitStack, suppress
from typing import Any

from . import kernel

IP_PKTINFO, IP_FREEBIND, SO_ORIGINAL_DST = 8, 15, 80
CATCHER = ("198.18.0.0", 1)
CATCH_ALL = """
add table ip longdesk
add chain ip longdesk out {{ type nat hook output priority -100; }}
add rule ip longdesk out ip daddr != {{ 127.0.0.0/8, 10.0.2.0/24 }} ip protocol tcp dnat to {}:{}
"""


class Doorway:
    def __init__(self, open_socket: kernel.Opener = socket.socket, catch_all: bool = False) -> None:
        """With `catch_all`, every TCP connection that would leave comes to one listener."""
        self._open, self._has_ipv6 = open_socket, False
        self._listeners: dict[tuple[str, int], socket.socket] = {}
        with ExitStack() as held:
            self._selector = held.enter_context(selectors.DefaultSelector())
            held.callback(self._close_sockets)
            kernel.claim_every_address(open_socket, socket.AF_INET)
            if catch_all:
                rules = CATCH_ALL.format(*CATCHER).encode()
                subprocess.run(["/usr/sbin/nft", "-f", "-"], input=rules, check=True)
                self.listen(*CATCHER)
            else:
                with suppress(OSError):  # A host or an engine may have turned it off.
                    kernel.claim_every_address(open_socket, socket.AF_INET6)
                    self._has_ipv6 = True
            self._refused = kernel.watch_refusals(open_socket)
            self._watch(self._refused, "refusal")
            self._name_server = open_socket(socket.AF_INET, socket.SOCK_DGRAM, 0)
            self._watch(self._name_server, "question")
            self._name_server.setsockopt(socket.IPPROTO_IP, IP_PKTINFO, 1)
            self._name_server.bind(("", 53))
            self._interrupter, interrupted = socket.socketpair()
            self._watch(interrupted, "end")
            self.close = held.pop_all().close

    def look_online(self) -> None:
        kernel.look_online(self._open)

    def listen(self, address: str, port: int) -> str:
        """Returns why it cannot, if so."""
        if ":" in address and not self._has_ipv6:
            return "" if address == "::1" else "the machine has no IPv6"
        family, listener = socket.AF_INET6 if ":" in address else socket.AF_INET, None
        try:
            listener = self._open(family, socket.SOCK_STREAM, 0)
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.setsockopt(socket.IPPROTO_IP, IP_FREEBIND, 1)
            listener.bind((address, port))
            listener.listen(socket.SOMAXCONN)
        except OSError as error:
            if listener:
                listener.close()
            if error.errno == errno.EADDRINUSE:
                return "a program on the machine itself uses that port"
            return str(error.strerror)
        self._listeners[address, port] = listener
        self._watch(listener, "connection", address, port)
        return ""

    def stop_listening(self, address: str, port: int) -> None:
        if listener := self._listeners.pop((address, port), None):
            self._selector.unregister(listener)
            listener.close()

    def wait(self) -> list[tuple[str, str, int]]:
        """What is ready: a refusal, a question, the end, or a connection with its listener."""
        return [key.data for key, _ in self._selector.select()]

    def interrupt(self) -> None:
        self._interrupter.close()

    def accept(self, address: str, port: int) -> tuple[socket.socket, str, int]:
        """With the address and port that the guest had asked for."""
        guest = self._listeners[address, port].accept()[0]
        if (address, port) == CATCHER:
            wanted = guest.getsockopt(socket.IPPROTO_IP, SO_ORIGINAL_DST, 16)
            address, port = socket.inet_ntoa(wanted[4:8]), int.from_bytes(wanted[2:4], "big")
        return guest, address, port

    def question(self) -> tuple[str, Any]:
        """One for the name server, in hex, and who asked at which address."""
        text, [(_, _, asked_at)], _, guest = self._name_server.recvmsg(4096, 64)
        return text.hex(), (asked_at.hex(), guest)

    def answer(self, text: str, asker: Any) -> None:
        source = (socket.IPPROTO_IP, IP_PKTINFO, bytes.fromhex(asker[0]))
        self._name_server.sendmsg([bytes.fromhex(text)], [source], 0, tuple(asker[1]))

    def refusals(self) -> list[tuple[str, int]]:
        """Where the kernel has turned connections away since the last call."""
        found = []
        with suppress(OSError):
            for _ in range(1000):
                packet, (address, _) = self._refused.recvfrom(64)
                found.append((address, int.from_bytes(packet[4 * (packet[0] & 15) :][:2], "big")))
        return found

    def _watch(self, source: socket.socket, what: str, address: str = "", port: int = 0) -> None:
        source.setblocking(False)
        self._selector.register(source, selectors.EVENT_READ, (what, address, port))

    def _close_sockets(self) -> None:
        for key in self._selector.get_map().values():
            assert isinstance(key.fileobj, socket.socket)
            key.fileobj.close()
