"""Files' numbers and times of change, which Python's `scandir` and `stat` leave out on Windows."""

# ruff: noqa: E402
from __future__ import annotations

import ctypes
import os
import posixpath
import stat
import struct
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

assert sys.platform == "win32"

import pywintypes
import win32file

LIST_FOLDER, READ_ATTRIBUTES, SHARE_ALL, EXISTING = 0x1, 0x80, 0x7, 3
BASIC_INFO, ID_BOTH_DIRECTORY_INFO = 0, 10
BASIC = struct.Struct("<16xqq8x")
"""The times of the last write and the last change."""
LISTED = struct.Struct("<I20xqqq8xIII28xQ")
"""The next one's offset, those times, size, attributes, the name's size, reparse tag and number."""
LEADS_ELSEWHERE = 0x20000000
"""In the tag of a link or a junction, and not in that of a file which OneDrive holds."""
EPOCH = 116_444_736_000_000_000


class Entry(NamedTuple):
    name: str
    path: str
    status: os.stat_result

    def stat(self, *, follow_symlinks: bool) -> os.stat_result:
        return self.status


def _answers(path: str, access: int, flags: int, kind: int, size: int) -> Iterator[bytes]:
    flags |= win32file.FILE_FLAG_BACKUP_SEMANTICS
    try:
        handle = win32file.CreateFile(path, access, SHARE_ALL, None, EXISTING, flags, None)
    except pywintypes.error as error:
        raise OSError(0, error.strerror, path, error.winerror) from None
    ask, answer = ctypes.windll.kernel32.GetFileInformationByHandleEx, (ctypes.c_int64 * size)()
    with closing(handle):
        while ask(ctypes.c_void_p(int(handle)), kind, answer, ctypes.sizeof(answer)):
            yield bytes(answer)


def _status(mode: int, number: int, size: int, written: int, changed: int) -> os.stat_result:
    written, changed = ((ticks - EPOCH) * 100 for ticks in (written, changed or written))
    times = {"st_mtime_ns": written, "st_ctime_ns": changed, "st_ctime": changed / 1e9}
    return os.stat_result((mode, number, 0, 1, 0, 0, size, 0, written // 10**9, 0), times)


def status(path: str, *, follow_symlinks: bool = True) -> os.stat_result:
    known = os.stat(path, follow_symlinks=follow_symlinks)
    flags = 0 if follow_symlinks else win32file.FILE_FLAG_OPEN_REPARSE_POINT
    for answer in _answers(path, READ_ATTRIBUTES, flags, BASIC_INFO, BASIC.size // 8):
        return _status(known.st_mode, known.st_ino, known.st_size, *BASIC.unpack(answer))
    return known


def _entries(folder: str) -> Iterator[Entry]:
    for answer in _answers(folder, LIST_FOLDER, 0, ID_BOTH_DIRECTORY_INFO, 2**13):
        at, step = 0, 1
        while step:
            step, written, changed, size, traits, length, tag, number = LISTED.unpack_from(
                answer, at
            )
            name = answer[at + LISTED.size : at + LISTED.size + length]
            at += step
            mode = stat.S_IFREG | (0o444 if traits & stat.FILE_ATTRIBUTE_READONLY else 0o666)
            if traits & stat.FILE_ATTRIBUTE_REPARSE_POINT and tag & LEADS_ELSEWHERE:
                mode = stat.S_IFLNK
            elif traits & stat.FILE_ATTRIBUTE_DIRECTORY:
                mode = stat.S_IFDIR | 0o777
            if (text := name.decode("utf-16-le", "surrogatepass")) not in (".", ".."):
                found = _status(mode, number, size, written, changed)
                yield Entry(text, posixpath.join(folder, text), found)


@contextmanager
def scandir(folder: str) -> Iterator[Iterator[Entry]]:
    yield _entries(folder)
