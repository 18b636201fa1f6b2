"""Keeps the run's outputs folder in step with what the run has made on the guest.

Only regular files are ever made here, so no name from the guest can lead anywhere else.
"""

import json
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from errno import EDQUOT, ENOSPC
from pathlib import Path, PurePosixPath, PureWindowsPath
from tempfile import NamedTemporaryFile

from longdesk.agent.ledger.rounds import NetChanges
from longdesk.auditors.paths import quoted
from longdesk.core.blobs import chunks_of
from longdesk.core.secrets import Secrets
from longdesk.vm.computer import Computer
from longdesk.vm.link import GuestFault

MAX_FILE_BYTES = 2 * 2**30
SMALL_BYTES = 128 * 2**10
BATCH = 200
ELSEWHERE = "_elsewhere"
REMOVALS = "_deleted-and-renamed.txt"


class Outputs:
    """Paths are given as the journal has them, with a placeholder for any secret in a name."""

    def __init__(
        self, folder: Path, computer: Computer, notify: Callable[[str], None], secrets: Secrets
    ) -> None:
        self._folder, self._computer, self._notify = folder, computer, notify
        self._reveal = secrets.reveal

    def place_of(self, path: str) -> Path | None:
        path = self._reveal(path)
        guest, home = PurePosixPath(path), PurePosixPath(self._computer.home)
        inside = guest.is_relative_to(home)
        parts = guest.relative_to(home).parts if inside else (ELSEWHERE, *guest.parts[1:])
        place = self._folder.joinpath(*parts)
        climbs = ".." in PureWindowsPath(path).parts or "\0" in path
        return place if parts and not climbs and place.is_relative_to(self._folder) else None

    def copy(self, paths: Iterable[str]) -> None:
        wanted = list(map(self._reveal, paths))
        for start in range(0, len(wanted), BATCH):
            batch = wanted[start : start + BATCH]
            reply = self._computer.link.call("tree.read_small", paths=batch, limit=SMALL_BYTES)
            header, _, data = reply.payload.partition(b"\n")
            offset = 0
            for path, (size, runs) in zip(batch, json.loads(header), strict=True):
                if size is None:
                    self.remove([path])
                elif size <= SMALL_BYTES:
                    self._write(path, [data[offset : offset + size]], runs)
                    offset += size
                elif size <= MAX_FILE_BYTES:
                    self._write(path, self._computer.files.chunks(path, MAX_FILE_BYTES), runs)
                else:
                    self._notify(f"{path} is over 2 GiB, so it stays on the machine")

    def pin(self, versions: Mapping[str, Path]) -> None:
        """Make these paths hold the bytes that an audit saw."""
        for path, version in versions.items():
            place = self.place_of(path)
            runs = bool(place and place.is_file() and place.stat().st_mode & 0o100)
            self._write(path, chunks_of(version), runs)

    def remove(self, paths: Iterable[str]) -> None:
        for place in filter(None, map(self.place_of, paths)):
            with suppress(OSError):
                place.unlink()
                for folder in place.relative_to(self._folder).parents[:-1]:
                    (self._folder / folder).rmdir()

    def list_removals(self, net: NetChanges) -> None:
        lines = [
            f"renamed {quoted(how[0])} -> {quoted(path)}\n"
            if isinstance(how, tuple)
            else f"deleted {quoted(path)}\n"
            for path, how in sorted(net.items())
            if how not in ("created", "modified")
        ]
        name = REMOVALS
        while f"{self._computer.home}/{name}" in net:
            name = "_" + name
        if lines:
            (self._folder / name).write_text("".join(lines), encoding="utf-8")
        else:
            (self._folder / name).unlink(missing_ok=True)

    def _write(self, path: str, chunks: Iterable[bytes], runs: bool) -> None:
        place = self.place_of(path)
        if place is None:
            self._notify(f"{path} was not copied: its name cannot be used")
            return
        with NamedTemporaryFile(dir=self._folder.parent, prefix=".", delete=False) as file:
            part = Path(file.name)
            try:
                file.writelines(chunks)
                file.close()
                part.chmod(0o700 if runs else 0o600)
                place.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                if place.is_dir():
                    shutil.rmtree(place)
                part.replace(place)
            except (OSError, GuestFault) as error:
                if isinstance(error, OSError) and error.errno in (ENOSPC, EDQUOT):
                    raise
                self._notify(f"{path} was not copied: {error}")
            finally:
                part.unlink(missing_ok=True)
