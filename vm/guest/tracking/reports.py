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
    folders: set[str]
    """Where one was made, moved from or to, or given another mode. Anything below may differ."""


def is_real_folder(path: str) -> bool:
    return os.path.isdir(path) and os.path.realpath(path) == path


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
        self._folders: dict[int, str] = {}
        self.is_complete = False

    def cover(self) -> None:
        """Watches every folder, skipped ones too, since a hard link can be made in any."""
        try:
            self._queue, self._folders = self._queue or self._open(), {}
            self._watch(self._root)
            self.is_complete = True
        except OSError:
            if self._queue:  # The user's other programs draw on the same allowance of marks.
                self._queue.close()
            self._queue, self.is_complete = None, False

    def read(self) -> News | None:
        """What was touched since the last time, or None if the reports may leave something out."""
        news, made = News(set(), set(), set()), set()
        for kind, records in self._events():
            self.is_complete &= not kind & OVERFLOW
            at = 0
            while self.is_complete and at < len(records):
                what, size, handle_size = RECORD.unpack_from(records, at)
                handle, at = records[at + RECORD.size : at + size], at + size
                news.inodes.add(inode := NUMBER.unpack_from(handle, self._inode_at)[0])
                if what == FOLDER_AND_NAME:
                    name = os.fsdecode(handle[handle_size:].partition(b"\0")[0])
                    news.names.update([(inode, name)] * (name != "."))
                    if kind & OF_FOLDER and kind != OF_FOLDER | DELETE and inode in self._folders:
                        news.folders.add(os.path.normpath(f"{self._folders[inode]}/{name}"))
                elif kind & OF_FOLDER and kind & CREATE:
                    made.add(handle[:handle_size])
        try:
            for folder in news.folders if self.is_complete else ():
                if is_real_folder(folder):
                    made -= self._watch(folder, news.inodes)
        except OSError:
            self.is_complete = False
        # A folder that came and went may have held links, through which files were written.
        self.is_complete &= not made
        return news if self.is_complete else None

    def _watch(self, top: str, held: set[int] | None = None) -> set[bytes]:
        """Returns the folders' handles, and adds to `held` the inodes of all that is in them."""
        assert self._queue
        device, folders, handles = os.stat(self._root).st_dev, [top], set()
        while folders:
            status, handle = self._mark(self._queue, folder := folders.pop())
            if status.st_dev != device:
                raise OSError("Inodes are unique only on one device.")
            self._folders[status.st_ino] = folder
            handles.add(handle)
            if held is not None or status.st_nlink != 2:  # Which says that it holds no folder.
                entries = list(os.scandir(folder))
                folders += (at.path for at in entries if at.is_dir(follow_symlinks=False))
                if held is not None:
                    held.update(at.inode() for at in entries)
        return handles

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

    def _mark(self, queue: FileIO, folder: str) -> tuple[os.stat_result, bytes]:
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
        return status, handle.raw[8 : 8 + NUMBER.unpack_from(handle)[0]]
