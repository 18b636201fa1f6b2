"""Looks at a folder tree that programs are changing meanwhile."""

from __future__ import annotations

import os
import stat
import struct
import sys
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import filterfalse

if sys.platform == "win32":
    from .win32.files import scandir, status
else:
    scandir, status = os.scandir, os.stat

AT_FDCWD, AT_SYMLINK_NOFOLLOW, STATX_BTIME = -100, 0x100, 0x800
STATX = struct.Struct("=I76xqI164x")
"""Of `struct statx`, the mask and the time of birth."""


def slashed(path: str) -> str:
    """As the host spells it: `C:/Users/me` on Windows."""
    return path.replace(os.sep, "/")


def real(path: str) -> str:
    return slashed(os.path.realpath(path))


def as_stored(path: str) -> str:
    """macOS and Windows find a file under any case, and macOS under either form of an accent."""
    folder, name = os.path.split(path)
    if sys.platform == "linux" or not name:
        return path
    with suppress(OSError):
        if os.path.lexists(path) and name not in (names := os.listdir(folder)):
            name = next((each for each in names if _folded(each) == _folded(name)), name)
    return slashed(os.path.join(as_stored(folder), name))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def walk(
    *roots: str, skips: Callable[[os.DirEntry[str]], bool] | None = None
) -> Iterator[tuple[str, os.stat_result]]:
    """A folder comes before what it holds."""
    folders = list(roots)
    while folders:
        with suppress(OSError), scandir(folders.pop()) as entries:
            for entry in filterfalse(skips, entries) if skips else entries:
                try:
                    found = entry.stat(follow_symlinks=False)
                except OSError:
                    continue
                if stat.S_ISDIR(found.st_mode):
                    folders.append(entry.path)
                yield entry.path, found


def born(path: str) -> float:
    """When the file was made, or 0 if the file system does not say. Linux only."""
    import ctypes

    answer = ctypes.create_string_buffer(STATX.size)
    ctypes.pythonapi.statx(AT_FDCWD, os.fsencode(path), AT_SYMLINK_NOFOLLOW, STATX_BTIME, answer)
    mask, seconds, nanoseconds = STATX.unpack(answer.raw)
    return float(seconds + nanoseconds / 1e9) if mask & STATX_BTIME else 0.0
