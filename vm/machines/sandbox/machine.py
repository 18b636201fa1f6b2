"""The sandbox as a machine."""

import io
import json
import socket
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import paramiko

from longdesk.core.errors import MachineLost, UsageError
from longdesk.vm.computer import Computer
from longdesk.vm.guest.warden.caps import Caps, mount_sizes
from longdesk.vm.isolation import caps
from longdesk.vm.isolation.jail import (
    BUNDLE,
    Jail,
    bind,
    bundle_mounts,
    check_namespaces,
    system_mounts,
)
from longdesk.vm.isolation.network import Network
from longdesk.vm.isolation.packages import (
    ESSENTIAL,
    NETWORK,
    document_libraries,
    find_browser,
    find_program,
    lacking,
)
from longdesk.vm.link import Link, Stream, bundle, ssh
from longdesk.vm.machines.localisation import TRUST, Localisation
from longdesk.vm.machines.machine import Abilities, MachineSettings
from longdesk.vm.machines.namespaced.checkpoints import CAPABILITIES
from longdesk.vm.machines.namespaced.machine import KEEPS_FILES, WRITABLE, NamespacedMachine
from longdesk.vm.machines.profiles import PLAIN, PROFILES
from longdesk.vm.machines.sandbox import layout
from longdesk.vm.machines.skeleton import ENVIRONMENT

NAMED_APPS = {
    "xterm": "xterm",
    "mousepad": "Mousepad (text editor)",
    "pcmanfm": "PCManFM (file manager)",
    "localc": "LibreOffice Calc",
    "lowriter": "LibreOffice Writer",
    "loimpress": "LibreOffice Impress",
    "pdftotext": "pdftotext",
    "qpdf": "qpdf",
    "tesseract": "tesseract",
    "zip": "zip",
    "unzip": "unzip",
    "curl": "curl",
}


class Sandbox(NamespacedMachine):
    named_in = "sandboxes"
    abilities = Abilities(confined=True, checkpoints=True)

    def __init__(self, argument: str, settings: MachineSettings) -> None:
        self._profile = PROFILES[argument[1:]] if argument.startswith("@") else PLAIN
        super().__init__(argument.partition("@")[0], settings)
        self._disk = self._place / "disk"
        apps = [title for program, title in NAMED_APPS.items() if find_program(program)]
        stand_ins = self._profile.stand_ins(find_program)
        if browser := "google-chrome" if "google-chrome" in stand_ins else find_browser():
            apps.append(f"{Path(browser).name} (web browser)")
        libraries = ", ".join(["the standard library", *document_libraries()])
        python = f"python3 (count on only {libraries})"
        self.description = (
            f"A private Linux desktop (Openbox) with {', '.join(apps)}, bash and {python}. "
            f"It has {self._reach()} and no root access, so system packages cannot be installed. "
            + KEEPS_FILES
        )

    def check(self) -> None:
        if sys.platform != "linux":
            raise UsageError("The sandbox needs Linux. Use --machine container.")
        if missing := lacking(ESSENTIAL | (NETWORK if self.settings.network else {})):
            raise UsageError(f"The sandbox needs {', '.join(missing)}. Run `longdesk setup`.")
        caps.read_settings()
        check_namespaces()

    def _prepare_disk(self, store: Path) -> Callable[[], Stream]:
        layout.prepare_disk(self._disk)
        options = [*system_mounts(), *bundle_mounts()]
        options += [*bind(self._disk, "/disk", "--bind"), *bind(store, "/store", "--bind")]
        options += [word for name in CAPABILITIES for word in ("--cap-add", name)]
        command, environment = bundle.command(BUNDLE, "stdio"), {"PATH": "/usr/bin:/bin"}

        def start() -> Stream:
            jail = Jail(options, command, environment, store / "log", talks=True)
            line = jail.control
            return SimpleNamespace(recv=line.recv, sendall=line.sendall, close=jail.end)

        return start

    def _start_desktop(self) -> Computer:
        lock = self._lease.lock
        limits = Caps(self._disk, caps.read_settings())
        local = Localisation(self.settings, self._profile)
        environment = ENVIRONMENT | TRUST | local.environment
        sizes, folder = mount_sizes(limits.memory), self.settings.folder / "etc"
        jail = Jail(
            layout.desktop_options(self._disk, sizes, local, folder, self._profile),
            ["python3", "-I", "-c", bundle.starter("init.sandbox"), BUNDLE, str(lock)],
            environment,
            self.settings.folder / "desktop.log",
            keep=[lock],
        )
        self._desktop.callback(jail.end)
        host_key, key = paramiko.ECDSAKey.generate(), paramiko.ECDSAKey.generate()
        host_key.write_private_key(private := io.StringIO())
        files = self._profile.home() | {
            "/run/longdesk/host_key": private.getvalue(),
            "/run/longdesk/authorized_keys": f"{key.get_name()} {key.get_base64()}\n",
        }
        settings = {
            "screen": "{}x{}".format(*self.settings.screen),
            "files": files,
            "caps": limits.for_warden([f"/{name}" for name in WRITABLE]),
        }
        try:
            jail.control.sendall(json.dumps(settings).encode() + b"\n")
            ready = jail.control.recv(1)
        except OSError:
            ready = b""
        if not ready:
            raise jail.failure()
        if self.settings.network:
            self._desktop.callback(Network(jail.pid).end)
        else:
            self._open_gateway(jail.pid)
            self._desktop.callback(self._close_gateway)
        connect = partial(_connect, jail, host_key, key)
        link = Link(ssh.dialler(connect, BUNDLE, "/run/longdesk/guest.sock", environment))
        self._desktop.callback(link.close)
        return Computer(link)


def _connect(jail: Jail, host_key: paramiko.PKey, key: paramiko.PKey) -> paramiko.Transport:
    if not jail.running:
        raise MachineLost("The sandbox's desktop has died.")
    ours, theirs = socket.socketpair()
    with theirs:
        socket.send_fds(jail.control, [b"."], [theirs.fileno()])
    transport = paramiko.Transport(ours)
    transport.get_security_options().ciphers = ("aes128-gcm@openssh.com",)
    transport.connect(host_key, "user", pkey=key)
    return transport
