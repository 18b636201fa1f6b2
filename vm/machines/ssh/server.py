"""Opens verified, authenticated connections to one SSH server, through any proxies."""

import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack
from typing import TypeVar

import paramiko

from longdesk.core.errors import UsageError
from longdesk.core.processes import start_on
from longdesk.core.sockets import dial
from longdesk.vm.machines.machine import MachineSettings
from longdesk.vm.machines.ssh.config import Address, HostConfig
from longdesk.vm.machines.ssh.host_keys import HostKeys
from longdesk.vm.machines.ssh.login import Login
from longdesk.vm.machines.survey import SSH_FAULTS

T = TypeVar("T")
KEEP_ALIVE_S = 30
MOST_JUMPS = 8


class Server:
    def __init__(self, config: HostConfig, settings: MachineSettings, depth: int = 0) -> None:
        if depth > MOST_JUMPS:
            raise UsageError(f"ProxyJump for {config.host} goes round in a circle.")
        self.config = config
        self._host_keys, self._login = HostKeys(config, settings), Login(config, settings)
        self._held = ExitStack()
        self._jump: Server | None = None
        if config.jumps:
            *earlier, last = config.jumps
            address = Address.parse("ssh://" + last.removeprefix("ssh://"))
            self._jump = Server(HostConfig(address, earlier), settings, depth + 1)

    def connect(self, check_stop: Callable[[], None] = lambda: None) -> paramiko.Transport:
        """Raises `OSError` for a fault that may pass. Any earlier connection is closed."""
        try:
            transport = self._login.authenticate(lambda: self._verified(check_stop))
        except BaseException as error:
            self.close()
            if isinstance(error, paramiko.SSHException | EOFError):
                raise ConnectionError(str(error) or "it closed the connection") from error
            raise
        transport.set_keepalive(KEEP_ALIVE_S)
        self._transport = transport
        return transport

    def forward(self, target: tuple[str, int], check_stop: Callable[[], None]) -> paramiko.Channel:
        """Over the latest connection."""
        through, timeout = self._transport, self.config.timeout_s
        return interruptibly(
            lambda: through.open_channel("direct-tcpip", target, ("", 0), timeout=timeout),
            check_stop,
        )

    def close(self) -> None:
        self._held.close()

    def _verified(self, check_stop: Callable[[], None]) -> paramiko.Transport:
        self.close()
        transport = self._held.enter_context(paramiko.Transport(self._open(check_stop)))
        options = transport.get_security_options()
        options.key_types = self._host_keys.known_kinds_first(list(options.key_types))
        transport.banner_timeout = transport.handshake_timeout = self.config.timeout_s
        deadline, greeted = time.monotonic() + self.config.timeout_s, threading.Event()
        transport.start_client(greeted)
        while not greeted.wait(0.05) and transport.is_active():
            check_stop()
            if time.monotonic() > deadline:
                raise TimeoutError("no SSH server answered in time")
        if not transport.is_active():
            raise ConnectionError(f"no SSH session could be set up ({transport.get_exception()})")
        self._host_keys.verify(transport.get_remote_server_key())
        return transport

    def _open(self, check_stop: Callable[[], None]) -> socket.socket | paramiko.Channel:
        config = self.config
        target = config.host, config.port
        if self._jump:
            self._held.callback(self._jump.close)
            self._jump.connect(check_stop)
            return self._jump.forward(target, check_stop)
        if config.proxy_command:
            return self._through_command()
        return interruptibly(lambda: dial(target, config.timeout_s), check_stop)

    def _through_command(self) -> socket.socket:
        """No `ChildStream`: it may ask at our terminal, and paramiko needs reads that time out."""
        ours, theirs = socket.socketpair()
        proxy = start_on(theirs, self.config.proxy_command)
        self._held.callback(proxy.wait)
        self._held.callback(proxy.kill)
        return ours


def interruptibly(connect: Callable[[], T], check_stop: Callable[[], None]) -> T:
    """Neither a name lookup nor a silent host may hold up a stop."""
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(connect())
        except (*SSH_FAULTS, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or getattr(error, "text", None)
            future.set_exception(ConnectionError(cause or str(error)))

    threading.Thread(target=work, daemon=True).start()
    while not wait([future], 0.05).done:
        check_stop()
    return future.result()
