"""A real sshd on loopback and a real display, for the machines that are not our own.

The far side has namespaces of its own, so that it can find no display but those that it started.
"""

import os
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from longdesk.vm.isolation.jail import system_mounts
from longdesk.vm.machines import open_machine
from longdesk.vm.machines.machine import MachineSettings
from tests.support.stage import eventually

PASSWORD = "correct hörse"
SSHD_CONFIG = """
ListenAddress 127.0.0.1:{port}
HostKey /etc/host_ed25519
HostKey /etc/host_ecdsa
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication yes
LogLevel VERBOSE
"""
BORROWED = ("alternatives", "fonts", "xdg", "X11", "ld.so.cache", "os-release", "libreoffice")


def make_key(path, kind="ed25519", passphrase=""):
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    command = ["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-C", "", "-f", path]
    subprocess.run(command, check=True)
    return public_key(path)


def public_key(path):
    return Path(f"{path}.pub").read_text().strip()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@dataclass
class FarSide:
    folder: Path
    port: int

    @property
    def address(self):
        return f"ssh://user@127.0.0.1:{self.port}"

    @property
    def home(self):
        return self.folder / "home"

    @property
    def displays(self):
        return [f":{number}" for number in (self.home / ".displays").read_text().split()]

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def host_key(self, kind="ed25519"):
        return public_key(self.folder / "etc" / f"host_{kind}")

    def known_hosts_line(self, kind="ed25519"):
        return f"[127.0.0.1]:{self.port} {self.host_key(kind)}\n"

    def authorize(self, key):
        with (self.home / ".ssh/authorized_keys").open("a") as file:
            file.write(key + "\n")

    def befriend(self, home):
        """Give the user with this home folder a key that works, and knowledge of the host's."""
        self.authorize(make_key(home / ".ssh/id_ed25519"))
        (home / ".ssh/known_hosts").write_text(self.known_hosts_line())


def _lay_out(far, sshd_config):
    etc = far.folder / "etc"
    for kind in ("ed25519", "ecdsa"):
        make_key(etc / f"host_{kind}", kind)
    hashed = subprocess.check_output(["openssl", "passwd", "-6", "-stdin"], input=PASSWORD.encode())
    (etc / "passwd").write_text(f"user:{hashed.decode().strip()}:1000:1000::/home/user:/bin/bash\n")
    (etc / "group").write_text("user:x:1000:\n")
    (etc / "machine-id").write_text("0123456789abcdef" * 2 + "\n")
    (etc / "sshd_config").write_text(sshd_config + SSHD_CONFIG.format(port=far.port))
    for name in (".ssh", "Desktop"):
        (far.home / name).mkdir(parents=True)
    (far.home / ".bashrc").write_text("printf 'Welcome! Login scripts like to talk.'\n")


@contextmanager
def far_side(folder, desktops=1, sshd_config="", mounts=()):
    far = FarSide(folder / "far", free_port())
    _lay_out(far, sshd_config)
    command = ["bwrap", "--unshare-all", "--share-net", "--unshare-user", "--clearenv"]
    command += ["--die-with-parent", "--uid", "1000", "--gid", "1000", *system_mounts()]
    command += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--dir", "/tmp/.X11-unix"]
    command += ["--bind", far.folder / "etc", "/etc", "--bind", far.home, "/home/user"]
    for path in [*(f"/etc/{name}" for name in BORROWED), "/var/cache/fontconfig"]:
        command += ["--ro-bind-try", path, path]
    command += ["--ro-bind", Path(__file__).with_name("far_side.sh"), "/far_side.sh", *mounts]
    command += ["--setenv", "HOME", "/home/user", "--setenv", "PATH", "/usr/bin:/bin"]
    command += ["sh", "/far_side.sh", str(desktops)]
    with (
        (far.folder / "log").open("w") as log,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log) as process,
    ):
        eventually(lambda: "Server listening" in far.log or process.poll() is not None)
        assert process.poll() is None, far.log
        yield far


@contextmanager
def _running(command, **options):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def own_desktop(folder, size="1280x800", server=None):
    """Makes a new display and home folder this process's own. Yields the X server."""
    (folder / "home/Desktop").mkdir(parents=True)
    server = server or ["Xvfb", "-screen", "0", f"{size}x24", "-displayfd", "1", "-noreset"]
    with pytest.MonkeyPatch.context() as patch, _running(server, stdout=subprocess.PIPE) as xvfb:
        patch.setenv("DISPLAY", f":{int(xvfb.stdout.readline())}")
        patch.setenv("HOME", str(folder / "home"))
        patch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={folder}/bus")
        for name in [name for name in os.environ if name.startswith(("XDG_", "XAUTHORITY"))]:
            patch.delenv(name)
        patch.setenv("XDG_RUNTIME_DIR", str(folder))
        bus = ["dbus-daemon", "--session", "--nofork", f"--address=unix:path={folder}/bus"]
        manager = ["openbox", "--sm-disable", "--startup", f"touch {folder}/managed"]
        with _running(bus), _running(manager, stdout=subprocess.DEVNULL):
            eventually(lambda: (folder / "managed").exists() and (folder / "bus").exists())
            yield xvfb


@contextmanager
def opened(spec, folder, **settings):
    machine = open_machine(spec, MachineSettings(folder / "machine", folder, **settings))
    try:
        yield machine
    finally:
        machine.discard()


@contextmanager
def ssh_machine(folder):
    with far_side(folder) as far, pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(folder / "home"))
        far.befriend(folder / "home")
        with opened(far.address, folder) as machine:
            yield machine


@contextmanager
def local_machine(folder, **settings):
    with (
        own_desktop(folder),
        opened("local", folder, confirm=lambda _: True, **settings) as machine,
    ):
        yield machine


class Wire:
    """Carries connections to the far side, and can fall silent without closing any."""

    def __init__(self, far):
        self._far, self._listener = far, socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._ends, self._silent, self._down = [], set(), False
        self._refusing, self.refused = False, 0
        threading.Thread(target=self._accept, daemon=True).start()

    def befriend(self, home):
        """Returns the address by which the user with this home folder gets through."""
        self._far.befriend(home)
        (home / ".ssh/known_hosts").write_text(f"[127.0.0.1]:{self.port} {self._far.host_key()}\n")
        return f"ssh://user@127.0.0.1:{self.port}"

    def fall_silent(self, *, for_good):
        self._silent, self._down = set(self._ends), for_good

    def hang_up(self):
        """Ends every connection, and each new one, until `come_back`."""
        self._refusing = True
        for end in self._ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def come_back(self):
        self._refusing = self._down = False

    def close(self):
        for end in (self._listener, *self._ends):
            with end, suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while True:
                self._ends.append(near := self._listener.accept()[0])
                if self._refusing:
                    self.refused += 1
                    near.shutdown(socket.SHUT_RDWR)
                elif not self._down:
                    self._ends.append(
                        far := socket.create_connection(("127.0.0.1", self._far.port))
                    )
                    for ends in (near, far), (far, near):
                        threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, target):
        with suppress(OSError):
            while (data := source.recv(2**16)) and source not in self._silent:
                target.sendall(data)
            if not data:
                target.shutdown(socket.SHUT_WR)
