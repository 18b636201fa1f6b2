"""Reads and writes the guest's files."""

from __future__ import annotations

import hashlib
import json
import os
import posixpath
import re
import shutil
import stat as modes
import sys
import time
from typing import Any, BinaryIO

from . import disk
from .operations import Call, Refusal, operation

CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"}
LITTER = {
    "darwin": re.compile(r"\.DS_Store|\.localized|~\$.*"),
    "win32": re.compile(r"desktop\.ini|thumbs\.db|ntuser\..*|~\$.*", re.IGNORECASE),
}.get(sys.platform)
"""What the system, its file manager and Microsoft Office keep among the user's files."""
SETTLED_NS = 2 * 10**9
_digests: dict[str, tuple[str, str]] = {}


def stamp(status: os.stat_result) -> str:
    """Changes whenever the file does: no program can set the ctime back."""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _kind(mode: int) -> str:
    return "file" if modes.S_ISREG(mode) else "folder" if modes.S_ISDIR(mode) else "other"


def open_regular(path: str) -> BinaryIO:
    # Opening a pipe blocks, and merely opening some devices has effects.
    if _kind(os.stat(path).st_mode) != "file":
        raise Refusal(f"{path} is not a regular file.")
    flags = getattr(os, "O_NONBLOCK", 0)
    file = open(path, "rb", opener=lambda name, mode: os.open(name, mode | flags))  # noqa: SIM115
    disk.expose_later_writes(file.fileno())
    return file


@operation(repeatable=True)
def stat(call: Call, path: str) -> dict[str, Any]:
    link = os.readlink(path) if os.path.islink(path) else ""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return {"path": path, "kind": "missing", "link": link}
    return {
        "path": path,
        "kind": _kind(status.st_mode),
        "link": link,
        "size": status.st_size,
        "mode": modes.S_IMODE(status.st_mode),
        "mtime": status.st_mtime,
    }


@operation(repeatable=True)
def read(call: Call, path: str, offset: int, length: int) -> None:
    with open_regular(path) as file:
        file.seek(offset)
        call.reply_payload = file.read(length) or b""


@operation(repeatable=True)
def write_part(call: Call, path: str, offset: int) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "r+b" if offset else "wb") as file:
        file.seek(offset)
        file.write(call.payload)


@operation()
def put_in_place(call: Call, part: str, path: str, mode: int | None) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole."""
    target = os.path.realpath(path)
    if os.path.exists(target):
        if not os.path.isfile(target):
            raise Refusal(f"{path} is not a regular file.")
        shutil.copymode(target, part)
    if mode is not None:
        os.chmod(part, mode)
    try:
        os.replace(part, target)
    except OSError:  # A link has led to another file system.
        shutil.move(part, target)


@operation(repeatable=True)
def remove(call: Call, path: str) -> None:
    if sys.platform == "win32" and os.path.isfile(path):
        os.chmod(path, modes.S_IWRITE)  # A read-only file cannot be deleted there.
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


@operation(repeatable=True)
def listing(call: Call, path: str, start: int, limit: int) -> dict[str, Any]:
    names = sorted(os.listdir(path))
    entries = []
    for name in names[start : start + limit]:
        try:
            entries.append(stat(call, posixpath.join(path, name)))
        except OSError:
            entries.append({"path": posixpath.join(path, name), "kind": "other"})
    return {"entries": entries, "total": len(names), "digest": _names_digest(names)}


def is_app_litter(name: str) -> bool:
    """Lock and swap files come and go while a document is merely open."""
    if LITTER and LITTER.fullmatch(name):
        return True
    return name.startswith((".~lock.", ".goutputstream-")) or (
        name.startswith(".") and name.endswith((".swp", ".swx"))
    )


def is_unwatched(name: str) -> bool:
    """What programs leave about by themselves is no change that a run has made."""
    suspect = name[:1] == "." or LITTER is not None
    return name in CACHES or (suspect and (is_app_litter(name) or name.startswith(".longdesk-")))


def _names_digest(names: list[str]) -> str:
    kept = sorted(name for name in names if not is_app_litter(name))
    return hashlib.sha256(json.dumps(kept).encode()).hexdigest()


def file_digest(call: Call, path: str) -> str:
    status = disk.status(path)
    known_stamp, known = _digests.get(path, ("", ""))
    if known_stamp == stamp(status):
        return known
    digest = hashlib.sha256()
    with open_regular(path) as file:
        for chunk in iter(lambda: file.read(2**20), b""):
            if call.cancelled.is_set():
                raise Refusal("Cancelled.")
            digest.update(chunk)
    # Clocks are coarse: a file written just now could change again under the same stamp.
    if status.st_size and time.time_ns() - status.st_ctime_ns > SETTLED_NS:
        _digests[path] = stamp(status), digest.hexdigest()
    return digest.hexdigest()


@operation(repeatable=True)
def fingerprints(call: Call, paths: list[str]) -> list[dict[str, str]]:
    found = []
    for path in paths:
        try:
            kind, digest = stat(call, path)["kind"], ""
            if kind == "file":
                digest = file_digest(call, path)
            elif kind == "folder":
                digest = _names_digest(os.listdir(path))
        except (OSError, ValueError):
            kind, digest = "other", ""
        found.append({"path": path, "kind": kind, "digest": digest})
    return found
