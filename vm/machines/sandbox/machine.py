"""The sandbox as a machine."""

import io
import json
import socket
import sys
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import paramiko

from longdesk.core.errors import MachineLost, UsageError
from longdesk.vm.computer import Computer
from longdesk.vm.isolation import caps
from longdesk.vm.isolation.disks import remove_tree
from longdesk.vm.isolation.jail import BUNDLE, Jail, check_namespaces
from longdesk.vm.isolation.network import Network
from longdesk.vm.isolation.packages import (
    ESSENTIAL,
    NETWORK,
    document_libraries,
    find_browser,
    find_program,
    lacking,
)
from longdesk.vm.link import Link, ssh
from longdesk.vm.machines.localisation import TRUST, Localisation
from longdesk.vm.machines.machine import Abilities, Machine, MachineSettings
from longdesk.vm.machines.profiles import PLAIN, PROFILES
from longdesk.vm.machines.sandbox import layout
from longdesk.vm.machines.sandbox.checkpoints import Checkpoints
from longdesk.vm.machines.sandbox.lease import Lease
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


class Sandbox(Machine):
    abilities = Abilities(confined=True, checkpoints=True)

    def __init__(self, argument: str, settings: MachineSettings) -> None:
        self._profile = PROFILES[argument[1:]] if argument.startswith("@") else PLAIN
        super().__init__(argument := argument.partition("@")[0], settings)
        self._place = settings.state_home / "sandboxes" / argument if argument else settings.folder
        self._disk = self._place / "disk"
        self._held, self._desktop = ExitStack(), ExitStack()
        self._computer: Computer | None = None
        self._checkpoints: Checkpoints | None = None
        apps = [title for program, title in NAMED_APPS.items() if find_program(program)]
        stand_ins = self._profile.stand_ins(find_program)
        if browser := "google-chrome" if "google-chrome" in stand_ins else find_browser():
            apps.append(f"{Path(browser).name} (web browser)")
        libraries = ", ".join(["the standard library", *document_libraries()])
        python = f"python3 (count on only {libraries})"
        self.description = (
            f"A private Linux desktop (Openbox) with {', '.join(apps)}, bash and {python}. "
            f"It has {self._reach()} and no root access, so system packages cannot be installed. "
            "Only the home folder, /tmp, /var/tmp, /opt, /srv and /mnt keep files."
        )

    def check(self) -> None:
        if sys.platform != "linux":
            raise UsageError("The sandbox needs Linux. Use --machine qemu, ssh://… or local.")
        if missing := lacking(ESSENTIAL | (NETWORK if self.settings.network else {})):
            raise UsageError(f"The sandbox needs {', '.join(missing)}. Run `longdesk setup`.")
        caps.read_settings()
        check_namespaces()

    def start(self) -> Computer:
        try:
            if self._checkpoints is None:
                self._hold_disk()
            if self._computer is None:
                self._computer = self._start_desktop()
        except BaseException:
            self.stop()
            raise
        return self._computer

    def stop(self) -> None:
        if self.argument and self._computer:
            self._computer.close_browsers()
        self._stop_desktop()
        self._held.close()
        self._checkpoints = None

    def checkpoint(self, name: str) -> None:
        with self._store().link.watch(self.settings.check_stop):
            self._store().call(f"take the checkpoint {name}", "snapshots.take", name=name)

    def restore(self, name: str) -> Computer:
        self._stop_desktop()
        checkpoints = self._store()
        self._lease.claim_all_changes()
        checkpoints.call(f"restore the checkpoint {name}", "snapshots.restore", name=name)
        return self.start()

    def read_checkpoint(self, name: str, path: str, limit: int) -> bytes | None:
        reply = self._store().link.call("snapshots.read", name=name, path=path, limit=limit)
        return reply.payload if reply.value else None

    def discard(self) -> None:
        self.stop()
        if self.settings.folder.exists():
            remove_tree(self.settings.folder)

    def _store(self) -> Checkpoints:
        return self._checkpoints or self._hold_disk()

    def _hold_disk(self) -> Checkpoints:
        for folder in (self._place, self.settings.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        store = self.settings.folder / "checkpoints"
        self._lease = self._held.enter_context(closing(Lease(self._place, store, self.argument)))
        layout.prepare_disk(self._disk)
        checkpoints = Checkpoints(self._disk, store)
        self._held.callback(checkpoints.end)
        if self.argument:
            with checkpoints.link.watch(self.settings.check_stop):
                self._lease.begin(checkpoints)
            self._held.callback(self._lease.finish, checkpoints)
        self._checkpoints = checkpoints
        return checkpoints

    def _stop_desktop(self) -> None:
        self._computer = None
        self._desktop.close()

    def _start_desktop(self) -> Computer:
        lock = self._lease.lock
        limits = caps.Caps(self._disk)
        local = Localisation(self.settings, self._profile)
        environment = ENVIRONMENT | TRUST | local.environment
        jail = Jail(
            layout.desktop_options(
                self._disk, limits.in_memory, local, self.settings.folder / "etc", self._profile
            ),
            ["python3", "-I", layout.INIT, str(lock), BUNDLE],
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
            "caps": limits.for_warden([f"/{name}" for name in layout.WRITABLE]),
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
