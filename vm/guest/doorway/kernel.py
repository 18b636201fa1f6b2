"""Sets up a network namespace that has no way out, through sockets that are made in it."""

from __future__ import annotations

import errno
import os
import socket
import struct
from contextlib import suppress
from typing import Callable

Opener = Callable[[int, int, int], socket.socket]
"""As `socket.socket`, given a family, a kind and a protocol."""

# From rtnetlink(7).
NEW_LINK, NEW_ADDRESS, NEW_ROUTE = 16, 20, 24
CREATE_AND_ANSWER = 0x405
LOOPBACK_INDEX, CARD_INDEX = 1, 77
CARD_ADDRESS = socket.inet_aton("10.0.2.15")
SO_ATTACH_FILTER = 26
# In classic BPF: the kernel's answer to a connection that nobody takes.
FILTER = (
    (0xB1, 0, 0, 0),  # Skip the IP header.
    (0x50, 0, 0, 13),  # The flags
    (0x15, 0, 3, 0x14),  # are RST and ACK,
    (0x40, 0, 0, 4),  # and the sequence number
    (0x15, 0, 1, 0),  # is 0.
    (0x06, 0, 0, 64),
    (0x06, 0, 0, 0),
)
ONLY_REFUSALS = b"".join(struct.pack("HBBI", *step) for step in FILTER)


def _attribute(kind: int, value: bytes) -> bytes:
    return struct.pack("HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)


def claim_every_address(open_socket: Opener, family: int) -> None:
    """As `ip route add local default dev lo`: whatever the guest sends stays in here."""
    route = struct.pack("8BI", family, 0, 0, 0, 255, 3, 254, 2, 0)
    _create(open_socket, NEW_ROUTE, route + _attribute(4, struct.pack("I", LOOPBACK_INDEX)))


def look_online(open_socket: Opener) -> None:
    """Adds a card that leads nowhere. Without one, a browser tells pages that it is offline."""
    link = struct.pack("BxHiII", 0, 0, CARD_INDEX, 1, 1) + _attribute(3, b"eth0\0")
    address = struct.pack("4BI", socket.AF_INET, 32, 0, 0, CARD_INDEX)
    for kind in (b"dummy", b"bridge"):  # A kernel may lack either.
        with suppress(OSError):
            _create(open_socket, NEW_LINK, link + _attribute(18, _attribute(1, kind)))
            _create(open_socket, NEW_ADDRESS, address + _attribute(2, CARD_ADDRESS))
            return


def watch_refusals(open_socket: Opener) -> socket.socket:
    """Receives the start of each packet that turns a connection away."""
    import ctypes

    watch = open_socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_TCP)
    code = ctypes.create_string_buffer(ONLY_REFUSALS)
    program = struct.pack("HP", len(FILTER), ctypes.addressof(code))
    watch.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, program)
    with suppress(BlockingIOError):  # What came before the filter.
        while watch.recv(1, socket.MSG_DONTWAIT):
            pass
    return watch


def _create(open_socket: Opener, kind: int, body: bytes) -> None:
    with open_socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.send(struct.pack("IHHII", 16 + len(body), kind, CREATE_AND_ANSWER, 1, 0) + body)
        (error,) = struct.unpack_from("i", kernel.recv(4096), 16)
    if error and -error != errno.EEXIST:
        raise OSError(-error, os.strerror(-error))
