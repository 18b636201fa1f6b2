"""Builds guest images from Debian's packages, without root, and keeps them in the cache."""

import getpass
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from longdesk.core.errors import MachineError, UsageError
from longdesk.vm.machines.base_system import SUITE
from longdesk.vm.machines.locks import acquired
from longdesk.vm.machines.qemu import disks
from longdesk.vm.machines.qemu.config import INITRD, KERNEL, Hardware, program
from longdesk.vm.machines.qemu.recipe import PACKING, Recipe, architecture

BASE = "base.qcow2"
FILES = (BASE, KERNEL, INITRD)
MANIFEST = "sizes.json"
BUILD_SPACE = 8 * disks.GIB
KEPT = 4
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
BUILDERS = {"mmdebstrap": "mmdebstrap", "fakeroot": "fakeroot", "mke2fs": "e2fsprogs"}
HOST_APT_OPTIONS = re.compile(r"Acquire::(https?::|Check-|Retries|ForceIPv)", re.I)


@dataclass(frozen=True)
class Progress:
    notify: Callable[[str], None] = lambda text: None
    check_stop: Callable[[], None] = lambda: None
    detail: Callable[[str], None] = lambda text: None
    """Many short lines, each of which replaces the last."""


class LastBuild(BaseModel):
    """What the last `vm build` of a profile asked for, and so what runs get."""

    further: tuple[str, ...] = ()
    hardware: Hardware = Hardware()

    @classmethod
    def load(cls, state_home: Path, profile: str) -> "LastBuild":
        with suppress(FileNotFoundError):
            return cls.model_validate_json(cls._file(state_home, profile).read_bytes())
        if profile == "osworld":
            return cls(hardware=Hardware(memory_mib=3072, screen=(1920, 1080)))
        return cls()

    def save(self, state_home: Path, profile: str) -> None:
        self._file(state_home, profile).parent.mkdir(parents=True, exist_ok=True)
        self._file(state_home, profile).write_text(self.model_dump_json())

    @staticmethod
    def _file(state_home: Path, profile: str) -> Path:
        return state_home / "vm-profiles" / f"{profile}.json"


def recipe_of(state_home: Path, profile: str) -> Recipe:
    return Recipe(profile, LastBuild.load(state_home, profile).further)


def search_path() -> str:
    return os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])


def missing_packages(*, to_build: bool = False, network: bool = False) -> list[str]:
    emulator = "qemu-system-arm" if architecture() == "arm64" else "qemu-system-x86"
    needed = {program(): emulator, "qemu-img": "qemu-utils"}
    if to_build:
        needed |= BUILDERS | {"newuidmap": "uidmap"}
    if network:
        needed |= {"bwrap": "bubblewrap", "slirp4netns": "slirp4netns"}
    missing = [needed[name] for name in needed if not shutil.which(name, path=search_path())]
    return missing + (["debian-archive-keyring"] if to_build and not KEYRING.exists() else [])


def require_programs(*, to_build: bool = False, network: bool = False) -> None:
    if sys.platform != "linux" and (to_build or network):
        what = "Building an image" if to_build else "A VM's --network"
        raise UsageError(f"{what} needs Linux.")
    if missing := missing_packages(to_build=to_build, network=network):
        options = " ".join(f"--package {name}" for name in missing)
        raise UsageError(f"VMs need {', '.join(missing)}. Run `longdesk setup {options}`.")


def seal(folder: Path) -> None:
    (folder / MANIFEST).write_text(json.dumps(_sizes(folder)))


def verify(recipe: Recipe) -> None:
    try:
        if json.loads((recipe.folder / MANIFEST).read_bytes()) != _sizes(recipe.folder):
            raise ValueError("a file has the wrong size")
        disks.qemu_img("info", "-f", "qcow2", recipe.folder / BASE)
    except (OSError, ValueError, MachineError) as error:
        raise damaged(recipe, error) from error


def damaged(recipe: Recipe, cause: Exception) -> MachineError:
    return MachineError(
        f"The image in {recipe.folder} is damaged ({cause}). Make it again with "
        f"`longdesk vm build --profile {recipe.profile} --force`."
    )


def locked(target: Path, progress: Progress) -> AbstractContextManager[object]:
    """Parallel runs that need the same thing wait for the one that makes it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    with suppress(Timeout):
        return lock.acquire(timeout=2)
    progress.notify("Waiting for another process that prepares the same image.")
    return acquired(lock, progress.check_stop)


@contextmanager
def assembling(target: Path) -> Iterator[Path]:
    """A folder that becomes `target` only once it is complete. The caller has it `locked`."""
    draft = target.with_name(f".{target.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700, parents=True)
    try:
        yield draft
        shutil.rmtree(target, ignore_errors=True)
        draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def prune(folder: Path, pattern: str) -> None:
    """Keeps those used last. VMs have their own links to what they need."""
    for old in sorted(folder.glob(pattern), key=lambda path: path.stat().st_mtime)[:-KEPT]:
        shutil.rmtree(old, ignore_errors=True)
    for draft in folder.glob(".*.draft"):  # Left by a process that was killed, unless it is locked.
        with suppress(Timeout), FileLock(draft.with_suffix(".lock"), timeout=0):
            shutil.rmtree(draft, ignore_errors=True)


def build(recipe: Recipe, progress: Progress, *, force: bool = False, mirror: str = "") -> None:
    with locked(recipe.folder, progress):
        if recipe.is_built and not force:
            return
        require_programs(to_build=True)
        disks.require_space(recipe.folder, BUILD_SPACE, "build an image")
        with assembling(recipe.folder) as draft:
            progress.notify(f"Installing Debian's packages for the {recipe.profile} image.")
            _install(recipe, draft, mirror, progress)
            progress.notify("Making the disk.")
            _run(["fakeroot", "sh", str(PACKING / "pack.sh"), "root.tar"], draft, progress)
            for spent in ("root.tar", "apt.conf", "log"):
                (draft / spent).unlink()
            seal(draft)
        prune(recipe.folder.parent, f"{recipe.profile}-*")


def sources(mirror: str = "") -> list[str]:
    """The host's Debian mirrors. With none, as on Ubuntu, mmdebstrap uses Debian's own."""
    if mirror:
        return [f"deb {mirror} {SUITE} main"]
    query = ["apt-get", "indextargets", "--format", "$(ORIGIN) $(CODENAME) $(REPO_URI)"]
    found = re.findall(r"^Debian [a-z]+(-updates|-security)? (\S+)$", _output(query), re.M)
    if all(pocket for pocket, _ in found):
        return []
    return sorted({f"deb {address} {SUITE}{pocket} main" for pocket, address in found})


def _output(command: Sequence[str]) -> str:
    if not shutil.which(command[0]):
        return ""
    return subprocess.run(command, capture_output=True, text=True).stdout


def _install(recipe: Recipe, draft: Path, mirror: str, progress: Progress) -> None:
    root = os.geteuid() == 0
    if not root and not _has_spare_ids():
        raise UsageError(
            "Building without root needs a range of user ids, which most accounts have. Run: sudo "
            f"usermod --add-subuids 200000-265535 --add-subgids 200000-265535 {getpass.getuser()}"
        )
    options = filter(HOST_APT_OPTIONS.match, _output(["apt-config", "dump"]).splitlines())
    (draft / "apt.conf").write_text("".join(f"{line}\n" for line in options))
    command = ["mmdebstrap", "--mode=unshare", "--variant=apt", "--format=tar", "--verbose"]
    command += [f"--include={','.join(recipe.packages)}", "--dpkgopt=force-unsafe-io"]
    command += [f"--dpkgopt=path-exclude=/usr/share/{part}" for part in ("doc/*", "locale/*/*")]
    # The installer runs as another user, who cannot read our folder: this goes in through a pipe.
    command += ["--setup-hook=upload apt.conf /etc/apt/apt.conf.d/98mmdebstrap"]
    _run([*command, SUITE, "root.tar", *sources(mirror)], draft, progress)


def _has_spare_ids() -> bool:
    with suppress(OSError):
        owners = {line.split(":")[0] for line in Path("/etc/subuid").read_text().splitlines()}
        return bool(owners & {getpass.getuser(), str(os.geteuid())})
    return False


def _run(command: Sequence[str], draft: Path, progress: Progress) -> None:
    environment = {**os.environ, "PATH": search_path(), "INITRD": "No", "TMPDIR": "/var/tmp"}
    # The shell ends the whole group once our end of its input closes, even if we are killed.
    leash = 'exec 3<&0; (read -r _ <&3; kill -TERM 0) & "$@" </dev/null 3<&-'
    with (
        (draft / "log").open("wb") as output,
        (draft / "log").open(errors="replace") as log,
        subprocess.Popen(
            ["sh", "-c", f"trap : TERM; {leash}", "sh", *command],
            cwd=draft,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as process,
    ):
        lines: list[str] = []
        while process.poll() is None:
            progress.check_stop()
            time.sleep(0.25)
            if news := log.read().splitlines():
                lines += news
                progress.detail(news[-1])
        lines += log.read().splitlines()
    if process.returncode:
        errors = [line for line in lines if re.match(r"E: |.*No space left", line)]
        cause = (errors[:1] or lines[-1:] or [f"exit code {process.returncode}"])[0]
        raise MachineError(f"The image could not be built: {cause}")


def _sizes(folder: Path) -> dict[str, int]:
    return {name: (folder / name).stat().st_size for name in FILES}
