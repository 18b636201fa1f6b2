"""The kernel's reports of changes in a tree, through fanotify. They need Linux 5.17.

inotify, which tells a command's changes, would not do here. It names a file only by its path, so
what is written through a hard link that is then removed cannot be traced to the file.
"""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from functools import cache
from io import FileIO
from typing import Any, NamedTuple

CLOSE_ON_EXEC, NO_BLOCKING, WITH_FILE_FOLDER_AND_NAME = 0x1, 0x2, 0x1E00
ADD, NO_LINKS, ONLY_FOLDER = 0x1, 0x4, 0x8
MODIFY, ATTRIB, CLOSE_WRITE, MOVE, CREATE, DELETE = 0x2, 0x4, 0x8, 0xC0, 0x100, 0x200
OVERFLOW, OF_CHILDREN, OF_FOLDER = 0x4000, 0x8000000, 0x40000000
EVENTS = MODIFY | ATTRIB | CLOSE_WRITE | MOVE | CREATE | DELETE | OF_CHILDREN | OF_FOLDER
EVENT, RECORD, NUMBER = struct.Struct("=I4xQ8x"), struct.Struct("=BxH8xI4x"), struct.Struct("=I")
FOLDER_AND_NAME = 2
AT_FDCWD, LONGEST_HANDLE = -100, 128
INODE_IN_HANDLE = {0xEF53: 0, 0x58465342: 0, 0x9123683E: 0, 0x01021994: 4}
"""Where it stands, on ext4, XFS, Btrfs and tmpfs. Others may be changed from another machine."""
MOST_INODES = 2**32
MOST_READS = 256
"""Of the queue at one time, since a busy program would never let it run empty."""


class News(NamedTuple):
    inodes: set[int]
    names: set[tuple[int, str]]
    """Each with its folder's inode."""


@cache
def _libc() -> Any:
    import ctypes

    libc, number = ctypes.CDLL(None), ctypes.c_int
    libc.fanotify_mark.argtypes = number, number, ctypes.c_uint64, number, ctypes.c_char_p
    return libc


class Reports:
    def __init__(self, root: str) -> None:
        self._root, self._inode_at = root, 0
        self._queue: FileIO | None = None
        self.is_complete = False

    def cover(self) -> None:
        """Watches every folder, skipped ones too, since a hard link can be made in any."""
        try:
            if not self._queue:
                self._queue = self._open()
            device, folders = os.stat(self._root).st_dev, [self._root]
            while folders:
                status = self._mark(self._queue, folder := folders.pop())
                if status.st_dev != device:
                    raise OSError("Inodes are unique only on one device.")
                if status.st_nlink != 2:  # Which says that it holds no folder.
                    with os.scandir(folder) as entries:
                        folders += (at.path for at in entries if at.is_dir(follow_symlinks=False))
            self.is_complete = True
        except OSError:
            if self._queue:  # The user's other programs draw on the same allowance of marks.
                self._queue.close()
            self._queue, self.is_complete = None, False

    def read(self) -> News | None:
        """What was touched since the last time, or None if the reports may leave something out."""
        news = News(set(), set())
        for kind, records in self._events():
            # In a new folder, a link could have been made, written to and removed unseen.
            if kind & OVERFLOW or (kind & OF_FOLDER and kind != OF_FOLDER | DELETE):
                self.is_complete = False
            at = 0
            while self.is_complete and at < len(records):
                what, size, handle_size = RECORD.unpack_from(records, at)
                handle, at = records[at + RECORD.size : at + size], at + size
                news.inodes.add(inode := NUMBER.unpack_from(handle, self._inode_at)[0])
                if what == FOLDER_AND_NAME:
                    news.names.add((inode, os.fsdecode(handle[handle_size:].partition(b"\0")[0])))
        return news if self.is_complete else None

    def _events(self) -> Iterator[tuple[int, bytes]]:
        for _ in range(MOST_READS):
            if not (data := self._queue and self._queue.read(2**16)):
                return
            at = 0
            while at < len(data):
                size, kind = EVENT.unpack_from(data, at)
                yield kind, data[at + EVENT.size : at + size]
                at += size
        self.is_complete = False

    def _open(self) -> FileIO:
        import ctypes

        _libc().statfs(os.fsencode(self._root), answer := ctypes.create_string_buffer(256))
        if (system := NUMBER.unpack_from(answer)[0]) not in INODE_IN_HANDLE:
            raise OSError("The file system is not known to report every change.")
        self._inode_at = INODE_IN_HANDLE[system]
        queue = _libc().fanotify_init(CLOSE_ON_EXEC | NO_BLOCKING | WITH_FILE_FOLDER_AND_NAME, 0)
        if queue < 0:
            raise OSError("The kernel is too old, or a container's engine forbids it.")
        return FileIO(queue)

    def _mark(self, queue: FileIO, folder: str) -> os.stat_result:
        """Also proves that the folder's inode can be read from the handle that reports carry."""
        import ctypes

        path, flags = os.fsencode(folder), ADD | NO_LINKS | ONLY_FOLDER
        if _libc().fanotify_mark(queue.fileno(), flags, EVENTS, AT_FDCWD, path):
            raise OSError("The folder is gone or closed to us, or the allowance is used up.")
        handle = ctypes.create_string_buffer(NUMBER.pack(LONGEST_HANDLE), 8 + LONGEST_HANDLE)
        _libc().name_to_handle_at(AT_FDCWD, path, handle, ctypes.byref(ctypes.c_int()), 0)
        status = os.lstat(folder)
        if NUMBER.unpack_from(handle, 8 + self._inode_at)[0] != status.st_ino:
            raise OSError("The file system's handles are of another form.")
        return status
