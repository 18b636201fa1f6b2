"""How a guest's files are named, for those who have no machine at hand. Quick to import."""

import ntpath
import posixpath
import re

from longdesk.vm.guest.files import is_unwatched
from longdesk.vm.guest.inputs import EXACT_DATE, numbered_names
from longdesk.vm.guest.protocol import carried, uncarried

__all__ = [
    "EXACT_DATE",
    "absolute",
    "carried",
    "is_absolute",
    "is_unwatched",
    "numbered_names",
    "uncarried",
]
DRIVE = re.compile(r"[A-Z]:/")
"""A Windows guest's paths are spelt `C:/Users/me`, so that `posixpath` can take them apart."""


def is_absolute(path: str) -> bool:
    return path.startswith("/") or bool(DRIVE.match(path))


def absolute(path: str, home: str, working_folder: str = "") -> str:
    """`~` starts at the guest's home, as does a relative path if there is no working folder."""
    on_windows = DRIVE.match(home)
    if on_windows:
        path = path.replace("\\", "/")
    if path == "~" or path.startswith("~/"):
        path = home + path[1:]
    if not on_windows:
        return posixpath.normpath(posixpath.join(working_folder or home, path))
    drive, rest = ntpath.splitdrive(ntpath.normpath(ntpath.join(working_folder or home, path)))
    drive = drive.upper() if drive.endswith(":") else drive
    return (drive + "/" + rest.lstrip("\\")).replace("\\", "/")
