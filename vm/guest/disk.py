"""Looks at a folder tree that programs are changing meanwhile."""

from __future__ import annotations

import os
import stat
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import filterfalse

AT_FDCWD, AT_SYMLINK_NOFOLLOW, STATX_BTIME = -100, 0x100, 0x800
STATX = struct.Struct("=I76xqI164x")
"""Of `struct statx`, the mask and the time of birth."""


def walk(
    *roots: str, skips: Callable[[os.DirEntry[str]], bool] | None = None
) -> Iterator[tuple[str, os.stat_result]]:
    """A folder comes before what it holds."""
    folders = list(roots)
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in filterfalse(skips, entries) if skips else entries:
                try:
                    status = entry.stat(follow_symlinks=False)
                except OSError:
                    continue
                if stat.S_ISDIR(status.st_mode):
                    folders.append(entry.path)
                yield entry.path, status


def born(path: str) -> float:
    """When the file was made, or 0 if the file system does not say. Linux only."""
    import ctypes

    answer = ctypes.create_string_buffer(STATX.size)
    ctypes.pythonapi.statx(AT_FDCWD, os.fsencode(path), AT_SYMLINK_NOFOLLOW, STATX_BTIME, answer)
    mask, seconds, nanoseconds = STATX.unpack(answer.raw)
    return float(seconds + nanoseconds / 1e9) if mask & STATX_BTIME else 0.0
