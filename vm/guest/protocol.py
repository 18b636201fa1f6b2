"""Frames between host and guest: two lengths, a JSON header, and raw bytes."""

from __future__ import annotations

import struct
from typing import Callable

LENGTHS = struct.Struct("!II")
MAX_FRAME = 256 * 2**20


def pack(header: bytes, payload: bytes = b"") -> bytes:
    return LENGTHS.pack(len(header), len(payload)) + header + payload


def unpack(receive: Callable[[int], bytes]) -> tuple[bytes, bytes]:
    header_size, payload_size = LENGTHS.unpack(_exactly(receive, LENGTHS.size))
    if header_size + payload_size > MAX_FRAME:
        raise EOFError("the other side sent something that is not a frame")
    return _exactly(receive, header_size), _exactly(receive, payload_size)


def _exactly(receive: Callable[[int], bytes], size: int) -> bytes:
    parts = []
    while size:
        part = receive(min(size, 2**20))
        if not part:
            raise EOFError("the connection was closed")
        parts.append(part)
        size -= len(part)
    return b"".join(parts)
