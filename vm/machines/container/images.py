"""Builds a container's image in two steps.

The first installs packages, which takes minutes and a network. The second adds the guest program
and the user's locale, which takes seconds, and is done again whenever one of them changes.

A user's own image is built upon and never changed. Its variables apply, but not its entry point.
Its user 1000 is replaced, and what lies outside the writable folders is given to root.
"""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from platformdirs import user_cache_path

from longdesk.core.conventions import NEUTRAL
from longdesk.core.errors import MachineError, UsageError
from longdesk.vm.isolation import packages
from longdesk.vm.link import bundle
from longdesk.vm.machines import base_system, locales
from longdesk.vm.machines.container import OUR_IMAGES, check_image
from longdesk.vm.machines.container.engine import Engine
from longdesk.vm.machines.locks import acquired
from longdesk.vm.machines.machine import MachineSettings
from longdesk.vm.machines.profiles import PLAIN

#: Your own image, for `container` and `container:NAME`.
VARIABLE = "LONGDESK_CONTAINER_IMAGE"
BASE = f"docker.io/library/debian:{base_system.SUITE}-slim"
HERE = Path(__file__).resolve().parent
# With this host's name before them, no registry is ever asked for one.
OURS = "localhost/longdesk"
READY = f"{OURS}-ready"
LEAST = (
    *(packages.SESSION | packages.BUS).values(),
    *"xterm procps curl sudo nftables locales ca-certificates fonts-dejavu-core".split(),
)
"""What a user's own image is given if it lacks them."""
INSTALLING = """\
FROM {base}
USER 0:0
COPY install /etc/longdesk/install
RUN ["/bin/sh", "-eu", "/etc/longdesk/install", {packages}]
"""
CONFIGURING = """\
FROM {base}
ADD files.tar /
RUN ["/bin/sh", "-euc", "cd /etc/longdesk; sh -eu locale '{locale}'; sh -eu configure"]
LABEL longdesk.locale="{locale}"
HEALTHCHECK NONE
"""
KEPT, KEPT_OF_A_PROFILE = 8, 2


@dataclass(frozen=True)
class Built:
    name: str
    environment: dict[str, str]
    locale: str


def script(name: str) -> str:
    return (HERE / "image" / name).read_text(encoding="utf-8")


def program_files() -> dict[str, bytes]:
    folder = base_system.PROGRAM_FOLDER.lstrip("/")
    return {f"{folder}/{name}": file.read_bytes() for name, file in bundle.files().items()}


class Image:
    def __init__(self, name: str, settings: MachineSettings) -> None:
        """`name` is that of a profile or of the user's own image, or empty for the usual one."""
        self.name = check_image(name or os.environ.get(VARIABLE) or "desktop")
        self.is_ours, self.profile = self.name in OUR_IMAGES, OUR_IMAGES.get(self.name, PLAIN)
        self._settings = settings
        self._further = settings.state_home / "container-packages.txt"

    def add_packages(self, engine: Engine, names: Sequence[str]) -> None:
        """For every later container. They are remembered only once they are installed."""
        base_system.check_packages(names)
        wanted = sorted({*self._further_packages(), *names})
        self.install(engine, wanted, agreed=True)
        self._further.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._further.write_text("".join(f"{name}\n" for name in wanted))

    def install(self, engine: Engine, further: Sequence[str] = (), *, agreed: bool = False) -> str:
        """Returns the name of the image with the packages. Each list of them is a layer."""
        identify = partial(engine.attempt, "image", "inspect", "--format={{.Id}}")
        if self.is_ours:
            desktop = {*LEAST, *packages.DESKTOP, *packages.IMAGES_ADD}
            base, layers = BASE, {"desktop": desktop}
            layers.setdefault(self.name, set(self.profile.packages))
        else:
            base, layers = self.name, {"own": set(LEAST)}
            if not identify(base):
                agreed = agreed or self._agree(engine)
                engine.run("pull", base, timeout=inf, check_stop=self._settings.check_stop)
        layers["further"] = set(further or self._further_packages())
        # A later Debian is no reason to build again, but a change to the user's own image is.
        identity = base if self.is_ours else identify(base).removeprefix("sha256:")
        for title, names in filter(lambda layer: layer[1], layers.items()):
            text = INSTALLING.format(base=base, packages=json.dumps(sorted(names))[1:-1])
            base = identity = _named(f"{OURS}-{title}", text, script("install"), identity)
            if not identify(base):
                agreed = agreed or self._agree(engine)
                self._settings.notify(f"Installing {len(names)} packages in an image, once.")
                files = {"Dockerfile": text.encode(), "install": script("install").encode()}
                self._build(engine, base, files.copy)
        return base

    def _further_packages(self) -> list[str]:
        return self._further.read_text().split() if self._further.exists() else []

    def _agree(self, engine: Engine) -> bool:
        what = f"the {self.name} image" if self.is_ours else f"a desktop on {self.name}"
        cost = "some minutes, 2 GB" if self.is_ours else "a minute or two"
        if not self._settings.confirm(f"Build {what} with {engine} now ({cost})?"):
            raise UsageError(
                f"{engine} has yet to build {what}. "
                f"Run `longdesk setup --machine container:@{self.name}`."
            )
        return True

    def ready(self, engine: Engine, installed: str) -> Built:
        setup = base_system.contents(base_system.CHROMIUM, HERE / "image")
        setup |= self.profile.setup_files()
        parts = installed, CONFIGURING, bundle.version(), self._settings.locale
        name = _named(READY, *parts, repr(sorted(setup.items())))
        inspect = "image", "inspect", "--format={{json .Config}}", name
        if not (found := engine.attempt(*inspect)):
            self._settings.notify("Adding this version of longdesk to the image, once.")
            self._build(engine, name, partial(self._context, engine, installed, setup))
            found = engine.run(*inspect)
        config = json.loads(found)
        variables = dict(line.partition("=")[::2] for line in config.get("Env") or ())
        return Built(name, variables, config["Labels"].get("longdesk.locale", ""))

    def _context(self, engine: Engine, installed: str, setup: dict[str, bytes]) -> dict[str, bytes]:
        locale = ""
        if self._settings.locale != NEUTRAL:
            listing = "--entrypoint=/bin/ls", installed, locales.SOURCES.as_posix()
            sources = engine.run("run", "--rm", "--network=none", *listing).split()
            if (nearest := locales.nearest(self._settings.locale, sources)) in sources:
                locale = nearest
        setup = setup | base_system.library_files()
        files = {f"etc/longdesk/{name}": data for name, data in setup.items()} | program_files()
        files["etc/machine-id"] = (base_system.ETC / "machine-id").read_bytes()
        text = CONFIGURING.format(base=installed, locale=locale)
        return {"Dockerfile": text.encode(), "files.tar": bundle.tar_of(files)}

    def _build(self, engine: Engine, name: str, context: Callable[[], dict[str, bytes]]) -> None:
        repository, _, tag = name.rpartition(":")
        lock = FileLock(user_cache_path("longdesk", ensure_exists=True) / f"image-{tag}.lock")
        with acquired(lock, self._settings.check_stop), TemporaryDirectory() as folder:
            if engine.attempt("image", "inspect", "--format={{.Id}}", name):
                return  # A parallel run has built it meanwhile.
            try:
                for file, data in context().items():
                    Path(folder, file).write_bytes(data)
                words = ["build", "--force-rm", "--no-cache", f"--tag={name}"]
                words += ["--network=none"] * (repository == READY)
                engine.run(*words, folder, timeout=inf, check_stop=self._settings.check_stop)
            except MachineError as error:
                raise MachineError(f"The container's image could not be built. {error}") from error
        # Newest first. The engine keeps one that a container uses.
        kept = KEPT_OF_A_PROFILE if repository.removeprefix(f"{OURS}-") in OUR_IMAGES else KEPT
        for old in engine.attempt("images", "--format={{.Tag}}", repository).split()[kept:]:
            if old != tag:
                engine.attempt("rmi", f"{repository}:{old}")


def _named(repository: str, *parts: str) -> str:
    return f"{repository}:{hashlib.sha256(repr(parts).encode()).hexdigest()[:12]}"
