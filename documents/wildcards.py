"""The files that a path with `*`, `?` or `[a-c]` stands for, in any case. `**` goes deeper too."""

import posixpath
import re
from collections import deque
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from longdesk.core.audit import Fingerprint
from longdesk.core.errors import ToolError
from longdesk.core.text import quoted
from longdesk.vm.computer.files import ReadOnlyFiles

#: Entries that are searched for one path with wildcards.
MOST_LISTED = 10_000
WILDCARD = re.compile(r"[*?]|\[[^/]+\]")
HIDDEN = (".", "~$")
"""The second begins the name of an office program's lock file."""


class Matches(NamedTuple):
    files: list[str]
    folders: tuple[Fingerprint, ...] = ()
    """Those that were listed, since a new file in one would match too."""
    left_out: tuple[str, ...] = ()
    """What a reader may have expected among them: hidden entries, and folders with a last slash."""


def is_pattern(files: ReadOnlyFiles, path: str) -> bool:
    """A file may have a wildcard in its own name."""
    return bool(WILDCARD.search(path)) and files.stat(path).kind == "missing"


def fixed_part(path: str) -> str:
    return posixpath.dirname(path[: found.start()]) if (found := WILDCARD.search(path)) else path


def matching(files: ReadOnlyFiles, path: str) -> Matches:
    """As in a shell, a hidden entry matches only a name that begins as it does."""
    if not is_pattern(files, path):
        return Matches([path])
    if files.stat(top := fixed_part(path)).kind != "folder":
        raise ToolError(f"There is no folder {quoted(top)}.")
    rest = re.sub(r"\*\*(?!/)", "**/*", path.removeprefix(top).strip("/"))
    waiting = deque([(top, {tuple(rest.split("/"))})])
    found, folders, left_out, listed = [], [], [], 0
    while waiting:
        folder, patterns = waiting.popleft()
        listing = files.listing(folder, limit=MOST_LISTED)
        if (listed := listed + listing.total) > MOST_LISTED:
            raise ToolError(f"{quoted(top)} has too many entries to search: name the files.")
        folders.append(Fingerprint(path=folder, kind="folder", digest=listing.digest))
        for entry in listing.entries:
            name, is_folder = posixpath.basename(entry.path), entry.kind == "folder"
            steps = [step for parts in patterns for step in _after(name, parts)]
            fitting = [it for it in steps if is_folder or not it[1]]
            remains = {parts for by, parts in fitting if _may_match(by, name)}
            if entry.kind == "file" and remains:
                found.append(entry.path)
            elif is_folder and not entry.link and (deeper := remains - {()}):
                waiting.append((entry.path, deeper))
            elif fitting:
                left_out.append(entry.path + "/" * is_folder)
    return Matches(sorted(found), tuple(folders), tuple(left_out))


def _after(name: str, parts: Sequence[str]) -> list[tuple[str, tuple[str, ...]]]:
    """Each part that can stand for this name, with the parts that then remain."""
    if parts[0] == "**":
        return [("**", tuple(parts)), *_after(name, parts[1:])]
    readings = parts[0], parts[0].replace("[", "[[]")  # Brackets are common in names.
    fits = any(fnmatchcase(name.casefold(), each.casefold()) for each in readings)
    return [(parts[0], tuple(parts[1:]))] * fits


def _may_match(part: str, name: str) -> bool:
    return part.startswith(HIDDEN) or not name.startswith(HIDDEN)
