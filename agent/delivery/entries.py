"""What stands at a path on the host, and the one way that a file is written there."""

import hashlib
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from longdesk.vm.paths import carried, numbered_names, uncarried

Kind = Literal["missing", "file", "folder", "link", "other"]
KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}
PERMISSIONS = 0o777
"""Without setuid, setgid and the sticky bit."""
HOLE = 2**16
NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


class Entry(NamedTuple):
    kind: Kind
    content: str = ""
    """A file's SHA-256, or a link's target."""
    mode: int = 0
    size: int = 0
    mtime_ns: int = 0

    def has_content_of(self, other: "Entry") -> bool:
        return self[:2] == other[:2]


MISSING = Entry("missing")


def stored_entry(fields: list[Any]) -> Entry:
    """Shares what repeats, since there may be one for each of very many files."""
    return MISSING if fields[0] == "missing" else Entry._make([sys.intern(fields[0]), *fields[1:]])


def host_name(name: str) -> str:
    """The very bytes that the guest has, whatever the host's locale."""
    return name if name.isascii() else os.fsdecode(uncarried(name).encode(errors="surrogateescape"))


def guest_name(name: str) -> str:
    return name if name.isascii() else carried(os.fsencode(name).decode(errors="surrogateescape"))


def numbered_paths(path: str) -> Iterator[str]:
    folder, name = os.path.split(path)
    return (os.path.join(folder, each) for each in numbered_names(name))


def status_of(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_folder(path: str) -> bool:
    """And no link to one."""
    status = status_of(path)
    return status is not None and stat.S_ISDIR(status.st_mode)


def entry_at(path: str, likely: Iterable[tuple[Entry, int]] = ()) -> Entry:
    """A file is not read if it is one of the `likely` entries, untouched since that one's time."""
    status = status_of(path)
    if status is None:
        return MISSING
    kind, content = KINDS.get(stat.S_IFMT(status.st_mode), "other"), ""
    if kind == "link":
        return Entry(kind, os.readlink(path), 0, 0, status.st_mtime_ns)
    if kind == "file":
        for entry, seen_ns in likely:
            looks = (entry.kind, entry.size, entry.mtime_ns)
            if looks == (kind, status.st_size, status.st_mtime_ns) and status.st_ctime_ns < seen_ns:
                if entry.mode == status.st_mode & PERMISSIONS:
                    return entry
                content = entry.content
                break
        else:
            with open(path, "rb") as file:
                content = hashlib.file_digest(file, "sha256").hexdigest()
    size = status.st_size if kind == "file" else 0
    return Entry(kind, content, status.st_mode & PERMISSIONS, size, status.st_mtime_ns)


def write_new(path: str, chunks: Iterable[bytes], *, durably: bool = False) -> None:
    """Private until it is given its mode. Runs of zeros become holes, as they may have been."""
    file, holes = os.open(path, NEW_FILE, 0o600), False
    try:  # A file object would add a quarter to the time that a small file takes.
        for chunk in chunks:
            if len(chunk) >= HOLE and not (chunk[0] or chunk[-1]) and chunk == bytes(len(chunk)):
                holes = bool(os.lseek(file, len(chunk), os.SEEK_CUR))
                continue
            while chunk:
                chunk = chunk[os.write(file, chunk) :]
        if holes:
            os.ftruncate(file, os.lseek(file, 0, os.SEEK_CUR))
        if durably:
            os.fsync(file)
    finally:
        os.close(file)


def set_mode_and_date(path: str, entry: Entry) -> None:
    """A folder stays open to its owner, who could otherwise neither fill nor remove it."""
    if entry.kind != "link":
        os.chmod(path, entry.mode & PERMISSIONS | (stat.S_IRWXU if entry.kind == "folder" else 0))
    if entry.kind != "link" or os.utime in os.supports_follow_symlinks:
        os.utime(path, ns=(entry.mtime_ns, entry.mtime_ns), follow_symlinks=entry.kind != "link")
