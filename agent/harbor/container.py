"""Harbor's environment, for code that runs on threads outside its event loop."""

import asyncio
import contextvars
import tempfile
from collections.abc import Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class Output:
    ok: bool
    text: str


class Container:
    """Whatever goes wrong is an `OSError`, as on any other connection."""

    def __init__(self, environment: Any) -> None:
        """To be made in the event loop, whose context holds the variables that commands get."""
        self._environment = environment
        self._loop, self._context = asyncio.get_running_loop(), contextvars.copy_context()

    def run(self, command: str, *, as_root: bool = False) -> Output:
        done = self._wait(self._environment.exec(command, user="root" if as_root else None))
        return Output(done.return_code == 0, f"{done.stdout or ''}{done.stderr or ''}")

    def upload(self, data: bytes, path: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "upload")).write_bytes(data)
            file.chmod(0o644)  # It may arrive as root's, to be read by another user.
            self._wait(self._environment.upload_file(file, path))

    def download(self, path: str, limit: int) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            self._wait(self._environment.download_file(path, file := Path(folder, "download")))
            if file.is_symlink() or not file.is_file() or file.stat().st_size > limit:
                raise OSError(f"{path} is not a plain file of at most {limit:,} bytes")
            return file.read_bytes()

    def _wait(self, work: Coroutine[Any, Any, Result]) -> Result:
        try:
            submit = asyncio.run_coroutine_threadsafe
            return self._context.copy().run(submit, work, self._loop).result()
        except Exception as error:  # each of Harbor's providers has exceptions of its own
            raise OSError(f"Harbor's environment failed: {error!r}") from error
