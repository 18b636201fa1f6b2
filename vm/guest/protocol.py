"""Frames between host and guest: two lengths, a JSON header, and raw bytes."""

from __future__ import annotations

import re
import struct
from typing import Callable

LENGTHS = struct.Struct("!II")
MAX_FRAME = 256 * 2**20
RAW_BYTE = re.compile("[\udc80-\udcff]")
CARRIED_BYTE = re.compile("[\U0010fe80-\U0010feff]")
CARRY = 0x10FE80 - 0xDC80


def carried(text: str) -> str:
    """Bytes of a file name that are not UTF-8 cross the link as private-use characters."""
    return RAW_BYTE.sub(lambda match: chr(ord(match[0]) + CARRY), text)


def uncarried(text: str) -> str:
    return CARRIED_BYTE.sub(lambda match: chr(ord(match[0]) - CARRY), text)


def pack(header: bytes, payload: bytes = b"") -> bytes:
    return LENGTHS.pack(len(header), len(payload)) + header + payload


def unpack(receive: Callable[[int], bytes]) -> tuple[bytes, bytes]:
    header_size, payload_size = LENGTHS.unpack(read_exactly(receive, LENGTHS.size))
    if header_size + payload_size > MAX_FRAME:
        raise EOFError("the other side sent something that is not a frame")
    return read_exactly(receive, header_size), read_exactly(receive, payload_size)


def read_exactly(receive: Callable[[int], bytes], size: int) -> bytes:
    parts = []
    while size:
        part = receive(min(size, 2**20))
        if not part:
            raise EOFError("the connection was closed")
        parts.append(part)
        size -= len(part)
    return b"".join(parts)
