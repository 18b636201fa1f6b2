"""What every confined guest has beyond its packages and its home. Every command imports this."""

import re
from collections.abc import Iterable
from pathlib import Path

from longdesk.core.errors import UsageError
from longdesk.core.files import files_in
from longdesk.vm.isolation.packages import brought_modules

SUITE = "bookworm"
PROGRAM_FOLDER = "/var/lib/longdesk/guest"
"""Where an image has the guest program."""
ETC, CHROMIUM = (Path(__file__).resolve().with_name(name) for name in ("etc", "chromium"))


def check_packages(names: Iterable[str]) -> None:
    for name in names:
        if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]+", name):
            raise UsageError(f"{name!r} is not the name of a Debian package.")


def contents(*folders: Path) -> dict[str, bytes]:
    """Their files, side by side as an image has them in /etc/longdesk."""
    return dict(sorted((file.name, file.read_bytes()) for it in folders for file in files_in(it)))


def library_files() -> dict[str, bytes]:
    """Those of our own Python libraries that an image gets too."""
    return {
        f"python/{name}/{file.relative_to(folder).as_posix()}": file.read_bytes()
        for name, folder in brought_modules().items()
        for file in files_in(folder)
    }
