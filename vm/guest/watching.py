"""Tells which files changed while a command ran.

The kernel reports each change, so only the first command pays for a look through the folders.
"""

from __future__ import annotations

import os
import re
import struct
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import translate
from pathlib import Path
from typing import Any

from .files import is_unwatched
from .operations import Call, on_detach, operation
from .tree import app_state

MODIFY, ATTRIB, MOVED_FROM, MOVED_TO, CREATE, DELETE = 0x2, 0x4, 0x40, 0x80, 0x100, 0x200
OVERFLOW, IGNORED, IS_FOLDER = 0x4000, 0x8000, 0x40000000
ONLY_FOLDER, NO_LINKS, NOT_UNLINKED = 0x1000000, 0x2000000, 0x4000000
EVENTS = MODIFY | ATTRIB | MOVED_FROM | MOVED_TO | CREATE | DELETE
EVENT = struct.Struct("iIII")
SHARED = ("/tmp", "/var/tmp", "/opt", "/srv")
SCRATCH = re.compile(
    "|".join(
        translate(name)
        for name in (
            *(".git", "lu*.tmp", "OSL_PIPE_*", ".X*-lock", ".*-unix", "hsperfdata_*", "dbus-*"),
            *(".org.chromium.*", "org.chromium.*", ".com.google.Chrome.*", "systemd-private-*"),
            "*.osl-tmp",  # What LibreOffice calls a file for the moment of saving over it.
        )
    )
)
MOST_FOLDERS = 100_000
LOOKING_S = 3.0
LOOKING_ON_S = 0.02
"""Before each later command, until all folders have been seen."""
SHOWN = 10
DEEPEST = 50


class Changes:
    """Those since it was made. A folder's path ends with a slash."""

    def __init__(self, watch: Watch | None = None) -> None:
        self.began, self.whole = time.time(), True
        self.is_new: dict[str, bool] = {}
        self._watch = watch

    def end(self, *, by_office: bool = False) -> dict[str, Any]:
        if self._watch:
            self._watch.end(self)
        there = {path for path in self.is_new if os.path.lexists(path)}
        gone = [path for path, is_new in self.is_new.items() if not (is_new or path in there)]
        in_office: list[str] = []
        if there and self._watch and not by_office:
            from .office.documents import note_written

            with suppress(Exception):  # Whatever ails the desktop, the command's result is due.
                in_office = note_written(there, self._watch.slowness)
        return {
            "written": summed_up(there),
            "deleted": summed_up(gone),
            "whole": self.whole,
            "in_office": in_office,
        }


def summed_up(paths: Iterable[str]) -> list[tuple[str, int]]:
    """At most a few paths, each with the number of files that it stands for, or 0 if itself.

    Folders are opened from the top, the small ones first, so that no crowd hides a single file.
    """
    tree: dict[str, Any] = {}
    for path in paths:
        node = tree
        for name in path.split("/", DEEPEST)[1:]:
            node = node.setdefault(name, {})

    def count(node: dict[str, Any]) -> int:
        return sum(count(child) if child else bool(name) for name, child in node.items())

    shown, waiting = {"": count(tree)}, [("", tree)] if tree else []
    while waiting:
        folder, node = waiting.pop()
        inner = {f"{folder}/{name}": child for name, child in node.items() if name}
        if inner and len(shown) + len(inner) - 1 <= SHOWN:
            del shown[folder]
            shown.update({path: count(child) if child else -1 for path, child in inner.items()})
            waiting += [(path, child) for path, child in inner.items() if child]
            waiting.sort(key=lambda each: -shown[each[0]])
    named = ((path + "/" * (files >= 0), max(files, 0)) for path, files in shown.items())
    return sorted(named) if tree else []


def _is_within(path: str, folders: set[str]) -> bool:
    while folders and path and path not in folders:
        path = path.rpartition("/")[0]
    return path in folders


class Watch:
    def __init__(self, slowness: float) -> None:
        import ctypes

        self._libc, self.slowness = ctypes.CDLL(None), slowness
        # The user's other programs draw on the same allowance.
        allowed = int(Path("/proc/sys/fs/inotify/max_user_watches").read_text())
        self._room, self._skipped = min(allowed // 2, MOST_FOLDERS), app_state()
        self._queue = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._queue < 0:
            raise OSError("inotify is not to be had")
        self._folders: dict[int, str] = {}
        self._roots: set[str] = set()
        self._listeners: list[Changes] = []
        self._unseen: list[str] = []
        self._whole = True

    def begin(self, roots: list[str]) -> Changes:
        """The caller holds the lock."""
        self._read()
        if fresh := [root for root in roots if root not in self._roots]:
            self._roots.update(fresh)
            self._add(fresh)
        elif self._unseen:
            rest, self._unseen = self._unseen, []
            self._add(rest, seconds=LOOKING_ON_S)
        self._listeners.append(changes := Changes(self))
        return changes

    def end(self, changes: Changes) -> None:
        with _lock:
            self._read()
            self._listeners.remove(changes)
        changes.whole &= self._whole and not self._unseen

    def _note(self, path: str, is_new: bool) -> None:
        for changes in self._listeners:
            changes.is_new.setdefault(path, is_new)

    def _skips(self, path: str, name: str) -> bool:
        return is_unwatched(name) or path in self._skipped or bool(SCRATCH.match(name))

    def _add(
        self, roots: list[str], since: float | None = None, seconds: float = LOOKING_S
    ) -> None:
        """The nearest folders first, in case there are too many. Notes files changed `since`."""
        waiting, deadline = deque(roots), time.monotonic() + seconds * self.slowness
        while waiting and len(self._folders) < self._room and time.monotonic() < deadline:
            folder, flags = waiting.popleft(), EVENTS | ONLY_FOLDER | NO_LINKS | NOT_UNLINKED
            number = self._libc.inotify_add_watch(self._queue, os.fsencode(folder), flags)
            if number < 0:
                self._whole &= not (os.path.isdir(folder) and os.access(folder, os.R_OK))
                continue
            self._folders[number] = folder
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    is_folder = entry.is_dir(follow_symlinks=False)
                    if (since is None and not is_folder) or self._skips(entry.path, entry.name):
                        continue
                    if is_folder:
                        waiting.append(entry.path)
                    elif not since or entry.stat(follow_symlinks=False).st_ctime >= since:
                        self._note(entry.path, True)
        if len(self._folders) < self._room:
            self._unseen += waiting
        else:
            self._whole = False

    def _read(self) -> None:
        arrived, overflowed = [], False
        left: set[str] = set()
        for number, kind, name in self._events():
            overflowed |= bool(kind & OVERFLOW)
            folder = self._folders.get(number)
            if kind & IGNORED:
                self._folders.pop(number, None)
            if not (name and folder) or _is_within(folder, left):
                continue
            path, is_folder = f"{folder}/{name}", bool(kind & IS_FOLDER)
            if self._skips(path, name) or (is_folder and kind & ATTRIB):
                continue
            self._note(path + "/" * is_folder, bool(kind & CREATE))
            if is_folder and kind & MOVED_FROM:
                left.add(path)
            elif is_folder and kind & (CREATE | MOVED_TO):
                arrived.append(path)
        for number, folder in list(self._folders.items()) if left else ():
            if _is_within(folder, left):
                self._libc.inotify_rm_watch(self._queue, number)
                del self._folders[number]
        self._add(arrived, 0 if self._listeners else None)
        if overflowed:
            self._look_again()

    def _events(self) -> Iterator[tuple[int, int, str]]:
        """The watch, what happened, and the name that it happened to."""
        data, at = b"", 0
        with suppress(OSError):
            data = os.read(self._queue, 2**16)
            if len(data) > 2**15:  # Only once more: a busy program would never let it end.
                data += os.read(self._queue, 2**23)
        while at < len(data):
            number, kind, _, size = EVENT.unpack_from(data, at)
            at += EVENT.size + size
            yield number, kind, os.fsdecode(data[at - size : at].rstrip(b"\0"))

    def _look_again(self) -> None:
        """The kernel has dropped reports. Times show what was written, but not what is gone."""
        for changes in self._listeners:
            changes.whole = False
        self._folders, self._unseen = {}, []
        # Files are stamped from a clock that lags by a tick.
        began = [changes.began - 0.01 for changes in self._listeners]
        self._add(sorted(self._roots), min(began, default=None))

    def close(self) -> None:
        os.close(self._queue)
        self._queue = -1


_lock = threading.Lock()
_watch: Watch | None = None


def begin(call: Call, folder: str) -> Changes:
    """Covers the home folder, `folder` and those that all may write in. Linux only."""
    global _watch
    with _lock, suppress(OSError):
        if sys.platform == "linux":
            _watch = _watch or Watch(call.slowness)
            roots = [os.path.realpath(each) for each in (os.path.expanduser("~"), folder, *SHARED)]
            return _watch.begin([root for root in dict.fromkeys(roots) if root != "/"])
    return Changes()


@operation(repeatable=True)
def prepare(call: Call, folder: str) -> None:
    """Looks through the folders while the model is still thinking."""
    threading.Thread(target=lambda: begin(call, folder).end(), daemon=True).start()


@on_detach
def _stop_watching() -> None:
    global _watch
    with _lock:
        if _watch:
            _watch.close()
        _watch = None
