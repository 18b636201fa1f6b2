"""The guest's files, seen from the host."""

import posixpath
import secrets
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field

from longdesk.core.audit import Fingerprint
from longdesk.core.errors import GuestFault, MachineError
from longdesk.vm.computer.paths import Paths
from longdesk.vm.link import Link

CHUNK = 4 * 2**20
MAX_READ = 256 * 2**20
SMALL_BYTES = 128 * 2**10
BATCH = 200
LONG = {"timeout": 1800}

T = TypeVar("T")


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


class Scan(BaseModel):
    whole: bool
    stamps: dict[str, str]
    """Kind, inode, size, mtime and ctime. Empty for a file that is gone."""


class Unpacked(BaseModel):
    placed: dict[str, str]
    """Where each input is, by its name."""
    set_aside: dict[str, str]
    """Where anything went that had to make way."""


Manifest = dict[str, tuple[str, int, str]]
"""By real path from the root: the kind, the mode, and the digest or a link's target."""


class ReadOnlyFiles:
    def __init__(self, link: Link, paths: Paths) -> None:
        self._link, self._paths, self.secrets = link, paths, paths.secrets

    def absolute(self, path: str, folder: str = "") -> str:
        return self._paths.hide(self._paths.absolute(path, folder))

    def stat(self, path: str) -> Stat:
        return self._hidden(self._ask(Stat, "files.stat", path=self._paths.absolute(path)))

    def listing(self, path: str, start: int = 0, limit: int = 200) -> Listing:
        path = self._paths.absolute(path)
        found = self._ask(Listing, "files.listing", path=path, start=start, limit=limit)
        found.entries = list(map(self._hidden, found.entries))
        return found

    def fingerprints(self, paths: Iterable[str]) -> dict[str, Fingerprint]:
        """By each path as it was asked for."""
        if not (wanted := sorted(set(paths))):
            return {}
        real = list(map(self._paths.reveal, wanted))
        found = self._ask(list[Fingerprint], "files.fingerprints", paths=real, timeout=600)
        if self.secrets.values:
            found = [one.model_copy(update={"path": self._paths.hide(one.path)}) for one in found]
        return dict(zip(wanted, found, strict=True))

    def chunks(self, path: str, limit: int = MAX_READ) -> Iterator[bytes]:
        real, offset = self._paths.absolute(path), 0
        while True:
            chunk = self._link.call("files.read", path=real, offset=offset, length=CHUNK).payload
            offset += len(chunk)
            if offset > limit:
                path = self.absolute(path)
                raise GuestFault(f"{path} is larger than the limit of {limit:,} bytes.")
            yield chunk
            if len(chunk) < CHUNK:
                return

    def read(self, path: str, limit: int = MAX_READ) -> bytes:
        return b"".join(self.chunks(path, limit))

    def starts_with(self, path: str, magic: bytes) -> bool:
        real = self._paths.absolute(path)
        return (
            self._link.call("files.read", path=real, offset=0, length=len(magic)).payload == magic
        )

    def _ask(self, kind: type[T], op: str, /, **arguments: Any) -> T:
        return self._link.call(op, **arguments).parsed(kind, "files")

    def _hidden(self, found: Stat) -> Stat:
        if self.secrets.values:
            found.path, found.link = self._paths.hide(found.path), self._paths.hide(found.link)
        return found


class Files(ReadOnlyFiles):
    def real_name(self, path: str) -> str:
        """With the values of secrets in it, as delivery and a checkpoint need it."""
        return self._paths.reveal(path)

    def resolve(self, path: str) -> str:
        """Where it leads, through all links."""
        return self._paths.hide(self._ask(str, "tree.real_path", path=self.real_name(path)))

    def scan(
        self, roots: list[str], skipped: list[str], since: str, token: str, *, quick: bool = False
    ) -> Scan:
        """What differs from the scan whose token was `since`, or all if the guest has lost that.

        A `quick` one may go by the kernel's reports, in place of a look at every file.
        """
        where = {"roots": self._real(roots), "skipped": self._real(skipped)}
        found = self._ask(
            Scan, "tree.changes", **where, since=since, token=token, quick=quick, **LONG
        )
        found.stamps = self._paths.hide_keys(found.stamps)
        return found

    def held_open(self) -> list[int] | None:
        """The inodes of the files that programs can write to just now, if that can be told."""
        reply = self._link.call("tracking.holders.held_open")
        return None if reply.value is None else reply.parsed(list[int], "files")

    def manifest(self, root: str) -> Manifest:
        return self._ask(Manifest, "tree.manifest", root=self.real_name(root), **LONG)

    def fetch(self, paths: Sequence[str]) -> Iterator[tuple[Fetched, Iterable[bytes]]]:
        """Small files come many to a reply. A large one is read only if its chunks are.

        Each comes under the path that it was asked by, and a link with its real target.
        """
        for start in range(0, len(paths), BATCH):
            batch, offset = paths[start : start + BATCH], 0
            reply = self._link.call("tree.fetch", paths=self._real(batch), limit=SMALL_BYTES)
            for path, fields in zip(batch, reply.value, strict=True):
                found = Fetched.model_validate({**fields, "path": path})
                if found.size > SMALL_BYTES:
                    # No more than it had, or a file that keeps growing would never end.
                    yield found, islice(self.chunks(path, sys.maxsize), found.size // CHUNK + 1)
                else:
                    yield found, [reply.payload[offset : (offset := offset + found.size)]]

    def missing(self, paths: Sequence[str]) -> set[str]:
        """Those that `fetch` would not find. No file is read."""
        gone: set[str] = set()
        for start in range(0, len(paths), BATCH):
            batch = paths[start : start + BATCH]
            found = self._ask(list[Fetched], "tree.fetch", paths=self._real(batch), limit=-1)
            gone |= {path for path, at in zip(batch, found, strict=True) if at.kind == "missing"}
        return gone

    def shown_by(self, cited: Iterable[str], whole: Iterable[str]) -> dict[str, float]:
        """The files that evidence of these paths speaks for, and when each last changed."""
        cited, whole = self._real(cited), self._real(whole)
        found = self._ask(dict[str, float], "tree.shown_by", cited=cited, whole=whole, **LONG)
        return self._paths.hide_keys(found)

    def change_times(self, paths: Sequence[str]) -> dict[str, float]:
        times = self._ask(list[float], "tree.change_times", paths=self._real(paths), **LONG)
        return dict(zip(paths, times, strict=True))

    def clock(self) -> float:
        """The time by which the guest dates its files."""
        return self._ask(float, "tree.clock")

    def write(self, path: str, data: bytes | Iterable[bytes], mode: int | None = None) -> None:
        """All or nothing. Makes parent folders, follows a link, and keeps a file's mode."""
        path = self._paths.absolute(path)
        part, offset = posixpath.join(posixpath.dirname(path), _scratch_name()), 0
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

    def rewrite(self, path: str, data: bytes, old: bytes | None) -> None:
        """Changes the content and nothing else, and only if it is still `old`."""
        path, digest = self._paths.absolute(path), None if old is None else sha256(old).hexdigest()
        self._link.call("rewrite.save", payload=data, path=path, old_digest=digest)

    def reset(self, path: str, kind: str, mode: int, link: str) -> None:
        """Makes it a folder or a link again, as a manifest has it, or clears it for a file."""
        self._link.call("tree.reset", path=self.real_name(path), kind=kind, mode=mode, link=link)

    def remove(self, path: str) -> None:
        self._link.call("files.remove", path=self._paths.absolute(path))

    def unpack_inputs(
        self,
        archive: Iterable[bytes],
        placed: dict[str, str],
        staying: Iterable[str] | None,
        over: dict[str, str],
    ) -> Unpacked:
        """Puts a tar archive's entries on the desktop, and answers in real names, as it has.

        One that is still where it was `placed` is left alone. Only the paths in `staying` keep
        their names from a new input, or with None, all do. Those in `over` replace a file.
        """
        upload = self._paths.absolute(_scratch_name())
        self.write(upload, archive)
        try:
            return self._ask(
                Unpacked,
                "inputs.unpack",
                archive=upload,
                folder=self._paths.absolute("Desktop"),
                placed=dict(map(self._real, placed.items())),
                over=dict(map(self._real, over.items())),
                staying=None if staying is None else self._real(staying),
                **LONG,
            )
        finally:
            with self._link.unwatched():
                self.remove(upload)

    def _real(self, paths: Iterable[str]) -> list[str]:
        return list(map(self._paths.reveal, paths) if self.secrets.values else paths)


def _scratch_name() -> str:
    return f".longdesk-{secrets.token_hex(6)}"
