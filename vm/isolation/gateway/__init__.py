"""The only way out of a network namespace that has no other: to the destinations on a list.

A doorway listens in there at each allowed address and port, and the host makes the real connection
itself. Nothing listens anywhere else, so the kernel refuses the rest, and we only take note.
"""

import socket
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from longdesk.core.destinations import Destination, address_in
from longdesk.core.errors import LongdeskError, MachineError
from longdesk.vm.guest.doorway import Doorway
from longdesk.vm.isolation.allow_list import LOOPBACK, MOST_REFUSALS, AllowList, is_loopback
from longdesk.vm.isolation.gateway import direct, names
from longdesk.vm.isolation.gateway.remote import RemoteDoorway
from longdesk.vm.isolation.namespace import Namespace
from longdesk.vm.isolation.relay import Connection, abort

#: The most connections open at once under `--allow`, or a fifth of `ulimit -n` if that is less.
MOST_CONNECTIONS = 1000


def _most_connections() -> int:
    """Whatever the guest opens, the run keeps most of its file descriptors."""
    if sys.platform == "win32":
        return MOST_CONNECTIONS
    import resource

    return min(resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 5, MOST_CONNECTIONS)


class Gateway:
    def __init__(
        self, inside: int | RemoteDoorway, allowed: AllowList, notify: Callable[[str], None]
    ) -> None:
        """`inside` is any process in the namespace, or a doorway that stands there already."""
        self._allowed, self._notify = allowed, notify
        self._names, self._told = names.Names(), set[str]()
        self._lock = threading.RLock()
        self._hosts: dict[tuple[str, int], str] = {}
        self._guests: set[Connection] = set()
        self._most = _most_connections()
        with ExitStack() as held:
            self._doorway = _doorway_of(inside, held) if isinstance(inside, int) else inside
            held.callback(self._doorway.close)
            held.callback(self._end_connections)
            held.callback(self._doorway.interrupt)
            for destination in allowed.destinations:
                self._open(destination)
            (thread := threading.Thread(target=self._serve, daemon=True)).start()
            held.callback(thread.join)
            held.callback(self._doorway.interrupt)
            self.close = held.pop_all().close

    def allow(self, destination: Destination) -> None:
        with self._lock:
            self._open(destination)
            self._allowed.add(destination)

    def catch_up(self) -> None:
        """Note each refusal that the guest has had so far."""
        with self._lock, suppress(OSError):
            for address, port in self._doorway.refusals():
                self._note_refusal(self._names.by_address.get(address, address), port)

    def _open(self, destination: Destination) -> None:
        host, places = destination.host, self._names.by_address
        if address_in(host):
            places = {host: host}
        elif is_loopback(host):
            places = dict.fromkeys(LOOPBACK, host)
        for address, name in places.items():
            for port in destination.ports:
                if name == host or destination.matches(name, port):
                    self._listen(address, port, name)
        self._doorway.look_online()

    def _listen(self, address: str, port: int, host: str) -> None:
        is_open = self._hosts.pop((address, port), None)
        if not is_open and (cause := self._doorway.listen(address, port)):
            raise MachineError(f"{Destination(host, port)} cannot be opened: {cause}.")
        self._hosts[address, port] = host
        if len(self._hosts) > self._most:  # The next look-up of its name opens it again.
            for oldest in self._hosts:
                if oldest[0] in self._names.by_address:
                    self._doorway.stop_listening(*oldest)
                    del self._hosts[oldest]
                    break

    def _serve(self) -> None:
        while True:
            for what, address, port in self._doorway.wait():
                if what == "end":
                    return
                with self._lock, suppress(OSError, KeyError, ValueError):
                    if what == "connection":
                        self._admit(*self._doorway.accept(address, port))
                    elif what == "question":
                        self._answer(*self._doorway.question())
                    else:
                        self.catch_up()

    def _answer(self, question: str, asker: object) -> None:
        if reply := names.answer(bytes.fromhex(question), self._look_up):
            self._doorway.answer(reply.hex(), asker)

    def _look_up(self, name: str) -> str:
        if is_loopback(name):
            return LOOPBACK[0]
        address = self._names.address_of(name)
        for port in {port for each in self._allowed.destinations for port in each.ports}:
            if self._allowed.permits(name, port):
                try:
                    self._listen(address, port, name)
                except MachineError as error:
                    self._tell(str(error))
        return address

    def _note_refusal(self, host: str, port: int) -> None:
        if self._allowed.permits(host, port) or port in (0, 53):
            return
        # Mostly it is waiting for a server of its own.
        if not is_loopback(host) or direct.host_listens_on(port):
            self._allowed.refuse(host, port)

    def _admit(self, guest: Connection, address: str, port: int) -> None:
        if len(self._guests) >= self._most:
            self._tell(f"The guest has {self._most} connections open, and gets no more.")
            guest.close()
            return

        def carry() -> None:
            try:
                self._carry(guest, address, port)
            finally:
                with self._lock:
                    self._guests.discard(guest)
                guest.close()

        self._guests.add(guest)
        threading.Thread(target=carry, daemon=True).start()

    def _carry(self, guest: Connection, address: str, port: int) -> None:
        from longdesk.vm.isolation.gateway.passage import carry

        # Only our own table says what is open, whatever a doorway claims.
        with self._lock:
            host = self._hosts.get((address, port))
        if not host:
            return abort(guest)
        try:
            carry(guest, host, port, self._allowed)
        except (OSError, LongdeskError) as error:
            cause = str(getattr(error, "strerror", None) or error).rstrip(".")
            self._tell(f"{Destination(host, port)} is allowed, but cannot be reached: {cause}.")
            abort(guest)

    def _tell(self, text: str) -> None:
        if text not in self._told and len(self._told) < MOST_REFUSALS:
            self._told.add(text)
            self._notify(text)

    def _end_connections(self) -> None:
        with self._lock:
            for guest in self._guests:
                with suppress(OSError):
                    guest.shutdown(socket.SHUT_RDWR)


def _doorway_of(pid: int, held: ExitStack) -> Doorway:
    try:
        return Doorway(held.enter_context(closing(Namespace(pid))).open)
    except OSError as error:
        raise MachineError(f"The guest's network cannot be set up: {error}") from error
