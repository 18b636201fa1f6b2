"""Goes back to a checkpoint with no boot, by ending the apps and putting back what has changed.

The host finds that by comparing two snapshots' inodes, which under emulation is far quicker than
any search by the guest. If the system itself has changed, only a boot will do.
"""

import io
import stat
import struct
import tarfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from longdesk.core.errors import GuestFault, MachineError
from longdesk.vm.machines.qemu import ext4, snapshot_files
from longdesk.vm.machines.qemu.instance import Instance
from longdesk.vm.machines.qemu.run_settings import SCRIPTS

ROOTS = b"home tmp opt srv mnt var/tmp var/log var/cache var/lib/sudo var/lib/longdesk".split()
DISPLAY_FILES = (b"tmp/.X11-unix", b"tmp/.X0-lock")
MOST_INODES, MOST_PATHS, MOST_BYTES = 500_000, 100_000, 16 * 2**20
FIRST_INODE, HASHED, ATTRIBUTES = 11, 0x1000, b"\0\0\2\xea"
KINDS = {
    stat.S_IFREG: tarfile.REGTYPE,
    stat.S_IFDIR: tarfile.DIRTYPE,
    stat.S_IFLNK: tarfile.SYMTYPE,
}
PUT_BACK = (
    'head -c "$1" | xargs -0r rm -rf --; tar -xp --numeric-owner -C /; rm -rf /dev/shm/*; sync'
)


def rewind(vm: Instance, checkpoint: str, scratch: str) -> bool:
    """False if it takes a boot, for which the VM may then be in any state."""
    if not vm.config.profile:
        return False
    try:
        vm.guest.as_root('exec perl -e "$1"', (SCRIPTS / "end-apps").read_text())
        with suppress(MachineError):  # Left by a process that was killed.
            vm.delete_snapshot(scratch)
        vm.snapshot_disk(scratch)
        try:
            gone, archive = _differences(vm.disk, checkpoint, scratch, vm.progress.check_stop)
        finally:
            vm.delete_snapshot(scratch)
        vm.guest.as_root(PUT_BACK, str(len(gone)), stdin=gone + archive)
    except (MachineError, GuestFault, OSError, struct.error, LookupError, ValueError):
        return False
    return True


class Tree:
    """The user's part of a snapshot."""

    def __init__(self, read: ext4.Read) -> None:
        self.system = system = ext4.FileSystem(read)
        self.inodes = system.inodes(MOST_INODES)
        self.paths: dict[bytes, int] = {}
        ahead = [(b"", ext4.ROOT)]
        while ahead:
            folder, number = ahead.pop()
            for name, child in system.entries(ext4.Inode.of(self.inodes[number])):
                path = folder + name
                inside = folder[:-1] in self.paths or path in ROOTS
                if name in (b".", b"..") or not (inside or path in (b"var", b"var/lib")):
                    continue
                if inside:
                    self.paths[path] = child
                if stat.S_ISDIR(ext4.Inode.of(self.inodes[child]).mode):
                    ahead.append((path + b"/", child))
                if len(self.paths) > MOST_PATHS or len(path) > ext4.MAX_LINK_BYTES:
                    raise GuestFault("it has too many files")

    def raw(self, path: bytes) -> bytes:
        return self.inodes.get(self.paths.get(path, 0), b"")


def _differences(
    disk: Path, checkpoint: str, present: str, check: Callable[[], None]
) -> tuple[bytes, bytes]:
    """The paths to delete, and an archive to unpack after that."""
    with (
        snapshot_files.served(disk, checkpoint, check) as read_then,
        snapshot_files.served(disk, present, check) as read_now,
    ):
        return compare(Tree(read_then), Tree(read_now))


def compare(then: Tree, now: Tree) -> tuple[bytes, bytes]:
    for tree, other in ((then, now), (now, then)):
        changed = {
            number for number, raw in tree.inodes.items() - other.inodes.items() if _links(raw)
        }
        if (
            max(changed - set(tree.paths.values()), default=0) >= FIRST_INODE
            or ext4.ROOT in changed
        ):
            raise GuestFault("the system has changed")
    gone, archive = [], io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", encoding="utf-8") as tar:
        for path in sorted(then.paths.keys() | now.paths.keys()):
            was, has = then.raw(path), now.raw(path)
            if was == has or path.startswith(DISPLAY_FILES):
                continue
            stays = all(raw and stat.S_ISDIR(ext4.Inode.of(raw).mode) for raw in (was, has))
            if (was and not _is_plain(was)) or (has and not _is_plain(has, stays)):
                raise GuestFault("a file has what an archive would lose")
            gone += [b"/%b\0" % path] * bool(has and not stays)
            if was:
                _add(tar, then.system, path, was)
    return b"".join(gone), archive.getvalue()


def _links(raw: bytes) -> int:
    return int.from_bytes(raw[26:28], "little")


def _is_plain(raw: bytes, is_kept: bool = True) -> bool:
    """It has one name, and unless it is to go, no flags or extended attributes."""
    inode, (block, extra) = ext4.Inode.of(raw), struct.unpack_from("<104xI20xH", raw)
    extras = inode.flags & ~(ext4.EXTENTS | HASHED) or block or raw[128 + extra :][:4] == ATTRIBUTES
    return (stat.S_ISDIR(inode.mode) or _links(raw) == 1) and not (extras and is_kept)


def _add(tar: tarfile.TarFile, system: ext4.FileSystem, path: bytes, raw: bytes) -> None:
    inode, member = ext4.Inode.of(raw), tarfile.TarInfo(path.decode(errors="surrogateescape"))
    if stat.S_ISSOCK(inode.mode):  # Nobody would be listening.
        return
    user, seconds, group, high_user, high_group, fine = struct.unpack_from(
        "<2xH12xi4xH94xHH12xI", raw
    )
    member.type, member.mode = KINDS[stat.S_IFMT(inode.mode)], stat.S_IMODE(inode.mode)
    member.uid, member.gid = user | high_user << 16, group | high_group << 16
    member.pax_headers = {"mtime": f"{seconds + (fine % 4 << 32)}.{fine >> 2:09}"}
    data = system.content(inode, MOST_BYTES - tar.offset) if member.isreg() else b""
    if member.issym():
        member.linkname = system.target(inode).decode(errors="surrogateescape")
    member.size = len(data)
    tar.addfile(member, io.BytesIO(data))
