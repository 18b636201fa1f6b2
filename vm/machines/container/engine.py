"""Docker or Podman, through the commands and flags that the two have in common."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from longdesk.core.errors import MachineError, UsageError
from longdesk.core.processes import detached, last_words
from longdesk.vm.link.child import ChildStream

#: `podman`, `docker` or the path of either. By default it is the first that answers.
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
            pipes: dict[str, Any] = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
            process = subprocess.Popen(self._command(words), stdin=given, **pipes, **detached())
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
            raise MachineError(f"{self} said: {last_words(output + errors, 4, 700)}")
        return str(output, errors="replace").strip()

    def attempt(self, *words: str) -> str:
        """Empty if it fails."""
        with suppress(MachineError):
            return self.run(*words)
        return ""

    def talk(self, words: Sequence[str], log: Path) -> ChildStream:
        """With a program in a container, which ends when its input does."""
        return ChildStream(self._command(words), log, ENDING_S)

    def _command(self, words: Sequence[str]) -> list[str]:
        if not (path := shutil.which(self.program)):
            raise MachineError(f"{self.program} is no longer installed.")
        return [path, *words]
