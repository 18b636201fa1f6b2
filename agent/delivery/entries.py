"""What stands at a path on the host, and the one way that a file is written there."""

import hashlib
import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from longdesk.agent.delivery.names import LINK
from longdesk.vm.paths import numbered_names

Kind = Literal["missing", "file", "folder", "link", "other"]
KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}
PERMISSIONS = 0o777
"""Without setuid, setgid and the sticky bit."""
ON_WINDOWS = sys.platform == "win32"
HOST_PERMISSIONS = 0o755 if ON_WINDOWS else PERMISSIONS
"""Windows makes its modes up, and would have every copy open to all."""
NEW_FOLDER = 0o777 if ON_WINDOWS else 0o700
"""There 0o700 would cut a folder off for good from its parent's access list."""
JUNCTION = 0xA0000003
LONGEST_LINK = 4096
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


def numbered_paths(path: str) -> Iterator[str]:
    folder, name = os.path.split(path)
    end = LINK * name.endswith(LINK)
    return (os.path.join(folder, each + end) for each in numbered_names(name.removesuffix(end)))


def kind_of(status: os.stat_result) -> Kind:
    """A Windows junction passes for a folder, but leads anywhere."""
    if getattr(status, "st_reparse_tag", 0) == JUNCTION:
        return "link"
    return KINDS.get(stat.S_IFMT(status.st_mode), "other")


def stands_for_link(path: str, status: os.stat_result) -> bool:
    return path.endswith(LINK) and kind_of(status) == "file" and 0 < status.st_size <= LONGEST_LINK


def status_of(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_folder(path: str) -> bool:
    """And no link to one."""
    status = status_of(path)
    return status is not None and kind_of(status) == "folder"


def entry_at(path: str, likely: Iterable[tuple[Entry, int]] = ()) -> Entry:
    """A file is not read if it is one of the `likely` entries, untouched since that one's time."""
    status = status_of(path)
    if status is None:
        return MISSING
    kind, content, mode = kind_of(status), "", status.st_mode & HOST_PERMISSIONS
    if stands_for_link(path, status):
        with open(path, "rb") as file:
            text = file.read().decode(errors="surrogateescape").replace("\0", "")
        return Entry("link", text, 0, 0, status.st_mtime_ns)
    if kind == "link":
        return Entry(kind, os.readlink(path), 0, 0, status.st_mtime_ns)
    if kind == "file":
        # Windows has no time of the last change that a program cannot set.
        changed_ns = time.time_ns() if ON_WINDOWS else status.st_ctime_ns
        for entry, seen_ns in likely:
            looks = (entry.kind, entry.size, entry.mtime_ns)
            if looks == (kind, status.st_size, status.st_mtime_ns) and changed_ns < seen_ns:
                if entry.mode == mode:
                    return entry
                content = entry.content
                break
        else:
            with open(path, "rb") as file:
                content = hashlib.file_digest(file, "sha256").hexdigest()
    size = status.st_size if kind == "file" else 0
    return Entry(kind, content, mode, size, status.st_mtime_ns)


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


def write_link(part: str, text: str, meant_for: str) -> None:
    if meant_for.endswith(LINK):
        write_new(part, [text.encode(errors="surrogateescape")])
    else:
        os.symlink(text, part)


def link_text(target: str, link: str) -> str:
    return os.path.relpath(target, os.path.dirname(link)).replace(os.sep, "/")


def set_mode_and_date(path: str, entry: Entry) -> None:
    """A folder stays open to its owner, who could otherwise neither fill nor remove it."""
    if entry.kind != "link":
        os.chmod(path, entry.mode & PERMISSIONS | (stat.S_IRWXU if entry.kind == "folder" else 0))
    if entry.kind != "link" or os.utime in os.supports_follow_symlinks:
        os.utime(path, ns=(entry.mtime_ns, entry.mtime_ns), follow_symlinks=entry.kind != "link")
