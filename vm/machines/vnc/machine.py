"""A VNC server's screen as a machine."""

import ipaddress
import json
import secrets
import socket
from contextlib import ExitStack, suppress

from longdesk.core.errors import GuestFault, MachineError, MachineLost
from longdesk.core.sockets import dial, on_loopback
from longdesk.vm.computer import Computer
from longdesk.vm.link import Link
from longdesk.vm.link.child import ChildStream
from longdesk.vm.machines import unconfined
from longdesk.vm.machines.guest_process import ordinary_variables, start_guest
from longdesk.vm.machines.machine import Abilities, Machine, MachineSettings
from longdesk.vm.machines.ssh.machine import OUTAGE_S, SshMachine
from longdesk.vm.machines.ssh.server import interruptibly
from longdesk.vm.machines.vnc import Address
from longdesk.vm.machines.vnc.link import SplitLink
from longdesk.vm.machines.vnc.login import Greeting, Login
from longdesk.vm.machines.vnc.wire import SILENCE_S, Wire, join

WHAT = (
    "An existing machine, whose screen is reached over VNC. No tool lists, opens or reads its "
    "windows: the gui executor has only coordinates and keys"
)
NO_SHELL = (
    "There is no SSH beside this screen, so the run has no shell and no files: it delivers no "
    "outputs, and the auditor has only the screen."
)
ASSUMED_KEYBOARD = "QEMU passes on keys. If its guest's layout is not US, add keyboard=de or so."


class VncMachine(Machine):
    def __init__(self, argument: str, settings: MachineSettings) -> None:
        super().__init__(argument, settings)
        self._address = address = Address.parse(argument)
        login = address.via or address.ssh
        self._ssh = SshMachine(f"ssh://{login}?display=none", settings) if login else None
        self.abilities = Abilities(confined=False, checkpoints=False, outputs=bool(login))
        self.description = unconfined.describe(WHAT)
        self._login = Login(address, settings)
        self._greeting: Greeting | None = None
        self._spare: tuple[Wire, Greeting] | None = None
        self._computer: Computer | None = None

    def check(self) -> None:
        if self._spare or self._computer:
            return
        try:
            if self._ssh:
                self._ssh.check()
            self._spare = self._log_in()
        except BaseException as error:
            self.stop()
            if isinstance(error, OSError | EOFError):
                cause = str(error) or "it did not answer"
                raise MachineError(f"{self._address.name} cannot be reached: {cause}.") from error
            raise

    def start(self) -> Computer:
        if self._computer is None:
            self.check()
            settings = self.settings
            screen = Link(self._dial, 1.0, settings.is_stopping, OUTAGE_S, settings.notify)
            try:
                link = SplitLink(screen, self._ssh.start().link if self._ssh else None)
                self._computer = Computer(link, has_screen=True)
                with link.watch(settings.check_stop):
                    self._tell_limits(self._computer)
            except BaseException:
                self.stop()
                raise
        return self._computer

    def stop(self) -> None:
        computer, spare, self._computer, self._spare = self._computer, self._spare, None, None
        if computer:
            computer.close()
        if spare:
            spare[0].socket.close()
        if self._ssh:
            self._ssh.stop()

    def _tell_limits(self, computer: Computer) -> None:
        limits = [] if self._ssh else [NO_SHELL]
        desktop = computer.desktop()
        try:
            desktop.type("")
        except GuestFault as refusal:
            limits.append(str(refusal))
        self.description = " ".join([unconfined.describe(WHAT), *limits])
        if self._greeting and "QEMU" in self._greeting.name and not self._address.keyboard:
            limits.append(ASSUMED_KEYBOARD)
        for limit in limits:
            self.settings.notify(limit)

    def _log_in(self) -> tuple[Wire, Greeting]:
        while True:
            wire = Wire(self._connect())
            try:
                if greeting := self._login(wire, private=self._is_private(wire)):
                    self._greeting = greeting
                    return wire, greeting
            except BaseException:
                wire.socket.close()
                raise
            wire.socket.close()

    def _connect(self) -> socket.socket:
        target, check_stop = (self._address.host, self._address.port), self.settings.check_stop
        if self._ssh and self._address.via:
            channel, (connection, theirs) = self._ssh.forward(*target), socket.socketpair()
            join(channel, theirs)
        else:
            connection = interruptibly(lambda: dial(target, 15), check_stop)
        with ExitStack() as unless_greeted:
            unless_greeted.enter_context(connection).settimeout(15)
            interruptibly(lambda: connection.recv(1, socket.MSG_PEEK), check_stop)
            unless_greeted.pop_all()
        return connection

    def _is_private(self, wire: Wire) -> bool:
        host = self._address.host if self._address.via else wire.socket.getpeername()[0]
        with suppress(ValueError):
            return ipaddress.ip_address(host).is_loopback
        return host == "localhost"

    def _dial(self) -> ChildStream:
        """Each connection gets a program of its own, which ends with it."""
        if self._computer is None:
            raise MachineLost("The machine was stopped.")
        spare, self._spare = self._spare, None
        wire, greeting = spare or self._log_in()
        with ExitStack() as unless_joined, on_loopback() as listener:
            unless_joined.enter_context(wire.socket)
            token = secrets.token_hex(16)
            plan = {"port": listener.getsockname()[1], "token": token, "size": greeting[:2]}
            far = bool(self._address.via) or not self._is_private(wire)
            plan |= {"far": far, "keyboard": self._address.keyboard}
            variables = ordinary_variables() | {"DISPLAY": "", "VNC_SESSION": json.dumps(plan)}
            log = self.settings.folder / "screen.log"
            program = start_guest(variables, log, f"{__package__}.session")
            unless_joined.callback(program.close)
            listener.settimeout(SILENCE_S)
            near = Wire(unless_joined.enter_context(listener.accept()[0]))
            if not secrets.compare_digest(near.read(len(token)), token.encode()):
                raise ConnectionError("another program came to the screen's port")
            join(wire.socket, near.socket, then=program.close)
            unless_joined.pop_all()
        return program
