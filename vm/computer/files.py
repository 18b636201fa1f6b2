"""The guest's files, seen from the host."""

import posixpath
import secrets
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Literal

from pydantic import BaseModel, Field, TypeAdapter

from longdesk.core.audit import Fingerprint
from longdesk.core.errors import MachineError, ToolError
from longdesk.vm.link import GuestFault, Link

CHUNK = 4 * 2**20
MAX_READ = 256 * 2**20
SMALL_BYTES = 128 * 2**10
BATCH = 200
LONG_S = 1800


class Stat(BaseModel):
    """Of what a path leads to, after links."""

    path: str
    kind: Literal["file", "folder", "missing", "other"]
    link: str = ""
    size: int = 0
    mode: int = 0
    mtime: float = 0.0


class Listing(BaseModel):
    entries: list[Stat]
    total: int
    digest: str


class Fetched(BaseModel):
    """Of a path itself, even if it is a link."""

    path: str
    kind: Literal["file", "folder", "link", "missing", "other"]
    link: str = ""
    mode: int = 0
    size: int = Field(default=0, ge=0)
    mtime_ns: int = 0
    problem: str = ""


TIMES = TypeAdapter(dict[str, float])


def absolute(path: str, home: str) -> str:
    """`~` and relative paths start at the guest's home."""
    if path == "~" or path.startswith("~/"):
        path = home + path[1:]
    on_a_drive = path[1:2] == ":" and home[1:2] == ":"
    return path if on_a_drive else posixpath.normpath(posixpath.join(home, path))


class Files:
    def __init__(self, link: Link, home: str) -> None:
        self._link, self._home = link, home

    def absolute(self, path: str) -> str:
        if "\0" in path:
            raise ToolError("A path cannot hold a NUL character.")
        return absolute(path, self._home)

    def stat(self, path: str) -> Stat:
        return Stat.model_validate(self._link.call("files.stat", path=self.absolute(path)).value)

    def listing(self, path: str, start: int = 0, limit: int = 200) -> Listing:
        reply = self._link.call("files.listing", path=self.absolute(path), start=start, limit=limit)
        return Listing.model_validate(reply.value)

    def fingerprints(self, paths: Iterable[str]) -> dict[str, Fingerprint]:
        if not (wanted := sorted(set(paths))):
            return {}
        found = self._link.call("files.fingerprints", paths=wanted, timeout=600).value
        return dict(zip(wanted, map(Fingerprint.model_validate, found), strict=True))

    def chunks(self, path: str, limit: int = MAX_READ) -> Iterator[bytes]:
        path, offset = self.absolute(path), 0
        while True:
            chunk = self._link.call("files.read", path=path, offset=offset, length=CHUNK).payload
            offset += len(chunk)
            if offset > limit:
                raise GuestFault(f"{path} is larger than the limit of {limit:,} bytes.")
            yield chunk
            if len(chunk) < CHUNK:
                return

    def fetch(self, paths: Sequence[str]) -> Iterator[tuple[Fetched, Iterable[bytes]]]:
        """Small files come many to a reply. A large one is read only if its chunks are."""
        for start in range(0, len(paths), BATCH):
            batch = paths[start : start + BATCH]
            reply, offset = self._link.call("tree.fetch", paths=batch, limit=SMALL_BYTES), 0
            for path, fields in zip(batch, reply.value, strict=True):
                found = Fetched.model_validate({**fields, "path": path})
                if found.size > SMALL_BYTES:
                    # No more than it had, or a file that keeps growing would never end.
                    yield found, islice(self.chunks(path, sys.maxsize), found.size // CHUNK + 1)
                else:
                    yield found, [reply.payload[offset : (offset := offset + found.size)]]

    def shown_by(self, cited: Iterable[str], whole: Iterable[str]) -> dict[str, float]:
        """The files that evidence of these paths speaks for, and when each last changed."""
        reply = self._link.call(
            "tree.shown_by", cited=list(cited), whole=list(whole), timeout=LONG_S
        )
        return TIMES.validate_python(reply.value)

    def change_times(self, paths: Sequence[str]) -> dict[str, float]:
        times = self._link.call("tree.change_times", paths=paths, timeout=LONG_S).value
        return TIMES.validate_python(dict(zip(paths, times, strict=True)))

    def clock(self) -> float:
        """The time by which the guest dates its files."""
        return float(self._link.call("tree.clock").value)

    def read(self, path: str, limit: int = MAX_READ) -> bytes:
        return b"".join(self.chunks(path, limit))

    def write(self, path: str, data: bytes | Iterable[bytes], mode: int | None = None) -> None:
        """All or nothing. Makes parent folders, follows a link, and keeps a file's mode."""
        path = self.absolute(path)
        part = posixpath.join(posixpath.dirname(path), f".longdesk-{secrets.token_hex(6)}")
        offset = 0
        try:
            self._link.call("files.write_part", path=part, offset=0)
            for block in [data] if isinstance(data, bytes) else data:
                for start in range(0, len(block), CHUNK):
                    chunk = block[start : start + CHUNK]
                    self._link.call("files.write_part", path=part, offset=offset, payload=chunk)
                    offset += len(chunk)
            self._link.call("files.put_in_place", part=part, path=path, mode=mode)
        except BaseException:
            with self._link.unwatched(), suppress(MachineError):
                self.remove(part)
            raise

    def remove(self, path: str) -> None:
        self._link.call("files.remove", path=self.absolute(path))
