"""Folder trees: what one holds, byte for byte and date for date."""

import hashlib
import os
import stat
from pathlib import Path


def survey(root: Path, *, folder_dates: bool = True) -> dict[str, tuple[object, ...]]:
    found: dict[str, tuple[object, ...]] = {}
    for folder, folders, files in os.walk(root):
        for path in (os.path.join(folder, name) for name in (".", *folders, *files)):
            status, name = os.lstat(path), os.path.relpath(path, root)
            if stat.S_ISLNK(status.st_mode):
                found[name] = ("link", os.readlink(path))
            elif stat.S_ISDIR(status.st_mode):
                found[name] = ("folder", status.st_mode, folder_dates and status.st_mtime_ns)
            elif stat.S_ISREG(status.st_mode):
                with open(path, "rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
                found[name] = ("file", digest, status.st_mode, status.st_mtime_ns)
    return found
