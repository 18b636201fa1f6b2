"""How much the sandbox's files have grown, on the host's disk or in its memory."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress

from .. import disk
from .process_trees import ProcessTree

LEAST_FILE = 16 * 2**10
"""What an empty file counts as: a file system has about one inode for this many bytes."""


def amount(size: float) -> str:
    return f"{size / 2**30:.1f} GiB" if size >= 2**30 else f"{size / 2**20:.0f} MiB"


class Quota:
    def __init__(self, roots: list[str], cap: int, reserve: int, title: str) -> None:
        """`reserve` is what must stay free on the file system, whatever the cap."""
        self.roots, self.cap, self.reserve, self.title = roots, cap, reserve, title
        self.device = os.stat(roots[0]).st_dev
        self._grace = min(cap // 8, 64 * 2**20)
        self._free, self._inodes = self._room()
        self._base = self.used = self._measure(())
        self._allowed, self._with_room, self._unmeasured = self._base + cap, self.used, 0

    def poll(self) -> int:
        """How much fuller the file system has become, which others on the host may have caused."""
        free, inodes = self._room()
        growth = max(0, self._free - free, (self._inodes - inodes) * LEAST_FILE)
        self._free, self._inodes = free, inodes
        self._unmeasured += growth
        return growth

    @property
    def may_be_over(self) -> bool:
        below_cap = self._unmeasured <= max(self._allowed - self.used, self._grace // 8)
        return not (below_cap and (self._free >= self.reserve or self._unmeasured <= self._grace))

    def excess(self, trees: Iterable[ProcessTree]) -> str:
        """Measures the files, and says which cap they are past, if any."""
        self.used, self._unmeasured = self._measure(trees), 0
        if self.used > self._allowed:
            return f"the sandbox's cap of {amount(self.cap)} on {self.title}"
        self._allowed = max(self._base + self.cap, min(self._allowed, self.used + self._grace))
        if self._free >= self.reserve or self.used < self._with_room:
            self._with_room = self.used
        elif self.used > self._with_room + self._grace:
            return f"the sandbox's disk cap, which keeps {amount(self.reserve)} of the host's free"
        return ""

    def remove_runaways(self, held: set[int], since: float) -> list[str]:
        """Big files that were made `since`, and are unfinished or past the cap all alone."""
        removed = []
        for path, status in self._big:
            size = status.st_blocks * 512
            if (status.st_ino in held or size >= self.cap) and disk.born(path) >= since:
                with suppress(OSError):
                    os.unlink(path)
                    removed.append(path)
        return removed

    def reset(self, trees: Iterable[ProcessTree], *, excused: bool) -> None:
        """Later commands get a little room to clear up in, or the whole cap if `excused`."""
        self.used = self._with_room = self._measure(trees)
        self._base = self.used if excused else self._base
        self._allowed = max(self._base + self.cap, self.used + self._grace)

    def _room(self) -> tuple[int, int]:
        status = os.statvfs(self.roots[0])
        return status.f_bavail * status.f_frsize, status.f_favail

    def _measure(self, trees: Iterable[ProcessTree]) -> int:
        deleted = (file for tree in trees for file in tree.files() if not file[1].st_nlink)
        total, linked, self._big = 0, set(), []
        for files in (disk.walk(*self.roots), deleted):
            for path, status in files:
                if status.st_dev != self.device or status.st_ino in linked:
                    continue
                if status.st_nlink != 1:
                    linked.add(status.st_ino)
                total += (size := max(status.st_blocks * 512, LEAST_FILE))
                if size >= min(self.cap, self.reserve or self.cap) // 4 and status.st_nlink:
                    self._big.append((path, status))
        return total
