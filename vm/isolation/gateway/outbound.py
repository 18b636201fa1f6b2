"""`--network` for a container: TCP to anywhere but the host's loopback.

An engine's own network leads to that loopback under addresses that differ from maker to maker.
Here the host makes each connection, so there is no such address.
"""

import socket
import threading
from contextlib import suppress

from longdesk.core.destinations import address_in
from longdesk.vm.isolation.allow_list import LOOPBACK, AllowList, is_loopback
from longdesk.vm.isolation.gateway import Gateway, direct
from longdesk.vm.isolation.gateway.remote import RemoteDoorway
from longdesk.vm.isolation.relay import Connection, abort, chunks_from, relay

MOST_LOOK_UPS = 64


class Outbound(Gateway):
    def __init__(self, doorway: RemoteDoorway) -> None:
        self._look_ups = threading.Semaphore(MOST_LOOK_UPS)
        super().__init__(doorway, AllowList(), lambda text: None)

    def _answer(self, question: str, asker: object) -> None:
        """A real look-up takes time. One that is dropped is asked again."""

        def answer() -> None:
            with suppress(OSError, ValueError):
                Gateway._answer(self, question, asker)
            self._look_ups.release()

        if self._look_ups.acquire(blocking=False):
            threading.Thread(target=answer, daemon=True).start()

    def _look_up(self, name: str) -> str:
        with suppress(OSError):
            return LOOPBACK[0] if is_loopback(name) else socket.gethostbyname(name)
        return ""

    def _carry(self, guest: Connection, address: str, port: int) -> None:
        target = address_in(address)
        if not target or target.is_loopback or target.is_unspecified:
            return abort(guest)
        try:
            with socket.create_connection((str(target), port), direct.CONNECT_S) as far:
                far.settimeout(None)
                relay(guest, far, chunks_from(guest), chunks_from(far))
        except OSError:
            abort(guest)
