"""Incremental copies of a folder tree. Runs beside the sandbox, out of its reach."""

from __future__ import annotations

import json
import os
import shutil
import sqlite3
import stat
import subprocess
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache
from typing import Any

from .files import remove, stamp
from .operations import Call, Refusal, operation

DISK, STORE = "/disk", "/store"
SKIPPED = {f"{DISK}/home/user/.cache"}
LARGE = 8 * 2**20
SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS versions (taken INTEGER, path BLOB, entry TEXT);
CREATE INDEX IF NOT EXISTS by_path ON versions (path, taken);
CREATE TABLE IF NOT EXISTS names (taken INTEGER PRIMARY KEY, name TEXT);
"""


class Store:
    def __init__(self) -> None:
        self.db = sqlite3.connect(f"{STORE}/index.sqlite", check_same_thread=False)
        self.db.executescript(SCHEMA)
        self.stamps = {path: entry["stamp"] for path, entry in self.state().items()}

    def state(self, taken: float = float("inf")) -> dict[str, dict[str, Any]]:
        query = "SELECT path, entry, max(taken) FROM versions WHERE taken <= ? GROUP BY path"
        rows = self.db.execute(query, (taken,))
        return {os.fsdecode(path): json.loads(entry) for path, entry, _ in rows if entry}

    def take(self, call: Call, name: str) -> None:
        stamps: dict[str, str] = {}
        rows: list[tuple[str, str | None]] = []
        with self.db:
            taken = self.db.execute("INSERT INTO names (name) VALUES (?)", (name,)).lastrowid
            for path, status in _walk():
                now = stamp(status)
                if self.stamps.get(path) != now:
                    if call.cancelled.is_set():
                        raise Refusal("Cancelled.")
                    try:
                        entry = _keep(path, status, f"{STORE}/{taken}/{len(rows)}")
                    except (FileNotFoundError, PermissionError):
                        continue
                    rows.append((path, json.dumps(entry)))
                stamps[path] = now
            rows += [(path, None) for path in self.stamps.keys() - stamps.keys()]
            self.db.executemany(
                "INSERT INTO versions VALUES (?, ?, ?)",
                ((taken, os.fsencode(path), entry) for path, entry in rows),
            )
        self.stamps = stamps


@cache
def _store() -> Store:
    return Store()


def _walk() -> Iterator[tuple[str, os.stat_result]]:
    folders = [DISK]
    while folders:
        with suppress(OSError), closing(os.scandir(folders.pop())) as entries:
            for entry in entries:
                try:
                    status = entry.stat(follow_symlinks=False)
                except OSError:
                    continue
                if stat.S_ISDIR(status.st_mode):
                    if entry.path in SKIPPED:
                        continue
                    folders.append(entry.path)
                elif not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
                    continue
                yield entry.path, status


def _keep(path: str, status: os.stat_result, copy: str) -> dict[str, Any]:
    entry = {"stamp": stamp(status), "mode": status.st_mode, "mtime": status.st_mtime_ns}
    if stat.S_ISLNK(status.st_mode):
        entry["link"] = os.readlink(path)
    elif stat.S_ISREG(status.st_mode):
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        _copy(path, copy)
        entry["copy"] = copy
    return entry


def _copy(source: str, target: str) -> None:
    if os.path.getsize(source) < LARGE:
        shutil.copyfile(source, target)
        return
    # cp shares blocks where the file system can, and keeps holes as holes.
    done = subprocess.run(["cp", "--reflink=auto", source, target], capture_output=True, text=True)
    if done.returncode:
        raise Refusal(done.stderr.strip())


@operation(repeatable=True)
def take(call: Call, name: str) -> None:
    _store().take(call, name)


@operation(repeatable=True)
def read(call: Call, name: str, path: str, limit: int) -> bool:
    """Whether the checkpoint holds this file, within the limit. Its bytes are the payload."""
    query = (
        "SELECT entry FROM versions WHERE path = ? AND taken <= "
        "(SELECT max(taken) FROM names WHERE name = ?) ORDER BY taken DESC LIMIT 1"
    )
    row = _store().db.execute(query, (os.fsencode(DISK + path), name)).fetchone()
    copy = json.loads(row[0]).get("copy") if row and row[0] else None
    if not copy or os.path.getsize(copy) > limit:
        return False
    with open(copy, "rb") as file:
        call.reply_payload = file.read()
    return True


@operation(repeatable=True)
def restore(call: Call, name: str) -> None:
    """Nothing may be running on the disk."""
    store = _store()
    (taken,) = store.db.execute("SELECT max(taken) FROM names WHERE name = ?", (name,)).fetchone()
    if taken is None:
        raise Refusal(f"There is no checkpoint {name}.")
    wanted, owner = store.state(taken), os.stat(DISK)
    for path, status in list(_walk()):
        entry = wanted.get(path)
        if entry and entry["stamp"] == stamp(status) and not stat.S_ISDIR(status.st_mode):
            del wanted[path]
        elif not (entry and stat.S_ISDIR(entry["mode"]) and stat.S_ISDIR(status.st_mode)):
            remove(call, path)
    for path, entry in sorted(wanted.items()):
        if stat.S_ISDIR(entry["mode"]) and os.path.isdir(path):
            continue
        remove(call, path)
        if "link" in entry:
            os.symlink(entry["link"], path)
        elif "copy" in entry:
            _copy(entry["copy"], path)
        else:
            os.mkdir(path)
        os.lchown(path, owner.st_uid, owner.st_gid)
    for path, entry in wanted.items():
        if "link" not in entry:
            os.chmod(path, stat.S_IMODE(entry["mode"]))
            os.utime(path, ns=(entry["mtime"], entry["mtime"]))
