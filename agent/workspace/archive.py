"""Packs the user's input files, so that the run has them whatever becomes of the originals."""

import os
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryFile

from longdesk.core.blobs import BlobStore
from longdesk.core.errors import UsageError
from longdesk.vm.guest.inputs import numbered_names

MAX_BYTES = 4 * 2**30


def check_inputs(paths: Sequence[Path]) -> None:
    for path in paths:
        if not (path.is_file() or path.is_dir()):
            problem = "is not a file or folder" if path.exists() else "does not exist"
            raise UsageError(f"The input {path} {problem}. Check its path.")


def pack_inputs(paths: Sequence[Path], blobs: BlobStore, leave_out: Path) -> str:
    check_inputs(paths)
    members: dict[str, Path] = {}
    total = 0
    for path in dict.fromkeys(Path(os.path.abspath(path)) for path in paths):
        top = next(name for name in numbered_names(path.name or "root") if name not in members)
        for name, member in _walk(path.resolve(), top, leave_out.resolve()):
            members[name] = member
            total += member.lstat().st_size
            if total > MAX_BYTES:
                raise UsageError(f"The inputs are over {MAX_BYTES // 2**30} GiB. Give fewer.")
    with TemporaryFile(dir=blobs.folder.parent) as file:
        with tarfile.open(fileobj=file, mode="w") as tar:
            for name, member in members.items():
                tar.add(member, name, recursive=False, filter=_anonymous)
        file.seek(0)
        return blobs.put(iter(lambda: file.read(2**20), b""))


def _walk(path: Path, name: str, leave_out: Path) -> Iterator[tuple[str, Path]]:
    """Links inside a folder stay links, so that none brings along what the user did not name."""
    if path.is_symlink():
        yield name, path
    elif path != leave_out and (path.is_file() or path.is_dir()):
        if not os.access(path, os.R_OK):
            raise UsageError(f"The input {path} cannot be read. Check its permissions.")
        yield name, path
        for child in sorted(path.iterdir()) if path.is_dir() else ():
            yield from _walk(child, f"{name}/{child.name}", leave_out)


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    member.mode = member.mode & 0o777 | (0o700 if member.isdir() else 0o600)
    return member
