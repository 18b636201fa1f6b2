"""What a recovery copy is, and where it lies while the machine runs."""

from __future__ import annotations

import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Copy:
    kind: str
    title: str
    file: str
    path: str = ""
    """The document's own file, if it has one."""
    stamp: str = ""
    """Of that file, when the copy was made."""
    saving: dict[str, str] = field(default_factory=dict)
    """How the app writes that file."""
    cell: str = ""
    typed: str = ""
    """What was being typed in that cell."""

    @property
    def may_replace_its_file(self) -> bool:
        """Otherwise a plain Save would undo what has been written there since."""
        return bool(self.path) and self.stamp == stamp(self.path)


def stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return "missing"
    return f"{status.st_size} {status.st_mtime_ns}"


def folder() -> Path:
    """It ends with the desktop, so no checkpoint, change list or later run sees what is in it."""
    return Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}", "unsaved")


def new_file(suffix: str, text: str = "") -> str:
    folder().mkdir(exist_ok=True)
    with tempfile.NamedTemporaryFile(suffix=suffix, dir=folder(), delete=False) as file:
        file.write(text.encode())
    return file.name
