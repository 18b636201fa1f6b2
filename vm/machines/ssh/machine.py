"""An existing Linux desktop, VM or container as a machine."""

import hashlib
import math
import socket
import time
from contextlib import suppress

import paramiko

from longdesk.core.errors import MachineError, MachineLost
from longdesk.vm.computer import Computer
from longdesk.vm.link import Link, ssh
from longdesk.vm.machines import unconfined
from longdesk.vm.machines.machine import Machine, MachineSettings, computer_on
from longdesk.vm.machines.ssh.config import Address, HostConfig
from longdesk.vm.machines.ssh.server import Server
from longdesk.vm.machines.survey import SSH_FAULTS, TIMEOUT_S, Survey, survey

LAST_RECONNECTION_S = 0.6
#: How long a dropped connection to `ssh://` or `vnc://` is tried again.
OUTAGE_S = 300  # The guest program waits twice as long for its host.


class SshMachine(Machine):
    abilities = unconfined.ABILITIES

    def __init__(self, argument: str, settings: MachineSettings) -> None:
        super().__init__(argument, settings)
        self._address = Address.parse(argument)
        self.description = unconfined.describe("An existing Linux machine, reached over SSH")
        self._server: Server | None = None
        self._survey: Survey | None = None
        self._spare: paramiko.Transport | None = None
        self._computer: Computer | None = None
        self._bundle_folder = self._socket_path = ""
        self._give_up_at = math.inf

    def check(self) -> None:
        self._surveyed()

    def start(self) -> Computer:
        if self._computer is None:
            found = self._surveyed()
            # A guest program for each run, which `resume` finds again if the display is the same.
            run = f"{socket.gethostname()} {self.settings.folder} {self._bundle_folder} {found}"
            self._socket_path = f"{ssh.FAR_FOLDER}/{hashlib.sha256(run.encode()).hexdigest()[:12]}"
            dial = ssh.dialler(
                self._connect, self._bundle_folder, self._socket_path, found.environment
            )
            link = Link(dial, 1.0, self.settings.is_stopping, OUTAGE_S, self.settings.notify)
            has_screen = not found.why_no_screen
            try:
                self._computer = computer_on(link, self.settings.check_stop, has_screen)
                if found.wayland == "portal":
                    unconfined.share_screen(link, self.settings)
            except BaseException:
                self.stop()
                raise
        return self._computer

    def stop(self) -> None:
        computer, self._computer, self._survey, self._spare = self._computer, None, None, None
        if computer:
            with computer.unwatched(), suppress(MachineError):
                for ours in (self._socket_path, f"{self._socket_path}.log"):
                    path = computer.files.absolute(ours)
                    computer.link.call("files.remove", path=path, timeout=0.5)
            computer.close(quit_guest=True)
        if self._server:
            self._server.close()

    def forward(self, host: str, port: int) -> paramiko.Channel:
        """A connection from the far side, over the guest program's own. Raises `OSError`."""
        if self._computer:
            self._computer.files.clock()  # Which reconnects if need be.
        assert self._server, "It must be checked first."
        return self._server.forward((host, port), self.settings.check_stop)

    def _surveyed(self) -> Survey:
        if self._survey is None:
            self._server = self._server or Server(HostConfig(self._address), self.settings)
            try:
                self._survey = self._run_survey(self._server)
            except BaseException as error:
                self._server.close()
                if isinstance(error, SSH_FAULTS):
                    name, cause = self._server.config.name, str(error) or "it stopped answering"
                    raise MachineError(f"{name} cannot be reached: {cause}.") from error
                raise
        return self._survey

    def _run_survey(self, server: Server) -> Survey:
        name = server.config.name
        transport = self._spare = server.connect(self.settings.check_stop)
        self._bundle_folder = ssh.install_bundle(transport, TIMEOUT_S)
        found = survey(transport, self._bundle_folder, self._address.display, name, attended=True)
        what = f"An existing machine with {found.system}, reached over SSH as {name}"
        self.description = unconfined.describe(what, found.why_no_screen, found.wayland)
        if found.why_no_screen and not self._address.display:
            self.settings.notify(f"{name}: {found.why_no_screen} The run has only the shell.")
        return found

    def _connect(self) -> paramiko.Transport:
        if self._server is None or self._survey is None:
            raise MachineLost("The machine was stopped.")
        spare, self._spare = self._spare, None
        if spare and spare.is_active():
            return spare
        self._give_up_soon_after_a_stop()
        return self._server.connect(self._give_up_soon_after_a_stop)

    def _give_up_soon_after_a_stop(self) -> None:
        """Cleaning up is worth a reconnection, but not a wait for a machine that is gone."""
        if self.settings.is_stopping():
            self._give_up_at = min(self._give_up_at, time.monotonic() + LAST_RECONNECTION_S)
            if time.monotonic() > self._give_up_at:
                raise MachineLost("The machine does not answer.")
