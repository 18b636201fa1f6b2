"""How a guest's files are named, for those who have no machine at hand. Quick to import."""

import posixpath

from longdesk.vm.guest.files import is_unwatched
from longdesk.vm.guest.inputs import EXACT_DATE, numbered_names
from longdesk.vm.guest.protocol import carried, uncarried

__all__ = ["EXACT_DATE", "absolute", "carried", "is_unwatched", "numbered_names", "uncarried"]


def absolute(path: str, home: str, working_folder: str = "") -> str:
    """`~` starts at the guest's home, as does a relative path if there is no working folder."""
    if path == "~" or path.startswith("~/"):
        path = home + path[1:]
    on_a_drive = path[1:2] == ":" and home[1:2] == ":"
    return path if on_a_drive else posixpath.normpath(posixpath.join(working_folder or home, path))
