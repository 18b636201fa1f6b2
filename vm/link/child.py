"""A child process's standard input and output, as a link's stream."""

import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from longdesk.core.processes import detached


class ChildStream:
    """The program is to clean up and exit when its input closes, however we go."""

    def __init__(self, command: Sequence[str], log: Path, ending_s: float, **options: Any) -> None:
        """It has `ending_s` for that. Ctrl-C does not reach it, since we may still need it then."""
        self._ending_s, pipe = ending_s, subprocess.PIPE
        with log.open("ab") as errors:
            self.process: subprocess.Popen[bytes] = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=errors, **options, **detached()
            )
        assert self.process.stdin and self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout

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
        threading.Thread(target=self._end_input, daemon=True).start()  # A stuck write holds it up.
        try:
            self.process.wait(self._ending_s)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def _end_input(self) -> None:
        with suppress(OSError):
            self._input.close()
