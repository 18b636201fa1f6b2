"""The evaluators' process. Two of their metrics execute text that comes from the guest.

So it runs under bubblewrap: no home folder, no environment variables, one writable folder, and a
network of its own in which all there is to reach is the job's guest and its judge model.
"""

import hashlib
import json
import os
import select
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from longdesk.agent.jobs.judging.model import JudgeModel
from longdesk.agent.jobs.judging.relay import Relay
from longdesk.agent.jobs.osworld import worker
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError
from longdesk.core.errors import UsageError
from longdesk.core.processes import last_words
from longdesk.core.text import one_line
from longdesk.vm.isolation.jail import (
    GUEST_ID,
    Jail,
    bind,
    host_id,
    python_mounts,
    require_linux,
    system_mounts,
)
from longdesk.vm.isolation.network import Network
from longdesk.vm.machines.base_system import ETC

WORK = "/work"
WORKER = "/run/worker.py"
MAX_REPLY = 2**20
FROM_CHECKOUT = ("desktop_env", "evaluation_examples")
BORROWED = ("/etc/ld.so.cache", "/etc/alternatives", "/etc/ssl/certs", "/etc/localtime")
ENVIRONMENT = {
    "HOME": "/tmp",
    "PATH": "/usr/bin:/bin",
    "LANG": "C.UTF-8",
    "NUMBA_CACHE_DIR": "/tmp",
    "OPENBLAS_NUM_THREADS": "1",
}


@dataclass(frozen=True)
class UpstreamCode:
    """Which of upstream's code scores, and the Python that runs it."""

    python: Path
    checkout: Path | None = None

    @property
    def version(self) -> str:
        if self.checkout:
            return f"checkout {digest(self.checkout / 'desktop_env')}"
        ask = "import importlib.metadata as m; print(m.version('desktop-env'))"
        return f"desktop-env {_ask(self.python, ask)[0]}"

    def mounts(self) -> list[str]:
        homes = _ask(self.python, "import sys; print(sys.prefix, sys.base_prefix, sep='\\n')")
        options = python_mounts(self.python, *homes)
        if self.checkout:  # Not its `.env`, which holds the user's keys.
            for name in FROM_CHECKOUT:
                options += bind(self.checkout / name, f"{WORK}/{name}", "--ro-bind-try")
        return options


class EvaluatorProcess:
    def __init__(
        self,
        code: UpstreamCode,
        work: Path,
        log: Path,
        *,
        network: bool,
        judge: JudgeModel | None = None,
        mounts: Sequence[str] = (),
        variables: Mapping[str, str] | None = None,
        program: str = WORKER,
    ) -> None:
        """Returns at once. The slow imports go on while the caller starts its machine."""
        require_linux("a suite's own evaluators")
        self._log = log
        if owner := host_id():
            for path in (work, *work.rglob("*")):
                os.chown(path, owner, owner, follow_symlinks=False)
        command = [str(code.python), "-I", "-u", program]
        options, variables = (
            [*confinement(code, work), *mounts],
            {**ENVIRONMENT, **(variables or {})},
        )
        with ExitStack() as held:
            self._jail = Jail(options, command, variables, log)
            held.callback(self._jail.end)
            descriptors = socket.recv_fds(self._jail.control, 1, len(worker.PORTS))[1]
            listeners = [held.enter_context(socket.socket(fileno=fd)) for fd in descriptors]
            if not listeners:
                raise self._died()
            self.listeners = dict(zip(worker.PORTS, listeners, strict=True))
            """By the guest's port. Only the confined process can connect to them."""
            self._relay = Relay(self.listeners.pop(worker.MODEL_PORT), judge)
            held.callback(self._relay.close)
            if network:
                held.callback(Network(self._jail.pid).end)
            self.close = held.pop_all().close

    def call(
        self, name: str, /, *, seconds: float, check: Callable[[], None], **arguments: Any
    ) -> Any:
        control, line = self._jail.control, b""
        deadline = time.monotonic() + seconds
        try:
            control.sendall(json.dumps({"call": name, **arguments}).encode() + b"\n")
            while not line.endswith(b"\n"):
                check()
                self._relay.check()
                if time.monotonic() > deadline:
                    raise EvaluatorError(f"The evaluators did not finish within {seconds:g} s.")
                if select.select([control], [], [], 0.1)[0]:
                    if not (more := control.recv(MAX_REPLY)) or len(line) > MAX_REPLY:
                        raise self._died()
                    line += more
            self._relay.check()
            match json.loads(line):
                case {"value": value}:
                    return value
                case {"error": error}:
                    raise EvaluatorError(one_line(str(error), 400))
        except (OSError, ValueError) as error:
            raise self._died() from error
        raise self._died()

    def _died(self) -> EvaluatorError:
        with self._log.open("rb") as log:
            log.seek(max(0, self._log.stat().st_size - 300))
            return EvaluatorError(f"The evaluators' process broke off: {last_words(log.read())}")


def confinement(code: UpstreamCode, work: Path) -> list[str]:
    options = [*system_mounts(), "--proc", "/proc", "--dev", "/dev"]
    options += ["--perms", "1777", "--tmpfs", "/tmp", "--perms", "1777", "--tmpfs", "/dev/shm"]
    options += [*bind(work, WORK, "--bind"), *code.mounts()]
    options += bind(Path(worker.__file__).resolve(), WORKER)
    for path in BORROWED:
        options += bind(path, path, "--ro-bind-try")
    for name in ("passwd", "hosts", "resolv.conf"):
        options += bind(ETC / name, f"/etc/{name}")
    if host_id():  # The worker gives these up as it stops being root.
        options += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    else:
        options += ["--uid", str(GUEST_ID), "--gid", str(GUEST_ID)]
    return [*options, "--chdir", WORK]


@cache
def _ask(python: Path, program: str) -> list[str]:
    done = subprocess.run([python, "-I", "-c", program], capture_output=True, text=True)
    if done.returncode:
        raise UsageError(f"{python} cannot run OSWorld's evaluators: {last_words(done.stderr)}")
    return done.stdout.splitlines()


@cache
def digest(package: Path) -> str:
    """Of the source rather than the commit, so that local edits show."""
    hashed = hashlib.sha256()
    for file in sorted(package.rglob("*.py")):
        hashed.update(file.relative_to(package).as_posix().encode() + file.read_bytes())
    return hashed.hexdigest()[:12]
