"""Docker or Podman, through the commands and flags that the two have in common."""

import os
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from longdesk.core.errors import MachineError, UsageError
from longdesk.core.processes import detached
from longdesk.core.text import one_line

VARIABLE = "LONGDESK_CONTAINER_ENGINE"
PROGRAMS = ("podman", "docker")  # Podman first, since it needs no root.
ANSWER_S, COMMAND_S, ENDING_S = 20, 600, 5


@dataclass(frozen=True)
class Engine:
    program: str

    @classmethod
    def find(cls, wanted: str = "") -> "Engine":
        """The first that answers."""
        wanted = wanted or os.environ.get(VARIABLE, "")
        complaints = []
        for program in filter(shutil.which, [wanted] if wanted else PROGRAMS):
            try:
                cls(program).run("ps", "--quiet", "--filter=label=longdesk", timeout=ANSWER_S)
                return cls(program)
            except MachineError as error:
                complaints.append(str(error))
        if complaints:
            raise UsageError(f"No container engine answers. Is it started? {' '.join(complaints)}")
        raise UsageError(f"A container needs {wanted or 'Docker or Podman'}. Install it first.")

    def __str__(self) -> str:
        return Path(self.program).stem.title()

    def run(
        self,
        *words: str,
        stdin: bytes = b"",
        timeout: float = COMMAND_S,
        check_stop: Callable[[], None] = lambda: None,
    ) -> str:
        deadline = time.monotonic() + timeout
        with TemporaryFile() as given:
            given.write(stdin)
            given.seek(0)
            process = self._start(words, given.fileno(), subprocess.PIPE)
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    output, errors = process.communicate(timeout=0.1)
                    break
                check_stop()
                if time.monotonic() > deadline:
                    raise MachineError(f"{self} did not answer within {timeout:g} s.")
        except BaseException:
            process.terminate()
            process.wait()
            raise
        if process.returncode:
            raise MachineError(f"{self} said: {last_words(output + errors)}")
        return output.decode(errors="replace").strip()

    def attempt(self, *words: str) -> str:
        """Empty if it fails."""
        with suppress(MachineError):
            return self.run(*words)
        return ""

    def talk(self, words: Sequence[str], log: Path) -> "Attachment":
        with log.open("ab") as errors:
            return Attachment(self._start(words, subprocess.PIPE, errors.fileno()))

    def _start(self, words: Sequence[str], stdin: int, stderr: int) -> subprocess.Popen[bytes]:
        command = [shutil.which(self.program) or self.program, *words]
        try:
            # Ctrl-C is for us: the outputs are still to be fetched.
            return subprocess.Popen(
                command, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr, **detached()
            )
        except OSError as error:
            raise MachineError(f"{self} cannot be run: {error.strerror}.") from error


def last_words(said: bytes) -> str:
    lines = list(filter(str.strip, said[-4000:].decode(errors="replace").splitlines()))
    return one_line(" ".join(lines[-4:]), 700) or "nothing"


class Attachment:
    """The standard streams of a program in a container. It ends when its input does."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self.process, self._input, self._output = process, process.stdin, process.stdout

    def recv(self, size: int) -> bytes:
        if not (data := self._output.read(size)):
            self._output.close()
        return data

    def sendall(self, data: bytes) -> None:
        try:
            self._input.write(data)
            self._input.flush()
        except ValueError as error:
            raise BrokenPipeError from error

    def close(self) -> None:
        # Closing waits for a write that is stuck, so the client is given only so long.
        threading.Thread(target=self._end_input, daemon=True).start()
        try:
            self.process.wait(ENDING_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def _end_input(self) -> None:
        with suppress(OSError):
            self._input.close()
