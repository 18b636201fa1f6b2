"""Runs a program under bubblewrap, with the host's programs and nothing else of the host."""

import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from longdesk.core.errors import MachineError, UsageError
from longdesk.core.processes import last_words
from longdesk.vm.isolation.packages import find_program
from longdesk.vm.link import bundle

GUEST_ID = 1000
SPARE_HOST_ID = 65533
BUNDLE = "/run/longdesk-guest"
# Without the ABI, AppArmor's parser does not know the rule.
PROFILE = "abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }"
PROFILE_FILE = "/etc/apparmor.d/longdesk-bwrap"
SETTINGS, USR = Path("/proc/sys"), Path("/usr")
# By kernel setting, the value that forbids user namespaces, and how to allow them.
REMEDIES = {
    "user/max_user_namespaces": ("0", "sudo sysctl user.max_user_namespaces=15000"),
    "kernel/unprivileged_userns_clone": ("0", "sudo sysctl kernel.unprivileged_userns_clone=1"),
    "kernel/apparmor_restrict_unprivileged_userns": (
        "1",
        f"echo '{PROFILE}' | sudo tee {PROFILE_FILE} && sudo apparmor_parser -r {PROFILE_FILE}",
    ),
}


@cache
def host_id() -> int | None:
    """Whom the guest's user is on the host when root starts it, so that it is never root."""
    numbers = [int(word) for word in Path("/proc/self/uid_map").read_text().split()]
    ranges = zip(numbers[::3], numbers[2::3], strict=True)
    available = any(first <= SPARE_HOST_ID < first + count for first, count in ranges)
    return SPARE_HOST_ID if os.geteuid() == 0 and available else None


def system_mounts(*additions: str) -> list[str]:
    """`additions` are options that fill /usr/local before it is closed."""
    hidden = [path for path in ("/usr/local", "/usr/src") if Path(path).is_dir()]
    arguments = ["--ro-bind", "/usr", "/usr"]
    arguments += [word for path in hidden for word in ("--tmpfs", path)]
    arguments += [*additions, *read_only(*hidden)]
    for path in map(Path, ("/bin", "/sbin", "/lib", "/lib32", "/lib64")):
        if path.is_symlink():
            arguments += ["--symlink", os.readlink(path), str(path)]
        elif path.exists():
            arguments += ["--ro-bind", str(path), str(path)]
    return arguments


def read_only(*mounts: str) -> list[str]:
    """What bubblewrap makes belongs to whoever starts it, who is the guest's user unless root."""
    return [word for path in mounts for word in ("--remount-ro", path)]


def bundle_mounts() -> list[str]:
    return [
        word
        for name, source in bundle.sources().items()
        for word in bind(source, f"{BUNDLE}/{name}")
    ]


def python_mounts(python: Path, *homes: str) -> list[str]:
    """`homes` are its prefixes. Its links may lead through folders that must stay unseen."""
    steps = [python]
    while steps[-1].is_symlink():
        steps.append(Path(os.path.normpath(steps[-1].parent / steps[-1].readlink())))
    folders = {path for home in map(Path, homes) for path in (home, home.resolve())}
    folders |= {USR / "local" for step in steps if step.is_relative_to(USR / "local")}
    folders -= {USR, Path("/")}
    options = [word for folder in sorted(folders) for word in bind(folder, str(folder))]
    for step in steps:
        if not any(map(step.is_relative_to, (*folders, USR, Path("/bin")))):
            return options + bind(python.resolve(), str(step), "--symlink")
    return options


def bind(source: Path | str, target: str, how: str = "--ro-bind") -> list[str]:
    """bubblewrap would make the parent folders private to whoever starts it."""
    parents = [str(parent) for parent in reversed(Path(target).parents[:-1])]
    return [*(word for parent in parents for word in ("--dir", parent)), how, str(source), target]


def require_linux(what: str) -> None:
    if sys.platform != "linux":
        raise UsageError(f"Only Linux can confine {what}. Run longdesk there, or in WSL or a VM.")


def namespace_fault() -> str:
    """Why bubblewrap cannot make a sandbox, if so."""
    if not (program := find_program("bwrap")):
        return "bubblewrap is not installed"
    command = [program, "--unshare-all", "--unshare-user", *system_mounts()]
    # Some AppArmor profiles allow the namespace but no capability in it. Checkpoints need this one.
    command += ["--cap-add", "CAP_DAC_OVERRIDE", "--perms", "0000", "--dir", "/closed"]
    tried = subprocess.run([*command, "/bin/ls", "/closed"], capture_output=True)
    return tried.stderr.decode(errors="replace").strip() or "no message" if tried.returncode else ""


def check_namespaces() -> None:
    if fault := namespace_fault():
        raise UsageError(
            f"This host forbids the user namespaces that the sandbox needs ({fault}). Install "
            f"Podman or Docker and use --machine container, or {remedy()}"
        )


def remedy() -> str:
    for setting, (forbidding, command) in REMEDIES.items():
        with suppress(OSError):
            if (SETTINGS / setting).read_text().strip() == forbidding:
                return f"allow them: {command}"
    return "run longdesk outside the container or service that forbids them."


def _unbreakable_pipe() -> tuple[int, int]:
    """Its writer is a reader too. If a write kills bubblewrap, its child waits for it for ever."""
    out, into = os.pipe()
    try:
        return out, os.open(f"/proc/self/fd/{into}", os.O_RDWR)
    finally:
        os.close(into)


class Jail:
    """The program is the first process, and its standard input is the socket `control`."""

    def __init__(
        self,
        options: Sequence[str],
        command: Sequence[str],
        environment: Mapping[str, str],
        log: Path,
        *,
        keep: Sequence[int] = (),
        talks: bool = False,
    ) -> None:
        self.control, theirs = socket.socketpair()
        self._log = log
        info, info_in = _unbreakable_pipe()
        gate_out, gate = os.pipe()
        arguments = [find_program("bwrap") or "bwrap", "--unshare-all", "--unshare-user"]
        arguments += ["--new-session", "--as-pid-1", "--info-fd", str(info_in), "--cap-drop", "ALL"]
        if host_id():
            arguments += ["--userns-block-fd", str(gate_out)]
        with theirs, log.open("wb") as output:
            self._process = subprocess.Popen(
                [*arguments, *options, "--", *command],
                stdin=theirs.fileno(),
                stdout=theirs.fileno() if talks else output,
                stderr=output,
                env=dict(environment),
                pass_fds=[info_in, *([gate_out] if host_id() else []), *keep],
                start_new_session=True,
            )
        os.close(info_in)
        os.close(gate_out)
        with open(info, "rb") as told, open(gate, "wb", buffering=0) as opener:
            if not (text := told.read()):
                raise self.failure()
            self.pid: int = json.loads(text)["child-pid"]
            if host_id():
                for name in ("uid_map", "gid_map"):
                    Path(f"/proc/{self.pid}/{name}").write_text(
                        f"0 0 1\n{GUEST_ID} {host_id()} 1\n"
                    )
                opener.write(b".")

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def failure(self) -> MachineError:
        return MachineError(f"The sandbox did not start: {last_words(self._log.read_bytes(), 3)}")

    def end(self) -> None:
        if self.running:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)
        self.control.close()
        self._process.wait()
