"""The system inside a VM: waiting for it, setting its clock, and reaching the guest program."""

import gzip
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import paramiko

from longdesk.core.errors import MachineError, MachineLost
from longdesk.vm.computer import Computer
from longdesk.vm.link import Link, bundle, ssh
from longdesk.vm.machines import base_system
from longdesk.vm.machines.base_system import PROGRAM_FOLDER
from longdesk.vm.machines.machine import computer_on
from longdesk.vm.machines.profiles import PLAIN, PROFILES
from longdesk.vm.machines.qemu import accelerator, keys
from longdesk.vm.machines.qemu.config import VmConfig
from longdesk.vm.machines.qemu.images import Progress
from longdesk.vm.machines.qemu.monitor import Agent, Monitor
from longdesk.vm.machines.qemu.process import Process, Running
from longdesk.vm.machines.skeleton import ENVIRONMENT

SETUP = Path(__file__).parent / "setup"
BOOT_S = 90
ANSWER_S = 15


class Guest(ABC):
    def __init__(
        self, folder: Path, config: VmConfig, running: Running, progress: Progress
    ) -> None:
        self.folder, self.config, self.running, self.progress = folder, config, running, progress
        self.slowness = accelerator.slowness(running.accelerator)
        self.monitor = Monitor(folder)
        self._next_look = time.monotonic() + 5

    @abstractmethod
    def wait_until_ready(self) -> None:
        """After a start or a restore: wait until it takes our key, and set its clock."""

    @abstractmethod
    def flush(self) -> None:
        """Have it write out what it holds in memory."""

    @abstractmethod
    def power_off(self) -> None:
        """Ask it to shut down."""

    @abstractmethod
    def as_root(self, script: str, *arguments: str, stdin: bytes = b"") -> None: ...

    @abstractmethod
    def computer(self, variables: Mapping[str, str] = {}) -> Computer:
        """`variables` are for all that it starts from now on."""

    @abstractmethod
    def screenshot(self, file: Path) -> None: ...

    def connect(self) -> paramiko.Transport:
        self.require_alive()
        port = self.running.ssh_port
        return keys.log_in(self.folder, port, self.config.user, ANSWER_S * self.slowness)

    def require_alive(self) -> None:
        if not (process := Process(self.folder)).alive:
            raise MachineLost(f"The VM is no longer running. {process.exit_reason()}")

    def while_booting(self) -> None:
        """Polled, so that a boot that cannot succeed is not waited out."""
        self.progress.check_stop()
        if time.monotonic() > self._next_look:
            self._next_look = time.monotonic() + 3
            console = self.monitor.execute("ringbuf-read", {"device": "console", "size": 16384})
            if "Kernel panic" in console:
                raise MachineError("The VM cannot boot: its disk is damaged, or holds no system.")

    def _attach(
        self,
        folder: str,
        socket: str,
        environment: dict[str, str],
        changes: Mapping[str, str],
        has_screen: bool | None = None,
    ) -> Computer:
        dial = ssh.dialler(self.connect, folder, socket, {**environment, **changes}, self.slowness)
        link = Link(dial, self.slowness)
        computer = computer_on(link, self.progress.check_stop, has_screen)
        if changes:
            link.call("localise.adopt", variables=dict(changes))
        return computer


class BuiltGuest(Guest):
    """From an image of ours, which has QEMU's guest agent."""

    def configure(self) -> None:
        """The first boot of bare packages."""
        script = "mkdir /etc/longdesk; cd /etc/longdesk; tar -xzm; sh configure"
        with Agent.reach(self.folder, 2 * BOOT_S * self.slowness, self.while_booting) as agent:
            agent.shell(script, stdin=gzip.compress(bundle.tar_of(configuration(self.config))))

    def forget_keys(self) -> None:
        with Agent.reach(self.folder, BOOT_S * self.slowness) as agent:
            agent.shell("cd /etc/longdesk; shred -u host_key authorized_keys; sync")

    def wait_until_ready(self) -> None:
        reach = "online" if self.running.apart or self.running.network else "offline"
        identity = f"{secrets.token_hex(32)}\n{keys.public_line(keys.user_key(self.folder))}\n"
        stdin = identity.encode() + (self.folder / keys.HOST_KEY).read_bytes()
        with Agent.reach(self.folder, BOOT_S * self.slowness, self.while_booting) as agent:
            if b"stale" in agent.shell(
                ". /etc/longdesk/adopt", reach, bundle.version(), stdin=stdin
            ):
                program = gzip.compress(bundle.archive(), 1)
                agent.shell(". /etc/longdesk/replace-program", bundle.version(), stdin=program)
                files = base_system.contents(base_system.CHROMIUM)
                script = "cd /etc/longdesk; tar -xm; sh chromium-install"
                agent.shell(script, stdin=bundle.tar_of(files))
            agent.shell('date --set "@$1"', f"{time.time():.3f}")

    def flush(self) -> None:
        with Agent.reach(self.folder, BOOT_S * self.slowness, self.progress.check_stop) as agent:
            agent.shell("sync")

    def power_off(self) -> None:
        with Agent.reach(self.folder, ANSWER_S * self.slowness) as agent:
            agent.execute("guest-exec", path="/bin/systemctl", arg=["poweroff"])

    def as_root(self, script: str, *arguments: str, stdin: bytes = b"") -> None:
        with Agent.reach(self.folder, BOOT_S * self.slowness, self.progress.check_stop) as agent:
            agent.shell(script, *arguments, stdin=stdin)

    def computer(self, variables: Mapping[str, str] = {}) -> Computer:
        return self._attach(PROGRAM_FOLDER, "/run/longdesk/guest.sock", ENVIRONMENT, variables)

    def screenshot(self, file: Path) -> None:
        with closing(self.computer()) as computer:
            computer.desktop().shot().picture.save(file)


def configuration(config: VmConfig) -> dict[str, bytes]:
    """All that `configure` is given, by its path under /etc/longdesk."""
    profile = PROFILES.get(config.profile, PLAIN)
    texts = {f"home/{name}": text for name, text in sorted(profile.home().items())}
    texts["environment"] = "".join(f"{name}={value}\n" for name, value in ENVIRONMENT.items())
    texts["screen"] = "{}x{}\n".format(*config.hardware.screen)
    given = base_system.contents(SETUP, base_system.CHROMIUM) | base_system.library_files()
    given |= profile.setup_files()
    return given | {name: text.encode() for name, text in texts.items()}
