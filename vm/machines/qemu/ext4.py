"""Reads files from an ext4 file system that was not unmounted, without writing to it.

The disk is a guest's, so every count and loop that it decides is bounded.
"""

import stat
from collections.abc import Callable, Iterator
from itertools import islice
from struct import unpack_from
from typing import NamedTuple

from longdesk.core.errors import GuestFault

Read = Callable[[int, int], bytes]
"""Bytes of a partition, by offset and length."""
MAGIC, EXTENT_MAGIC, JOURNAL_MAGIC = b"\x53\xef", 0xF30A, 0xC03B3998
ROOT = 2
NEEDS_RECOVERY, META_GROUPS, WIDE = 0x4, 0x10, 0x80
ENCRYPTED, EXTENTS, INLINE = 0x800, 0x80000, 0x10000000
UNWRITTEN = 32768
MAX_DEPTH, MAX_LINKS, MAX_FOLDER_BYTES, MAX_LINK_BYTES = 5, 40, 2**26, 4096
MAX_JOURNAL_RUNS, MAX_GROUPS, INODE_BYTES = 1024, 4096, 256
DESCRIPTOR, COMMIT, REVOKE = 1, 2, 5
ESCAPED, SAME_UUID, LAST_TAG = 1, 2, 8
WIDE_TAGS, CHECKSUM_2, CHECKSUM_3 = 0x2, 0x8, 0x10


class Inode(NamedTuple):
    mode: int
    size: int
    flags: int
    blocks: bytes

    @classmethod
    def of(cls, raw: bytes) -> "Inode":
        mode, low, flags, blocks, high = unpack_from("<H2xI24xI4x60s8xI", raw)
        return cls(mode, low | high << 32, flags, blocks)


def is_ext4(read: Read) -> bool:
    return read(1024 + 56, 2) == MAGIC


class FileSystem:
    def __init__(self, read: Read) -> None:
        self._read, head = read, read(1024, 1024)
        self._inode_count, self._first, shift = unpack_from("<I16xII", head)
        (self._inodes_a_group,), (self._inode_size,) = (
            unpack_from("<I", head, 40),
            unpack_from("<H", head, 88),
        )
        (features,), (journal,) = unpack_from("<I", head, 96), unpack_from("<I", head, 224)
        if shift > 6 or not self._inodes_a_group or features & META_GROUPS:
            raise GuestFault("its file system has a layout that longdesk cannot read")
        self._size = 1024 << shift
        self._group_size = unpack_from("<H", head, 254)[0] if features & WIDE else 32
        self._newer: dict[int, tuple[int, bool]] = {}
        if features & NEEDS_RECOVERY:
            self._newer = self._replay(self._inode(journal))

    def find(self, path: bytes) -> Inode | None:
        """Links are followed."""
        trail, ahead, links = [self._inode(ROOT)], path.split(b"/")[::-1], 0
        while ahead:
            if (name := ahead.pop()) in (b"", b".", b".."):
                trail = trail[:-1] or trail if name == b".." else trail
                continue
            if not stat.S_ISDIR(trail[-1].mode):
                return None
            if name not in (entries := dict(self.entries(trail[-1]))):
                if entries.keys() <= {b".", b".."}:
                    raise GuestFault("its folder is empty there, and may be another file system")
                return None
            if not stat.S_ISLNK((found := self._inode(entries[name])).mode):
                trail.append(found)
            elif (links := links + 1) > MAX_LINKS:
                return None
            else:
                target = self.target(found)
                trail = trail[:1] if target.startswith(b"/") else trail
                ahead += target.split(b"/")[::-1]
        return trail[-1]

    def target(self, link: Inode) -> bytes:
        short = link.size < len(link.blocks)
        return link.blocks[: link.size] if short else self.content(link, MAX_LINK_BYTES)

    def content(self, inode: Inode, limit: int) -> bytes:
        if inode.size > limit:
            raise GuestFault(f"it is larger than the limit of {limit:,} bytes")
        data, size = bytearray(inode.size), self._size
        for place, start, count in self._extents(inode):
            length = min(count * size, max(inode.size - place * size, 0))
            data[place * size : place * size + length] = self._run(start, length)
        return bytes(data)

    def inodes(self, limit: int) -> dict[int, bytes]:
        """Each that has ever been used, as it is stored."""
        found: dict[int, bytes] = {}
        size, groups = self._inode_size, self._inode_count // self._inodes_a_group
        for group in range(min(groups, MAX_GROUPS)):
            table, unused = self._table(group)
            count, first = max(self._inodes_a_group - unused, 0), group * self._inodes_a_group + 1
            if len(found) + count > limit or size != INODE_BYTES or groups > MAX_GROUPS:
                raise GuestFault("its file system is too large to compare")
            data = self._run(table, count * size)
            found |= {first + at: data[at * size : (at + 1) * size] for at in range(count)}
        return found

    def _run(self, start: int, length: int) -> bytes:
        data, size = bytearray(self._read(start * self._size, length)), self._size
        for block in self._newer.keys() & range(start, start - (-length // size)):
            data[(block - start) * size : (block - start + 1) * size] = self._block(block)
        return bytes(data[:length])

    def _block(self, number: int) -> bytes:
        place, escaped = self._newer.get(number, (number, False))
        data = self._read(place * self._size, self._size)
        return JOURNAL_MAGIC.to_bytes(4) + data[4:] if escaped else data

    def _within(self, block: int, offset: int) -> bytes:
        return self._block(block + offset // self._size)[offset % self._size :]

    def _table(self, group: int) -> tuple[int, int]:
        """Where its inodes start, and how many at their end were never used."""
        described = self._within(self._first + 1, group * self._group_size)
        table = unpack_from("<I", described, 8)[0]
        table |= unpack_from("<I", described, 40)[0] << 32 if self._group_size >= 64 else 0
        return table, unpack_from("<H", described, 28)[0]

    def _inode(self, number: int) -> Inode:
        group, index = divmod(number - 1, self._inodes_a_group)
        return Inode.of(self._within(self._table(group)[0], index * self._inode_size))

    def _extents(self, inode: Inode) -> Iterator[tuple[int, int, int]]:
        """Each run of written blocks: its place in the file, its first block and its length."""
        if inode.flags & (ENCRYPTED | INLINE | EXTENTS) != EXTENTS:
            raise GuestFault("it is stored in a way that longdesk cannot read")
        nodes, visited, end = [(inode.blocks, MAX_DEPTH)], set(), 0
        while nodes:
            node, deepest = nodes.pop()
            magic, count, depth = unpack_from("<HH2xH", node)
            if magic != EXTENT_MAGIC or depth > deepest:
                raise GuestFault("its file system is damaged")
            offsets = range(12, 12 + 12 * count, 12)
            for offset in reversed(offsets) if depth else ():
                low, high = unpack_from("<4xIH", node, offset)
                if (child := low | high << 32) not in visited:
                    visited.add(child)
                    nodes.append((self._block(child), depth - 1))
            for offset in () if depth else offsets:
                place, length, high, low = unpack_from("<IHHI", node, offset)
                if length <= UNWRITTEN and end <= place and place * self._size < inode.size:
                    end = place + length
                    yield place, low | high << 32, length

    def entries(self, folder: Inode) -> Iterator[tuple[bytes, int]]:
        """A hashed folder's index looks like unused entries."""
        data, offset = self.content(folder, MAX_FOLDER_BYTES), 0
        while offset < len(data):
            number, length, letters = unpack_from("<IHB", data, offset)
            if number:
                yield data[offset + 8 : offset + 8 + letters], number
            offset += self._size if length in (0, 0xFFFF) else max(length, 12)

    def _replay(self, journal: Inode) -> dict[int, tuple[int, bool]]:
        """For each block that a committed transaction rewrote, where the journal has it."""
        runs = list(islice(self._extents(journal), MAX_JOURNAL_RUNS))

        def place(number: int) -> int:
            return next((at + number - it for it, at, n in runs if it <= number < it + n), 0)

        head = self._block(place(0))
        end, first, sequence, at = unpack_from(">IIII", head, 16)
        (features,) = unpack_from(">I", head, 40)
        newer: dict[int, tuple[int, bool]] = {}
        written: dict[int, tuple[int, bool]] = {}
        revoked: list[int] = []
        left = min(end, 2**22) if at and first < end else 0
        while left > 0:
            block, used = self._block(place(at)), 1
            magic, kind, number = unpack_from(">III", block)
            if (magic, number) != (JOURNAL_MAGIC, sequence):
                break
            if kind == DESCRIPTOR:
                for used, (target, escaped) in enumerate(_tags(block, features), 2):
                    written[target] = (
                        place(first + (at + used - 1 - first) % (end - first)),
                        escaped,
                    )
            elif kind == REVOKE:
                width, (size,) = 8 if features & WIDE_TAGS else 4, unpack_from(">I", block, 12)
                places = range(16, min(size, len(block)), width)
                revoked += [int.from_bytes(block[each : each + width]) for each in places]
            elif kind == COMMIT:
                newer |= written
                for target in revoked:
                    newer.pop(target, None)
                written, revoked, sequence = {}, [], (sequence + 1) % 2**32
            at, left = first + (at + used - first) % (end - first), left - used
        return newer


def _tags(block: bytes, features: int) -> Iterator[tuple[int, bool]]:
    """The blocks whose new content follows a journal's descriptor, and whether it is escaped."""
    wide, third = features & WIDE_TAGS, features & CHECKSUM_3
    size = 16 if third else 8 + 4 * bool(wide) + 2 * bool(features & CHECKSUM_2)
    offset, end = 12, len(block) - 4 * bool(features & (CHECKSUM_2 | CHECKSUM_3))
    while offset + size <= end:
        low, flags = unpack_from(">I2xH", block, offset)
        high = unpack_from(">I", block, offset + 8)[0] if wide else 0
        yield low | high << 32, bool(flags & ESCAPED)
        if flags & LAST_TAG:
            return
        offset += size + (0 if flags & SAME_UUID else 16)
