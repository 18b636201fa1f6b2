"""Takes in any amount of output: hides secrets, keeps both ends, and logs the rest."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from io import FileIO

LOG_LIMIT = 128 * 2**20
ALL_LOGS_LIMIT = 256 * 2**20
KEPT_LOGS = 200
LIVE_BYTES = 4000


class Redactor:
    """Replaces secrets in a stream, also one that arrives split between chunks."""

    def __init__(self, replacements: dict[bytes, bytes]) -> None:
        self._replacements = replacements
        spellings = sorted(replacements, key=len, reverse=True)
        self._pattern = re.compile(b"|".join(map(re.escape, spellings)))
        self._held = b""

    def feed(self, chunk: bytes, *, last: bool = False) -> bytes:
        if not self._replacements:
            return chunk
        data = self._held + chunk
        undecided = len(data) if last else self._unfinished_from(data)
        parts, done = [], 0
        if any(spelling in data for spelling in self._replacements):
            for match in self._pattern.finditer(data):
                if match.start() >= undecided:
                    break
                parts += [data[done : match.start()], self._replacements[match[0]]]
                done = match.end()
        cut = max(done, undecided)
        self._held = data[cut:]
        return b"".join([*parts, data[done:cut]])

    def _unfinished_from(self, data: bytes) -> int:
        """Where the longest ending starts that more bytes could turn into a secret."""
        earliest = len(data)
        for spelling in self._replacements:
            start = data.find(spelling[0], max(0, len(data) - len(spelling) + 1))
            while 0 <= start < earliest:
                if spelling.startswith(data[start:]):
                    earliest = start
                start = data.find(spelling[0], start + 1)
        return earliest


class Capture:
    def __init__(
        self, keep: int, hidden: dict[bytes, bytes] | None = None, log_folder: str = ""
    ) -> None:
        """Keeps `keep` bytes of each end. With `log_folder`, all goes to a file when needed."""
        self.size = 0
        self.log_path = ""
        self._keep, self._log_folder = keep, log_folder
        self._redactor = Redactor(hidden or {})
        self._kept = bytearray()
        self._unseen = b""
        self._log: FileIO | None = None

    def add(self, chunk: bytes, *, last: bool = False) -> None:
        data = self._redactor.feed(chunk, last=last)
        if self.size + len(data) > 2 * self._keep:
            self.start_log()
        self._write(data)
        self.size += len(data)
        self._unseen = (self._unseen + data[-LIVE_BYTES:])[-LIVE_BYTES:]
        self._kept += data
        if len(self._kept) > 4 * self._keep:
            del self._kept[self._keep : -self._keep]

    def take_unseen(self) -> bytes:
        """The end of what has come since the last call."""
        unseen, self._unseen = self._unseen, b""
        return unseen

    def summary(self) -> dict[str, str | int]:
        omitted = max(0, self.size - 2 * self._keep)
        head, tail = self._kept, bytearray()
        if omitted:
            head, tail = self._kept[: self._keep], self._kept[-self._keep :]
        return {
            "head": head.decode(errors="replace"),
            "tail": tail.decode(errors="replace"),
            "omitted": omitted,
            "log": self.log_path,
        }

    def start_log(self) -> None:
        folder, self._log_folder = self._log_folder, ""
        if not folder:
            return
        path = os.path.join(folder, f"{os.urandom(4).hex()}.log")
        with suppress(OSError):
            os.makedirs(folder, mode=0o700, exist_ok=True)
            _remove_old_logs(folder)
            self._log, self.log_path = FileIO(path, "a"), path.replace(os.sep, "/")
            self._write(bytes(self._kept))

    def close(self) -> None:
        if self._log:
            self._log.close()

    def _write(self, data: bytes) -> None:
        if self._log is None:
            return
        try:
            # A background program may print for days. Its newest lines matter most.
            if self._log.tell() > 2 * LOG_LIMIT:
                self._log.truncate(0)
            self._log.write(data)
        except OSError:
            # The disk is full. The command needs that room more than its log does.
            self.close()
            with suppress(OSError):
                os.unlink(self.log_path)
            self._log, self.log_path = None, ""


def _remove_old_logs(folder: str) -> None:
    with suppress(FileNotFoundError):
        logs = [(entry.stat(), entry.path) for entry in os.scandir(folder)]
        total = 0
        for count, (status, path) in enumerate(sorted(logs, key=lambda log: -log[0].st_mtime)):
            total += status.st_size
            if count >= KEPT_LOGS or total > ALL_LOGS_LIMIT:
                os.unlink(path)
