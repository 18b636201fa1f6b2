"""Looks at a folder tree that programs are changing meanwhile."""

from __future__ import annotations

import os
import signal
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
WAIT_BEFORE_AND_WRITE = 0x3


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


def expose_later_writes(file: int) -> None:
    """Makes the next write through a memory map change the file's times. Do it before reading.

    Linux dates such a write only if its page is clean, so the dirty ones are written back.
    """
    if sys.platform == "linux":
        import ctypes
        import fcntl

        with suppress(OSError):
            try:  # A lease is refused while any program can write. Its usual signal would kill us.
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
            except BlockingIOError:
                os.fdatasync(file)
            except PermissionError:  # Only its owner may ask. This costs nothing if it is clean.
                whole = ctypes.c_int64(0)
                ctypes.pythonapi.sync_file_range(file, whole, whole, WAIT_BEFORE_AND_WRITE)


def born(path: str) -> float:
    """When the file was made, or 0 if the file system does not say. Linux only."""
    import ctypes

    answer = ctypes.create_string_buffer(STATX.size)
    ctypes.pythonapi.statx(AT_FDCWD, os.fsencode(path), AT_SYMLINK_NOFOLLOW, STATX_BTIME, answer)
    mask, seconds, nanoseconds = STATX.unpack(answer.raw)
    return float(seconds + nanoseconds / 1e9) if mask & STATX_BTIME else 0.0
