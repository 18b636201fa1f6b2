"""A container as a machine."""

import json
import secrets
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from longdesk.core.errors import MachineError, MachineLost, UsageError
from longdesk.core.processes import last_words
from longdesk.vm.computer import Computer
from longdesk.vm.guest import protocol
from longdesk.vm.isolation import caps
from longdesk.vm.isolation.gateway.outbound import Outbound
from longdesk.vm.isolation.gateway.remote import RemoteDoorway
from longdesk.vm.link import Link, Stream, bundle
from longdesk.vm.link.child import ChildStream
from longdesk.vm.machines.base_system import PROGRAM_FOLDER
from longdesk.vm.machines.container import images, options, volumes
from longdesk.vm.machines.container.engine import Engine
from longdesk.vm.machines.container.volumes import Owner
from longdesk.vm.machines.localisation import TRUST, Localisation
from longdesk.vm.machines.machine import Abilities, MachineSettings, computer_on
from longdesk.vm.machines.namespaced.machine import KEEPS_FILES, WRITABLE, NamespacedMachine
from longdesk.vm.machines.skeleton import ENVIRONMENT

OUR_APPS = (
    "LibreOffice Calc, Writer and Impress, Chromium (web browser), Mousepad (text editor), PCManFM "
    "(file manager), xterm, bash, PDF tools, tesseract and python3 (with pandas, openpyxl, docx, "
    "pptx, pypdf and uno)."
)
OWN_APPS = "xterm, bash and python3. Find out which other apps are installed before relying on one."
NO_ROOT = f"no root access, so system packages cannot be installed. {KEEPS_FILES}"
ROOT = "sudo. Going back undoes changes only in the home, /tmp, /var/tmp, /opt, /srv and /mnt."
PATIENCE = 4
"""Times the usual, with a link whose loss ends the container."""


class Container(NamespacedMachine):
    named_in = "containers"

    def __init__(self, argument: str, settings: MachineSettings) -> None:
        name, _, image = argument.partition("@")
        super().__init__(name, settings)
        self.image = images.Image(image, settings)
        self.abilities = Abilities(confined=True, checkpoints=True, root=settings.root)
        self._log = settings.folder / "desktop.log"
        self._installed = ""
        apps = OUR_APPS if self.image.is_ours else OWN_APPS
        self.description = (
            f"A private Linux desktop (Openbox) with {apps} "
            f"It has {self._reach()} and {ROOT if settings.root else NO_ROOT} "
            + self.image.profile.apps
        ).strip()

    @cached_property
    def engine(self) -> Engine:
        """A disk stays with the engine that has it."""
        owner = Owner.of(self._place)
        return Engine.find(owner.engine if owner else "")

    def check(self) -> None:
        caps.read_settings()
        self.settings.notify(f"The machine is a container on {self.engine}.")
        self._installed = self.image.install(self.engine)

    def discard(self) -> None:
        super().discard()
        volumes.sweep(self.settings.state_home)

    def before_move(self, folder: Path) -> int:
        if not (run := Owner.of(self.settings.folder)):
            return 0
        run.register(self.settings.state_home, self.settings.folder, folder)
        measure = "du", "--summarize", "--total", "--block-size=1", "/disk", "/store"
        told = self.engine.run(*options.beside_desktop(self._disk, run, self._built.name, *measure))
        return int(told.split()[-2])

    def delete_named(self) -> None:
        super().delete_named()
        volumes.sweep(self.settings.state_home)

    def _prepare_disk(self, store: Path) -> Callable[[], Stream]:
        home, engine = self.settings.state_home, self.engine
        self._built = self.image.ready(engine, self._installed or self.image.install(engine))
        volumes.sweep(home)
        self._disk = disk = Owner.claim(self._place, home, engine)
        if disk.has_disk:
            disk.end_containers()
            if not {disk.volume(place) for place in WRITABLE} <= set(disk.volumes()):
                raise UsageError(
                    f"{engine} no longer has this machine's volumes, {disk.name}-*. If they were "
                    "removed, delete the run or machine with `longdesk rm`. If they are in another "
                    "context or account of the engine's, use that."
                )
        else:
            engine.run(*options.new_disk(disk, self._built.name))
            disk.has_disk = True
            disk.save(self._place / volumes.RECORD)
        run = Owner.claim(self.settings.folder, home, engine)
        (store / "log").write_bytes(b"")
        program = bundle.command(PROGRAM_FOLDER, "stdio")
        words = options.beside_desktop(disk, run, self._built.name, *program)
        return partial(engine.talk, words, store / "log")

    def _start_desktop(self) -> Computer:
        self._lease.claim_all_changes()
        self._log.write_bytes(b"")
        name, first = self._run()
        self._desktop.callback(self._end, first)
        with suppress(OSError):  # It has failed, and says why below.
            first.sendall(self._instructions())
        unused = [first]

        def only_once() -> Stream:
            if not unused:
                raise MachineLost("The container has ended.")
            return unused.pop()

        def attach() -> Stream:
            if first.process.poll() is not None:
                raise MachineLost("The container's desktop has died.")
            return self.engine.talk(options.guest_program(name), self._log)

        self._desktop.callback((to_first := Link(only_once, PATIENCE)).close)
        try:
            with to_first.watch(self.settings.check_stop):
                _ = to_first.hello
            computer = computer_on(Link(attach), self.settings.check_stop, None)
        except MachineLost as error:
            cause = last_words(self._log.read_bytes(), 4, 700)
            raise MachineError(f"The container did not start: {cause}") from error
        self._desktop.callback(computer.close)
        if self.settings.network:
            self._desktop.callback(Outbound(RemoteDoorway(to_first)).close)
        else:
            self._desktop.callback(self._close_gateway)
            self._open_gateway(RemoteDoorway(to_first))
        return computer

    def _run(self) -> tuple[str, ChildStream]:
        """One with root is kept, and with it what root did to the system. No other run uses it."""
        disk, engine, root = self._disk, self.engine, self.settings.root
        name = f"{disk.name}-{'root' if root else secrets.token_hex(3)}"
        words = options.desktop(disk, name, self._built.name, caps.read_settings(), root)
        if root and engine.run("ps", "--all", "--quiet", f"--filter=name={name}"):
            engine.run("cp", "-", f"{name}:/", stdin=bundle.tar_of(images.program_files()))
            words = ["start", "--attach", *options.STREAMS, name]
        return name, engine.talk(words, self._log)

    def _end(self, first: ChildStream) -> None:
        first.close()
        if first.process.returncode:  # Maybe it is stuck, and only its client has gone.
            with suppress(MachineError):
                self._disk.end_containers()

    def _instructions(self) -> bytes:
        built, settings = self._built, self.settings
        local = Localisation(settings, self.image.profile, built.locale)
        script, archive = local.for_root(variables := TRUST | local.environment)
        own = {} if self.image.is_ours else built.environment
        path = {"PATH": own["PATH"]} if "PATH" in own else {}
        told = {
            "screen": "{}x{}".format(*settings.screen),
            "files": self.image.profile.home(),
            "scripts": [script, [images.script("locale"), built.locale]],
            "environment": own | ENVIRONMENT | path | variables,
            "writable": [f"/{place}" for place in WRITABLE],
            "wanted": caps.read_settings(),
            "hosts_free": shutil.disk_usage(self._place).free,
            "network": settings.network,
            "root": settings.root,
        }
        return protocol.pack(json.dumps(told).encode(), archive)
