"""Keeps the contents of many files in one, and what they have in common only once.

Files are cut into chunks at places that the bytes there decide, so the same chunks are found again
after content has shifted. A chunk is shared only after a comparison of its bytes.
"""

from __future__ import annotations

import errno
import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterator
from zlib import crc32

KIB = 2**10
HEAD, SMALLEST, LARGEST, READ = KIB, 40 * KIB, 256 * KIB, 2048 * KIB
WINDOW, SEARCHED = 64, 4 * KIB
MIXER = int.from_bytes(hashlib.shake_128(b"chunks").digest(WINDOW - 8), "little") | 1
COARSE = bytes(byte % 8 != 5 if byte != 0xA7 else 2 for byte in range(256))
ZEROS = bytes(SMALLEST)
SCHEMA = """
CREATE TABLE IF NOT EXISTS chunks (at INTEGER PRIMARY KEY, size INTEGER, head INTEGER, crc INTEGER);
CREATE INDEX IF NOT EXISTS by_crc ON chunks (crc);
CREATE INDEX IF NOT EXISTS by_head ON chunks (head, size) WHERE head IS NOT NULL;
"""
BY_HEAD = "SELECT at, size FROM chunks WHERE head = ? ORDER BY size DESC LIMIT 2"
BY_CRC = "SELECT at, size FROM chunks WHERE crc = ? AND size = ? LIMIT 4"

Pieces = list[list[int]]
"""For each: where it is in the file, where in the pack, and its size. The rest is zeros."""


def _cut(data: bytes, start: int) -> int:
    """Where the chunk that begins at `start` ends.

    A rolling hash would take a Python step for each byte. One long multiplication mixes every byte
    with those before it at C's speed, and a pair that comes once in 8,192 marks the place.
    """
    end = min(len(data), start + LARGEST)
    for at in range(start + SMALLEST, end, SEARCHED):
        part = data[at - WINDOW : min(at + SEARCHED + 1, end)]
        mixed = (int.from_bytes(part, "little") * MIXER).to_bytes(len(part) + WINDOW, "little")
        if (found := mixed.translate(COARSE).find(b"\2\0", WINDOW, len(part))) >= 0:
            return at - WINDOW + found
    return end


def data_ranges(file: int, size: int) -> Iterator[tuple[int, int]]:
    """The start and end of all that is no hole."""
    end = 0
    while end < size:
        try:
            start = os.lseek(file, end, os.SEEK_DATA)
            end = min(os.lseek(file, start, os.SEEK_HOLE), size)
        except OSError as error:
            if error.errno != errno.ENXIO:  # Which says that nothing follows, or no longer does.
                raise
            return
        if start < end:
            yield start, end


class Pack:
    def __init__(self, path: str, db: sqlite3.Connection) -> None:
        self._db = db
        db.executescript(SCHEMA)
        self.file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        self.recover()

    def recover(self) -> None:
        """Drop what was written for a transaction that was not committed."""
        last = self._db.execute("SELECT at + size FROM chunks ORDER BY at DESC LIMIT 1").fetchone()
        self.size: int = last[0] if last else 0
        os.ftruncate(self.file, self.size)

    def forget_from(self, size: int) -> None:
        self._db.execute("DELETE FROM chunks WHERE at >= ?", (size,))
        self.recover()

    def add(self, file: int, size: int, check: Callable[[], None]) -> Pieces:
        """`check` is called between reads."""
        pieces: Pieces = []
        for offset, end in data_ranges(file, size) if size > HEAD else [(0, size)]:
            while data := os.pread(file, min(READ, end - offset), offset):
                check()
                offset += self._add_chunks(data, offset, pieces)
        return pieces

    def _add_chunks(self, data: bytes, offset: int, pieces: Pieces) -> int:
        """Returns how much was used. A chunk that may reach further waits for the next read."""
        start, stop = 0, len(data) - LARGEST * (len(data) == READ)
        while start < stop:
            if data.startswith(ZEROS, start):
                while data.startswith(ZEROS, start):
                    start += len(ZEROS)
                rest = data[start : start + len(ZEROS)]
                start += len(rest) - len(rest.lstrip(b"\0"))
                continue
            at, size = self._chunk_at(data, start)
            last = pieces[-1] if pieces else None
            if last and (last[0] + last[2], last[1] + last[2]) == (offset + start, at):
                last[2] += size
            else:
                pieces.append([offset + start, at, size])
            start += size
        return start

    def _chunk_at(self, data: bytes, start: int) -> tuple[int, int]:
        def find(query: str, *values: int) -> tuple[int, int] | None:
            for at, size in self._db.execute(query, values).fetchall():
                kept = os.pread(self.file, size, at)
                if len(kept) == size and data.startswith(kept, start):
                    return at, size
            return None

        # Most chunks are known by their first bytes, with no search for their end.
        head = crc32(data[start : start + HEAD]) if len(data) - start >= HEAD else None
        if head is not None and (known := find(BY_HEAD, head)):
            return known
        chunk = data[start : _cut(data, start)]
        if known := find(BY_CRC, crc := crc32(chunk), len(chunk)):
            return known
        at = self.size
        write_at(self.file, chunk, at)
        self._db.execute("INSERT INTO chunks VALUES (?, ?, ?, ?)", (at, len(chunk), head, crc))
        self.size += len(chunk)
        return at, len(chunk)


def contents(source: int, pieces: Pieces) -> Iterator[tuple[int, bytes]]:
    """Bytes, a few at a time, each with their place in the file."""
    for offset, at, size in pieces:
        for done in range(0, size, READ):
            data = os.pread(source, wanted := min(READ, size - done), at + done)
            if len(data) < wanted:
                raise OSError("The checkpoint's copy of a file is cut short.")
            yield offset + done, data


def write_at(file: int, data: bytes, offset: int) -> None:
    done = 0
    while done < len(data):
        done += os.pwrite(file, data[done:], offset + done)
