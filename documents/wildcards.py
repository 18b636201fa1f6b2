"""The files that a path with `*` stands for. `**` also looks in subfolders, and case is ignored."""

import posixpath
from collections import deque
from fnmatch import fnmatchcase
from typing import NamedTuple

from longdesk.core.audit import Fingerprint
from longdesk.core.errors import ToolError
from longdesk.core.text import quoted
from longdesk.vm.computer.files import ReadOnlyFiles

MOST_LISTED = 10_000


class Matches(NamedTuple):
    files: list[str]
    folders: tuple[Fingerprint, ...] = ()
    """Those that were listed, since a new file in one would match too."""


def is_pattern(files: ReadOnlyFiles, path: str) -> bool:
    """A file may have a star in its own name."""
    return "*" in path and files.stat(path).kind == "missing"


def fixed_part(path: str) -> str:
    return posixpath.dirname(path.partition("*")[0]) if "*" in path else path


def matching(files: ReadOnlyFiles, path: str) -> Matches:
    """Hidden files and programs' lock files are left out."""
    top, deep = fixed_part(path), "**" in path
    pattern = path.replace("**/", "*").replace("[", "[[]").replace("?", "[?]").casefold()
    waiting = deque([top] if files.stat(top).kind == "folder" else [])
    found, folders, listed = [], [], 0
    while waiting:
        listing = files.listing(folder := waiting.popleft(), limit=MOST_LISTED)
        if (listed := listed + listing.total) > MOST_LISTED:
            raise ToolError(f"{quoted(top)} has too many entries to search: name the files.")
        folders.append(Fingerprint(path=folder, kind="folder", digest=listing.digest))
        for entry in listing.entries:
            if posixpath.basename(entry.path).startswith((".", "~$")):
                continue
            above = entry.path.count("/") < path.count("/")
            if entry.kind == "folder" and not entry.link and (deep or above):
                waiting.append(entry.path)
            elif entry.kind == "file" and (deep or not above):
                found += [entry.path] * fnmatchcase(entry.path.casefold(), pattern)
    if not found:
        raise ToolError(f"No file matches {quoted(path)}.")
    return Matches(sorted(found), tuple(folders))
