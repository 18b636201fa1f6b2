"""An outside program that speaks lines of JSON, and that cannot outlive its episode."""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from longdesk.agent.backends.schemas import Json, json_object
from longdesk.core.errors import UsageError
from longdesk.core.processes import detached
from longdesk.core.sockets import on_loopback

KEEPER = (sys.executable, "-P", "-m", f"{__package__}.keeper")
QUESTION_S = 60


@dataclass(frozen=True)
class Exited:
    code: int
    complaint: str


def locate(name: str, package: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise UsageError(f"`{name}` is not on the PATH. Install it: npm install -g {package}")
    return os.path.abspath(path)


def host_environment() -> dict[str, str]:
    """The user's variables, except that no proxy stands between a program and its tools."""
    direct = [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]
    return os.environ | dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(filter(None, direct)))


def ask(command: Sequence[str], environment: Mapping[str, str], folder: Path) -> Json:
    """The JSON that a short command prints. Some print it and also fail, to mean no."""
    what = f"`{Path(command[0]).name} {' '.join(command[1:])}`"
    try:
        done = subprocess.run(
            command,
            env=environment,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=QUESTION_S,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UsageError(f"{what} failed: {error}") from error
    answer = json_object(done.stdout)
    if answer is None:
        said = _last_words(done.stderr) or "it printed no JSON"
        raise UsageError(f"{what} failed, so the program may need an update: {said}")
    return answer


class Program:
    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        folder: Path,
        deliver: Callable[[Json | Exited], None],
    ) -> None:
        """`deliver` gets each line that it prints, and then its exit, on another thread."""
        self._lifeline = on_loopback()
        self._complaints = TemporaryFile()  # noqa: SIM115  (closed by the listener)
        self._keeper = subprocess.Popen(
            [*KEEPER, str(self._lifeline.getsockname()[1]), *command],
            env=environment,
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._complaints,
            **detached(),  # Ctrl-C is for longdesk, which then ends it in order
        )
        threading.Thread(target=self._listen, args=(deliver,), daemon=True).start()

    def write(self, text: str, *, last: bool = False) -> None:
        """Blocks until the program has read it. That it has died is told by `deliver`."""
        assert self._keeper.stdin
        with suppress(OSError, ValueError):
            self._keeper.stdin.write(text.encode(errors="replace"))
            self._keeper.stdin.flush()
            if last:
                self._keeper.stdin.close()

    def close(self) -> None:
        """End it and all that it started."""
        self._lifeline.close()
        self._keeper.wait()
        self.write("", last=True)

    def _listen(self, deliver: Callable[[Json | Exited], None]) -> None:
        assert self._keeper.stdout
        with self._keeper.stdout as lines, self._complaints as complaints:
            for line in lines:
                if (message := json_object(line)) is not None:
                    deliver(message)
            code = self._keeper.wait()
            complaints.seek(0)
            deliver(Exited(code, _last_words(complaints.read())))


def _last_words(data: bytes) -> str:
    """Its last error, or else its last line."""
    lines = data.decode(errors="replace").strip().splitlines() or [""]
    errors = [line for line in lines if line.lower().startswith("error")]
    return (errors or lines)[-1][:300]
