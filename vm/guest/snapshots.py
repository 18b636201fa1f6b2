"""Incremental copies of a folder tree. Runs beside the desktop, out of its reach."""

from __future__ import annotations

import json
import os
import shutil
import sqlite3
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from . import disk
from .files import remove, stamp
from .operations import Call, Refusal, operation
from .pack import READ, Pack, contents, data_ranges, write_at
from .tracking import Tracker

DISK, STORE = "/disk", "/store"
CACHE = f"{DISK}/home/user/.cache"
KEPT_KINDS = {stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK}
MAX_LINKS = 40
LEFT_FREE, ROOM_CHECKED_EVERY = 256 * 2**20, 32 * 2**20
SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS versions (taken INTEGER, path BLOB, entry TEXT);
CREATE INDEX IF NOT EXISTS by_path ON versions (path, taken);
CREATE TABLE IF NOT EXISTS names (taken INTEGER PRIMARY KEY, name TEXT);
-- What others did to the disk after the checkpoint `taken`. Going back keeps it.
CREATE TABLE IF NOT EXISTS outside (taken INTEGER, path BLOB, entry TEXT);
"""

Entry = dict[str, Any]
_one_at_a_time = threading.Lock()


class Store:
    def __init__(self) -> None:
        self.db = sqlite3.connect(f"{STORE}/index.sqlite", check_same_thread=False)
        self.db.executescript(SCHEMA)
        self.pack = Pack(f"{STORE}/pack", self.db)
        self._trackers: dict[str, Tracker] = {}
        self._room_checked_at = self.pack.size

    def trackers(self) -> list[Tracker]:
        """One for each top folder, so that a new folder in /tmp costs no walk of the home."""
        if not self._trackers:
            query = "SELECT path, entry, max(taken) FROM versions GROUP BY path"
            for name, entry, _ in self.db.execute(query):
                if entry:
                    path = os.fsdecode(name)
                    self._tracker(path.split("/", 3)[2]).stamps[path] = json.loads(entry)["stamp"]
        for name in os.listdir(DISK):
            self._tracker(name)
        return list(self._trackers.values())

    def _tracker(self, top: str) -> Tracker:
        if top not in self._trackers:
            self._trackers[top] = Tracker(f"{DISK}/{top}", _kept_stamp, _skips, watchable=True)
        return self._trackers[top]

    def recover(self) -> None:
        """After a transaction that was not committed."""
        self._trackers = {}
        self.pack.recover()

    def state(self, taken: float = float("inf")) -> dict[str, Entry]:
        query = "SELECT path, entry, max(taken) FROM versions WHERE taken <= ? GROUP BY path"
        rows = self.db.execute(query, (taken,))
        return {os.fsdecode(path): json.loads(entry) for path, entry, _ in rows if entry}

    def note(self, table: str, taken: int | None, path: str, entry: Entry | None) -> None:
        row = (taken, os.fsencode(path), entry and json.dumps(entry))
        self.db.execute(f"INSERT INTO {table} VALUES (?, ?, ?)", row)

    def keep(self, call: Call, path: str, status: os.stat_result) -> Entry | None:
        """None if it has gone, or has become something else, since `status` was read."""

        def check() -> None:
            if call.cancelled.is_set():
                raise Refusal("Cancelled.")
            if abs(self.pack.size - self._room_checked_at) > ROOM_CHECKED_EVERY:
                self._room_checked_at = self.pack.size
                if shutil.disk_usage(STORE).free < LEFT_FREE:
                    raise Refusal("No space left on the host's disk.")

        try:
            if stat.S_ISDIR(status.st_mode):
                return _entry(status)
            if stat.S_ISLNK(status.st_mode):
                return {**_entry(status), "link": os.readlink(path)}
            file = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        except OSError:
            return None
        try:
            status = os.fstat(file)
            if not stat.S_ISREG(status.st_mode):
                return None
            disk.expose_later_writes(file)
            before = self.pack.size
            pieces = self.pack.add(file, status.st_size, check)
            size = min(status.st_size, os.fstat(file).st_size)
        finally:
            os.close(file)
        if status.st_size > READ and not os.path.lexists(path):
            self.pack.forget_from(before)
            return None
        size = max(size, pieces[-1][0] + pieces[-1][2]) if pieces else size
        return {**_entry(status), "size": size, "pieces": pieces}

    def size(self, entry: Entry) -> int:
        return os.path.getsize(entry["copy"]) if "copy" in entry else int(entry["size"])

    def contents(self, entry: Entry) -> Iterator[tuple[int, bytes]]:
        if "pieces" in entry:
            yield from contents(self.pack.file, entry["pieces"])
            return
        # Version 0.1 kept each file as a whole copy.
        with open(entry["copy"], "rb") as copy:
            ranges = data_ranges(copy.fileno(), self.size(entry))
            yield from contents(
                copy.fileno(), [[start, start, end - start] for start, end in ranges]
            )


_store = cache(Store)


@contextmanager
def transaction() -> Iterator[Store]:
    with _one_at_a_time:
        store = _store()
        try:
            with store.db:
                yield store
        except BaseException:
            store.recover()
            raise


def _skips(path: str, name: str) -> bool:
    return path == CACHE and os.path.isdir(path) and not os.path.islink(path)


def _kept_stamp(status: os.stat_result) -> str:
    return stamp(status) if stat.S_IFMT(status.st_mode) in KEPT_KINDS else ""


def walk() -> Iterator[tuple[str, os.stat_result]]:
    for path, status in disk.walk(DISK, skips=lambda at: _skips(at.path, at.name)):
        if stat.S_IFMT(status.st_mode) in KEPT_KINDS:
            yield path, status


def _entry(status: os.stat_result) -> Entry:
    entry = {"stamp": stamp(status), "mode": status.st_mode, "mtime": status.st_mtime_ns}
    owner = status.st_uid, status.st_gid
    return entry if owner == _user() else {**entry, "owner": owner}


@cache
def _user() -> tuple[int, int]:
    """Only a container has files of anyone else."""
    status = os.stat(DISK)
    return status.st_uid, status.st_gid


@operation(repeatable=True)
def take(call: Call, name: str, held: list[int] | None) -> bool:
    """Returns whether the next will be quicker if it is told which files are `held` open."""
    with transaction() as store:
        taken = store.db.execute("INSERT INTO names (name) VALUES (?)", (name,)).lastrowid
        for tracker in (trackers := store.trackers()):
            for path, status, _ in tracker.changes(held):
                entry = store.keep(call, path, status) if status else None
                store.note("versions", taken, path, entry)
                if status and not entry:
                    tracker.doubt(path)
    return any(tracker.is_watching for tracker in trackers)


@operation(repeatable=True)
def read(call: Call, name: str, path: str, limit: int) -> bool:
    """Whether the checkpoint holds this file. Its bytes are the payload."""
    with transaction() as store:
        if not (entry := _find(store, name, path)):
            return False
        if not stat.S_ISREG(entry["mode"]):
            raise Refusal("it was not a file")
        if store.size(entry) > limit:
            raise Refusal(f"it is larger than the limit of {limit:,} bytes")
        whole = bytearray(store.size(entry))
        for offset, data in store.contents(entry):
            whole[offset : offset + len(data)] = data
    call.reply_payload = bytes(whole)
    return True


def _find(store: Store, name: str, path: str) -> Entry | None:
    """Follows links as they were then."""
    query = (
        "SELECT entry FROM versions WHERE path = ? AND taken <= "
        "(SELECT max(taken) FROM names WHERE name = ?) ORDER BY taken DESC LIMIT 1"
    )
    reached, ahead, links, entry = "/", path.split("/")[::-1], 0, None
    while ahead and links <= MAX_LINKS:
        here = os.path.normpath(os.path.join(reached, ahead.pop()))
        if DISK + here == CACHE or not os.path.lexists(f"{DISK}/{here.split('/')[1]}"):
            raise Refusal("checkpoints do not hold that folder")
        row = store.db.execute(query, (os.fsencode(DISK + here), name)).fetchone()
        entry = json.loads(row[0]) if row and row[0] else None
        if entry and "link" in entry:
            reached, links = "/" if entry["link"].startswith("/") else reached, links + 1
            ahead += entry["link"].split("/")[::-1]
        else:
            reached = here
    return None if ahead else entry


@operation(repeatable=True)
def restore(call: Call, name: str) -> None:
    """Nothing may be running on the disk."""
    with transaction() as store:
        query = "SELECT max(taken) FROM names WHERE name = ?"
        (taken,) = store.db.execute(query, (name,)).fetchone()
        if taken is None:
            raise Refusal(f"There is no checkpoint {name}.")
        _lay_out(call, store, _with_outside_changes(store, taken))


def _with_outside_changes(store: Store, taken: int) -> dict[str, Entry]:
    wanted, order = store.state(taken), {}
    query = "SELECT rowid, path, entry FROM outside WHERE taken >= ? ORDER BY rowid"
    for number, name, entry in store.db.execute(query, (taken,)):
        wanted.pop(path := os.fsdecode(name), None)
        order[path] = number
        if entry:
            wanted[path] = json.loads(entry)
    # All that stays needs its folders, unless others have since put a file in the place of one.
    for path in sorted(wanted) if order else ():
        folder, lacking = path, []
        while (folder := os.path.dirname(folder)) != DISK:
            if folder in wanted and stat.S_ISDIR(wanted[folder]["mode"]):
                continue
            if folder in wanted and order.get(folder, 0) > order.get(path, 0):
                del wanted[path]
                break
            lacking.append(folder)
        else:
            wanted.update((folder, _folder_as_it_is(folder)) for folder in lacking)
    return wanted


def _folder_as_it_is(path: str) -> Entry:
    is_there = os.path.isdir(path) and not os.path.islink(path)
    return _entry(os.stat(path if is_there else DISK))


def _lay_out(call: Call, store: Store, wanted: dict[str, Entry]) -> None:
    for path, status in list(walk()):
        entry = wanted.get(path)
        if entry and entry["stamp"] == stamp(status) and not stat.S_ISDIR(status.st_mode):
            del wanted[path]
        elif not (entry and stat.S_ISDIR(entry["mode"]) and stat.S_ISDIR(status.st_mode)):
            remove(call, path)
    for path, entry in sorted(wanted.items()):
        if stat.S_ISDIR(entry["mode"]) and os.path.isdir(path):
            continue
        remove(call, path)
        if stat.S_ISLNK(entry["mode"]):
            os.symlink(entry["link"], path)
        elif stat.S_ISDIR(entry["mode"]):
            os.mkdir(path)
        else:
            with open(path, "xb") as file:
                file.truncate(store.size(entry))
                for offset, data in store.contents(entry):
                    write_at(file.fileno(), data, offset)
        os.lchown(path, *_user())
    for path, entry in wanted.items():
        if "owner" in entry:
            with suppress(OSError):  # A sandbox has no other users to give it to.
                os.lchown(path, *entry["owner"])
        if "link" not in entry:
            os.chmod(path, stat.S_IMODE(entry["mode"]))
        os.utime(path, ns=(entry["mtime"], entry["mtime"]), follow_symlinks=False)
