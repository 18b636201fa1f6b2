"""Host names for guest files whose own names a disk cannot store.

A name says how it was changed, so that it can be changed back when the file goes in as an input:
`~3A~` stands for that byte, `~#2~` sets a twin or a device's name apart, and a file that ends in
`~link~` stands for a link, and holds its target. A name that grows too long is cut, and so cannot
be changed back.
"""

import hashlib
import itertools
import os
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from typing import NamedTuple

from longdesk.vm.paths import carried, uncarried

LINK = "~link~"
LONGEST = 255
NOT_ON_WINDOWS = re.compile(r'[\x00-\x1f"*:<>?\\|\udc80-\udcff]|[. ]\Z')
NOT_ON_MACOS = re.compile("[\udc80-\udcff]")
DEVICE = re.compile(r"(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[0-9¹²³]) *(\.|\Z)", re.IGNORECASE)
MARK = re.compile(r"~(?:(?!00)([0-9A-F]{2})|#\d+)~")
WINDOWS_DISKS = "vfat exfat msdos ntfs ntfs3 fuseblk cifs smb3 smbfs drvfs 9p".split()


class Disk(NamedTuple):
    """What it can store."""

    refused: re.Pattern[str] = re.compile("\0")
    twins: bool = True
    """Names that differ only in case, or in how an accent is written."""
    links: bool = True


LINUX, MACOS, WINDOWS = Disk(), Disk(NOT_ON_MACOS, False), Disk(NOT_ON_WINDOWS, False, False)


def disk_of(path: str) -> Disk:
    if sys.platform == "win32":
        return WINDOWS
    import psutil

    real = os.path.join(os.path.realpath(path), "")
    kinds = {os.path.join(it.mountpoint, ""): it.fstype for it in psutil.disk_partitions(all=True)}
    if kinds.get(max(filter(real.startswith, kinds), key=len, default="")) in WINDOWS_DISKS:
        return WINDOWS
    return MACOS if sys.platform == "darwin" else LINUX


def host_name(name: str) -> str:
    """The very bytes that the guest has, whatever the host's locale."""
    return name if name.isascii() else os.fsdecode(_bytes_of(name))


def guest_name(name: str) -> str:
    return name if name.isascii() else carried(os.fsencode(name).decode(errors="surrogateescape"))


def folded(name: str) -> str:
    return name.lower() if name.isascii() else unicodedata.normalize("NFD", name).casefold()


def spellings(name: str, disk: Disk, *, link: bool = False) -> Iterator[str]:
    """The host names that a guest's name may have, best first."""
    name, end = uncarried(name), LINK * (link and not disk.links)
    # No file may pass for a link.
    fits = not (end or disk.refused.search(name) or name.lower().endswith(LINK))
    if not (device := disk is WINDOWS and DEVICE.match(name)):
        yield _short_enough(name if fits else _marked(name, disk), end)
    marked = _marked(name, disk)
    dot = marked.find(".", 1) % (len(marked) + 1)
    for number in itertools.count(1 if device else 2):
        yield _short_enough(f"{marked[:dot]}~#{number}~{marked[dot:]}", end)


def respelt(name: str, *, link: bool = False) -> str:
    """The guest's name for a host's, with its marks undone if that gives a usable name."""
    if "~" not in name:
        return guest_name(name)
    own = MARK.sub(_unmarked, name.removesuffix(LINK) if link else name)
    return (
        guest_name(name)
        if own in ("", ".", "..")
        else carried(_bytes_of(own).decode(errors="surrogateescape"))
    )


class Places:
    """Gives each guest path a host path that no other has, even to a disk that ignores case."""

    def __init__(self, disk: Disk, is_held: Callable[[str, str], bool]) -> None:
        """`is_held` tells whether a guest path still needs the place that it was given."""
        self.disk, self._is_held = disk, is_held
        self._owners: dict[str, tuple[str, str]] = {}

    def reserve(self, path: str, place: str) -> None:
        if not self.disk.twins:
            self._owners[folded(place)] = path, place

    def give(self, path: str, folder: str, *, link: bool = False) -> str:
        for name in spellings(path.rpartition("/")[2], self.disk, link=link):
            place = os.path.join(folder, name)
            owner = self._owners.get(folded(place)) if self._owners else None
            if not owner or owner[0] == path or not self._is_held(*owner):
                break
        self.reserve(path, place)
        return place


def _short_enough(name: str, end: str) -> str:
    """What is cut from a name is the only thing that cannot be got back from it."""
    data = _bytes_of(name)
    if len(data) + len(end) > LONGEST:
        suffix = os.path.splitext(name)[1][:10]
        stem, digest = data[:180].decode(errors="ignore"), hashlib.sha256(data).hexdigest()[:10]
        name = f"{stem}~{digest}{suffix}"
    return host_name(name) + end


def _marked(name: str, disk: Disk) -> str:
    return disk.refused.sub(lambda it: f"~{_bytes_of(it[0])[0]:02X}~", name.replace("~", "~7E~"))


def _unmarked(mark: re.Match[str]) -> str:
    """What would never have been marked, as in `report~41~`, is the user's own text."""
    character = bytes.fromhex(mark[1] or "").decode(errors="surrogateescape")
    return character if character in "~" or NOT_ON_WINDOWS.match(character) else mark[0]


def _bytes_of(name: str) -> bytes:
    return uncarried(name).encode(errors="surrogateescape")
