"""Lists whole folder trees: what they hold, and what has changed in them."""

from __future__ import annotations

import json
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .files import file_digest, is_app_litter, remove, stamp
from .operations import Call, operation

CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"}
_last: dict[str, dict[str, str]] = {}


def _walk(roots: list[str], skipped: set[str]) -> Iterator[os.DirEntry[str]]:
    folders = list(roots)
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                name = entry.name
                if entry.path in skipped or name in CACHES:
                    continue
                if name[0] == "." and (is_app_litter(name) or name.startswith(".longdesk-")):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                yield entry


@operation(repeatable=True)
def changes(call: Call, roots: list[str], skipped: list[str], since: str, token: str) -> Any:
    """Stamps of the files that differ from the scan named `since`, or of all if that is unknown."""
    now = {}
    for entry in _walk(roots, set(skipped)):
        try:
            if not entry.is_dir(follow_symlinks=False):
                kind = "f" if entry.is_file(follow_symlinks=False) else "-"
                now[entry.path] = f"{kind} {stamp(entry.stat(follow_symlinks=False))}"
        except OSError:
            continue
    before = _last.get(since)
    _last.clear()
    _last[token] = now
    if before is None:
        return {"whole": True, "stamps": now}
    different = {path: mark for path, mark in now.items() if before.get(path) != mark}
    return {"whole": False, "stamps": {**dict.fromkeys(before.keys() - now, ""), **different}}


@operation(repeatable=True)
def read_small(call: Call, paths: list[str], limit: int) -> None:
    """Many files in one reply: a line with each one's size and whether it is executable, then
    the bytes of those within the limit. A link or anything else that is no file has no size."""
    found, contents = [], []
    for path in paths:
        entry: tuple[int | None, bool] = (None, False)
        with suppress(OSError):
            status = os.lstat(path)
            if stat.S_ISREG(status.st_mode):
                with open(path, "rb") as file:
                    data = file.read(limit + 1)
                size = len(data) if len(data) <= limit else max(len(data), status.st_size)
                contents.append(data if size <= limit else b"")
                entry = (size, bool(status.st_mode & stat.S_IXUSR))
        found.append(entry)
    call.reply_payload = b"".join([json.dumps(found).encode(), b"\n", *contents])


@operation(repeatable=True)
def manifest(call: Call, root: str) -> dict[str, list[Any]]:
    """By path from the root: the kind, the mode, and the digest or a link's target."""
    inside = [] if os.path.islink(root) else [entry.path for entry in _walk([root], set())]
    found = {}
    for path in (root, *inside):
        try:
            mode = os.lstat(path).st_mode
        except OSError:
            continue
        entry = ["folder" if stat.S_ISDIR(mode) else "other", stat.S_IMODE(mode), ""]
        with suppress(OSError):
            if stat.S_ISLNK(mode):
                entry = ["link", 0, os.readlink(path)]
            elif stat.S_ISREG(mode):
                entry = ["file", stat.S_IMODE(mode), file_digest(call, path)]
        found[path[len(root) :]] = entry
    return found


@operation(repeatable=True)
def real_path(call: Call, path: str) -> str:
    return os.path.realpath(path)


@operation(repeatable=True)
def reset(call: Call, path: str, kind: str, mode: int, link: str) -> None:
    """Make the path a folder or a link again, or clear it for a file."""
    if kind == "folder" and os.path.isdir(path) and not os.path.islink(path):
        os.chmod(path, mode)
        return
    remove(call, path)
    if kind == "folder":
        os.makedirs(path)
        os.chmod(path, mode)
    elif kind == "link":
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.symlink(link, path)
