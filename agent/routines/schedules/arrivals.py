"""Which files in a watched folder are new, whole and at rest.

It looks rather than listens, since no events come from a network share, or while the daemon is off.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from longdesk.agent.delivery.entries import is_folder
from longdesk.agent.delivery.names import guest_name
from longdesk.agent.routines.schedules.schedule import Seen
from longdesk.core.errors import UsageError

#: The most files that a watched folder may hold.
MOST_FILES = 50_000
#: A file at rest waits this many quiet times for others that are still growing.
MOST_PATIENCE = 10
UNFINISHED = re.compile(
    r"(.+)\.(?:part|partial|filepart|crdownload|download|opdownload|aria2|!qb|tmp|temp|lock|lck)"
    r"|\.~lock\.(.+)#|~\$(.+)|\.(.+)\.swp",
    re.IGNORECASE | re.DOTALL,
)
"""A download that is under way, or an editor's lock. Its group names the file that it is about."""
Skips = Callable[[os.DirEntry[str]], bool]
CLUTTER = re.compile(r"[.~].*|.*~|thumbs\.db|desktop\.ini", re.IGNORECASE | re.DOTALL)


def scan(folder: str, *, deep: bool, skips: Skips) -> dict[str, Seen | None]:
    """Files by their paths in it. None stands for one that is being written or is open."""
    found: dict[str, Seen | None] = {}
    for path, stamp in _files(folder, "", deep, skips):
        found[guest_name(path)] = stamp
        if len(found) > MOST_FILES:
            raise UsageError(f"{folder} holds over {MOST_FILES:,} files, too many to watch.")
    return found


def _files(folder: str, prefix: str, deep: bool, skips: Skips) -> Iterator[tuple[str, Seen | None]]:
    with os.scandir(folder) as listing:
        entries = {entry.name: entry for entry in listing}
    marks = {name: mark for name in entries if (mark := UNFINISHED.fullmatch(name))}
    busy = {mark[mark.lastindex or 0] for mark in marks.values()}
    # Word's lock takes the place of a long name's first one or two letters.
    shortened = {mark[3] for mark in marks.values() if mark[3]}
    for name, entry in entries.items():
        if name in marks or CLUTTER.fullmatch(name) or skips(entry):
            continue
        with suppress(FileNotFoundError, PermissionError):
            # No link is followed: whoever can write here could name any of the user's files.
            if deep and entry.is_dir(follow_symlinks=False) and is_folder(entry.path):
                yield from _files(entry.path, f"{prefix}{name}/", deep, skips)
            elif entry.is_file(follow_symlinks=False) and (status := os.lstat(entry)).st_size:
                stamp = Seen(status.st_size, status.st_mtime_ns, status.st_ino)
                in_use = name in busy or name[1:] in shortened or name[2:] in shortened
                yield prefix + name, None if in_use else stamp


def unseen(found: Mapping[str, Seen | None], seen: Mapping[str, Seen]) -> dict[str, Seen]:
    """A file that was only renamed is not new."""
    known = {stamp[:3] for stamp in seen.values()}
    return {
        path: stamp
        for path, stamp in found.items()
        if stamp and stamp[:3] not in known and not (path in seen and seen[path][:2] == stamp[:2])
    }


class Settling:
    """Goes by what it has seen for itself: a copy may have an old date from its first byte on."""

    def __init__(self) -> None:
        self._since: dict[str, tuple[Seen, float]] = {}

    def at_rest(self, new: Mapping[str, Seen], now: float, quiet_s: float) -> list[str]:
        """Oldest first. Files that arrive together are given together."""
        before = self._since
        self._since = {
            path: before[path] if path in before and before[path][0] == stamp else (stamp, now)
            for path, stamp in new.items()
        }
        rested = {path: now - since for path, (_, since) in self._since.items()}
        ready = [path for path in new if rested[path] >= quiet_s]
        if len(ready) < len(new):
            if max(rested.values()) < quiet_s * MOST_PATIENCE:
                return []
            growing = {Path(path).parts[0] for path in new if rested[path] < quiet_s}
            ready = [path for path in ready if Path(path).parts[0] not in growing]
        return sorted(ready, key=lambda path: (new[path].mtime_ns, path))
