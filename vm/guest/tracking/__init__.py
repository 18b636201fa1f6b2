"""Finds what has changed in a folder tree, for the scan after a round and for checkpoints.

The kernel's reports only say which files are worth a look. Whenever they might leave one out, the
whole tree is walked instead, so both ways give the same answer.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from .. import disk
from .reports import MOST_INODES, Reports

WORTH_WATCHING = 5000
"""A tree of fewer files is walked in less time than it takes to ask which files are open."""


class Change(NamedTuple):
    path: str
    status: os.stat_result | None
    """None if it is gone."""
    old_stamp: str


class Tracker:
    """Of `root` and all in it. No hard link may lead out of a tree that is `watchable`."""

    def __init__(
        self,
        root: str,
        stamp: Callable[[os.stat_result], str],
        skips: Callable[[str, str], bool],
        *,
        watchable: bool,
    ) -> None:
        """`skips` is given a path and its last name. What has an empty stamp is left out too."""
        self.stamps: dict[str, str] = {}
        self._root, self._stamp, self._skips = root, stamp, skips
        self._reports = Reports(root) if watchable else None
        self._by_inode: dict[int, str] = {}
        self._always: set[str] = set()
        """Files that their inode does not lead to, since they share it or it is too large."""

    @property
    def is_watching(self) -> bool:
        return bool(self._reports and self._reports.is_complete)

    def changes(self, held: list[int] | None) -> Iterator[Change]:
        """Since the last call, which must have been read to its end.

        `held` is what `held_open` has just said. Without it, the whole tree is walked.
        """
        news = self._reports.read() if self._reports else None
        if news is None or held is None:
            return self._walk()
        paths = {self._by_inode.get(inode, "") for inode in (*news.inodes, *held)} - {""}
        for inode, name in news.names:
            # A folder that is not known is a skipped one.
            if (folder := self._by_inode.get(inode)) and not self._skips(f"{folder}/{name}", name):
                paths.add(f"{folder}/{name}")
        return self._look_at(paths | self._always)

    def doubt(self, path: str) -> None:
        """It counts as changed the next time too."""
        self.stamps[path] = "?"
        self._always.add(path)

    def _walk(self) -> Iterator[Change]:
        if self._reports and len(self.stamps) >= WORTH_WATCHING:
            self._reports.cover()
        before, is_watching = self.stamps, self.is_watching
        self.stamps, self._by_inode, self._always = {}, {}, set()
        stamps, stamp = self.stamps, self._stamp
        for path, status in self._everything():
            if now := stamp(status):
                stamps[path] = now
                if is_watching:
                    self._index(path, status)
                if now != (old := before.pop(path, "")):
                    yield Change(path, status, old)
        yield from (Change(path, None, old) for path, old in before.items())

    def _everything(self) -> Iterator[tuple[str, os.stat_result]]:
        with suppress(OSError):
            yield self._root, os.lstat(self._root)
        yield from disk.walk(self._root, skips=lambda at: self._skips(at.path, at.name))

    def _look_at(self, paths: set[str]) -> Iterator[Change]:
        self._always, folders = set(), {os.path.dirname(self._root)}
        for path in sorted(paths):
            status, now, folder = None, "", os.path.dirname(path)
            # A link may have taken the place of its folder.
            if folder in folders or os.path.realpath(folder) == folder:
                folders.add(folder)
                with suppress(OSError):
                    now = self._stamp(status := os.lstat(path))
            old = self.stamps.pop(path, "")
            if status and now:
                self.stamps[path] = now
                self._index(path, status)
            if now != old:
                yield Change(path, status if now else None, old)

    def _index(self, path: str, status: os.stat_result) -> None:
        self._by_inode[status.st_ino] = path
        if (status.st_nlink > 1 and not stat.S_ISDIR(status.st_mode)) or (
            status.st_ino >= MOST_INODES
        ):
            self._always.add(path)
