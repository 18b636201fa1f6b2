"""A file in a disk's snapshot, read beside the running VM, which notices nothing.

QEMU never rewrites what a snapshot holds, so `qemu-nbd` can serve one from a disk in use.
"""

import os
import socket
import stat
import struct
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from longdesk.core.errors import GuestFault
from longdesk.core.waiting import wait_until
from longdesk.vm.machines.qemu import ext4

SECTOR, MAX_REQUEST, MAX_PARTITIONS = 512, 4 * 2**20, 128
PATIENCE_S = 120
# From the protocol of network block devices.
FIXED_NEWSTYLE_NO_ZEROES, EXPORT_NAME, REQUEST = 3, 1, 0x25609513


def read_file(
    disk: Path, snapshot: str, path: str, limit: int, check: Callable[[], None]
) -> bytes | None:
    """None if it had no such file. Raises `GuestFault` with the reason if that cannot be told."""
    try:
        with served(disk, snapshot, check) as read:
            for system in map(ext4.FileSystem, filter(ext4.is_ext4, _partitions(read))):
                if not system.find(b"/usr"):
                    continue
                found = system.find(os.fsencode(path))
                if found and not stat.S_ISREG(found.mode):
                    raise GuestFault("it was not a file")
                return found and system.content(found, limit)
    except (OSError, struct.error) as error:
        raise GuestFault(f"the VM's disk could not be read ({error})") from error
    raise GuestFault("the VM's system is not on a plain ext4 partition")


def _partitions(read: ext4.Read) -> Iterator[ext4.Read]:
    """The whole disk, then those of its GPT or MBR."""
    head = read(0, 2 * SECTOR)
    if head[SECTOR:].startswith(b"EFI PART"):
        table, count, size = struct.unpack_from("<QII", head, SECTOR + 72)
        entries = (
            read(table * SECTOR + n * size + 32, 8) for n in range(min(count, MAX_PARTITIONS))
        )
    else:
        entries = (head[at + 8 : at + 12] for at in range(446, 510, 16))
    for sector in dict.fromkeys([0, *(int.from_bytes(each, "little") for each in entries)]):
        yield partial(lambda start, offset, length: read(start + offset, length), sector * SECTOR)


@contextmanager
def served(disk: Path, snapshot: str, check: Callable[[], None]) -> Iterator[ext4.Read]:
    image = f"driver=qcow2,file.filename={disk.name},force-share=on"
    with TemporaryDirectory(prefix="longdesk-") as folder, socket.socket(socket.AF_UNIX) as line:
        address = f"{folder}/nbd"
        command = ["qemu-nbd", "--read-only", "--socket", address, "--image-opts", image]
        command += ["--load-snapshot", f"snapshot.name={snapshot}"]
        with subprocess.Popen(command, cwd=disk.parent, stderr=subprocess.DEVNULL) as server:

            def is_settled() -> bool:
                check()
                return server.poll() is not None or line.connect_ex(address) == 0

            try:
                wait_until(is_settled, PATIENCE_S, 0.005)
                line.settimeout(PATIENCE_S)
                yield _Device(line, check).read
            finally:
                server.kill()


class _Device:
    def __init__(self, line: socket.socket, check: Callable[[], None]) -> None:
        self._line, self._check = line, check
        self._deadline = time.monotonic() + PATIENCE_S
        self._receive(18)
        line.sendall(struct.pack(">I8sII", FIXED_NEWSTYLE_NO_ZEROES, b"IHAVEOPT", EXPORT_NAME, 0))
        self._size = int.from_bytes(self._receive(10)[:8])

    def read(self, offset: int, length: int) -> bytes:
        """Past the end there are zeros."""
        data, end = bytearray(), min(offset + length, self._size)
        for start in range(offset, end, MAX_REQUEST):
            self._check()
            count = min(MAX_REQUEST, end - start)
            self._line.sendall(struct.pack(">IIQQI", REQUEST, 0, 0, start, count))
            if any(self._receive(16)[4:8]) or time.monotonic() > self._deadline:
                raise OSError("a read failed or took too long")
            data += self._receive(count)
        return bytes(data).ljust(length, b"\0")

    def _receive(self, count: int) -> bytes:
        data = bytearray()
        while len(data) < count:
            if not (more := self._line.recv(count - len(data))):
                raise OSError("qemu-nbd has ended")
            data += more
        return bytes(data)
