"""Lends the doorway and its connections to a host that has only a stream to this process."""

from __future__ import annotations

import itertools
import socket
import struct
from typing import Any

from ..operations import Call, operation
from . import Doorway

DOORWAY = 0
LENT: dict[int, Any] = {}
NUMBERS = itertools.count(1)


def lend(doorway: Doorway) -> None:
    LENT[DOORWAY] = doorway


# The stream is never dialled again, so no reply need be kept.
@operation(repeatable=True)
def use(call: Call, number: int, method: str, given: list[Any]) -> tuple[Any, str]:
    """A method's result, or the kind of its failure. Bytes travel as the payload."""
    try:
        lent = LENT.pop(number) if method == "close" else LENT[number]
        if method == "reset_on_close":
            return lent.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)), ""
        result = getattr(lent, method)(*([call.payload] if method == "sendall" else given))
    except socket.timeout:
        return None, "timeout"
    except BrokenPipeError:
        return None, "pipe"
    except (OSError, KeyError):
        return None, "reset"
    if method == "recv":
        call.reply_payload, result = result, None
    elif method == "accept":
        result[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        LENT[number := next(NUMBERS)] = result[0]
        result = number, *result[1:]
    return result, ""
