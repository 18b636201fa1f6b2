"""The guest program and the pure-Python packages that it brings along."""

import hashlib
import importlib.util
import io
import tarfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from longdesk.vm import guest

PACKAGES = (
    "Xlib",
    "jeepney",
    "mss",
    "mycdp",
    "pyautogui",
    "pyperclip",
    "pytweening",
    "six",
    "typing_extensions",
)


@cache
def sources() -> dict[str, Path]:
    """By its name in the bundle, where each package or module is on the host."""
    found = {"longdesk_guest": Path(guest.__file__).resolve().parent}
    for name in PACKAGES:
        spec = importlib.util.find_spec(name)
        if spec and spec.origin:
            origin = Path(spec.origin)
            path = origin.parent if spec.submodule_search_locations else origin
            found[path.name] = path
    return found


def files() -> dict[str, Path]:
    return {
        (name / file.relative_to(source)).as_posix(): file
        for name, source in sources().items()
        for file in (sorted(source.rglob("*")) if source.is_dir() else [source])
        if file.suffix in (".py", ".js")
    }


@cache
def version() -> str:
    digest = hashlib.sha256()
    for name, file in files().items():
        digest.update(name.encode() + file.read_bytes())
    return digest.hexdigest()[:16]


def archive() -> bytes:
    return tar_of({name: file.read_bytes() for name, file in files().items()})


def tar_of(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def starter(module: str) -> str:
    """Python that runs a guest module's `main`. Its first argument is the bundle's folder."""
    return (
        "import os, sys; sys.path.insert(0, os.path.expanduser(sys.argv.pop(1))); "
        f"from longdesk_guest.{module} import main; main()"
    )


def command(folder: str, *arguments: str) -> list[str]:
    """Starts the guest program from a bundle in `folder`, whatever the guest's own settings."""
    return ["python3", "-I", "-X", "utf8", "-c", starter("main"), folder, *arguments]
