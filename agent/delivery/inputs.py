"""Packs the user's input files, so that the run has them whatever becomes of the originals."""

import hashlib
import json
import os
import posixpath
import tarfile
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO, Self

from longdesk.agent.delivery.entries import (
    HOST_PERMISSIONS,
    MISSING,
    Entry,
    entry_at,
    kind_of,
    stands_for_link,
    stored_entry,
)
from longdesk.agent.delivery.names import guest_name, host_name, respelt
from longdesk.agent.journal import Journal, events
from longdesk.core.blobs import BlobStore
from longdesk.core.errors import UsageError
from longdesk.core.files import any_length, plain
from longdesk.vm.paths import EXACT_DATE, numbered_names, uncarried

#: The inputs that you give at one time may be this large in all.
MAX_BYTES = 4 * 2**30


@dataclass(frozen=True)
class Manifest:
    """The inputs of one archive, as they were when they were packed."""

    packed_ns: int
    origins: dict[str, str]
    """By its name in the archive, where each input is on the host. An upload has no place."""
    entries: dict[str, Entry]
    """By their names in the archive."""
    spelt: dict[str, str] = field(default_factory=dict)
    """The host's own name for each that goes by another on the guest."""

    @classmethod
    def load(cls, blobs: BlobStore, digest: str) -> Self:
        stored = json.loads(blobs.path(digest).read_bytes())
        entries = {name: stored_entry(entry) for name, entry in stored["entries"].items()}
        return cls(stored["packed_ns"], stored["origins"], entries, stored.get("spelt", {}))


@dataclass(frozen=True)
class Given:
    """One input."""

    name: str
    origin: str
    copy: str
    """Where it is on the guest."""
    manifest: Manifest

    def entry(self, path: str) -> Entry:
        return self.manifest.entries.get(self.name + path[len(self.copy) :], MISSING)

    def own_name(self, path: str) -> str:
        """On the host, of one of its entries."""
        spelt = self.manifest.spelt.get(self.name + path[len(self.copy) :])
        return spelt or host_name(path.rpartition("/")[2])

    def guest_paths(self) -> Iterator[str]:
        """A folder comes before what is in it."""
        names = (name for name in self.manifest.entries if name.partition("/")[0] == self.name)
        return (self.copy + name[len(self.name) :] for name in names)


class Inputs:
    def __init__(self, inputs: Iterable[Given]) -> None:
        self.by_copy = {given.copy: given for given in inputs}
        self._of_folder: dict[str, Given | None] = {"/": None, "": None}

    def holding(self, path: str) -> Given | None:
        if given := self.by_copy.get(path):
            return given
        if (folder := path.rpartition("/")[0]) not in self._of_folder:
            self._of_folder[folder] = self.holding(folder)
        return self._of_folder[folder]


def given_inputs(journal: Journal) -> list[Given]:
    """The inputs that have reached the guest, oldest first."""
    manifests, inputs = {}, {}
    for entry in journal.entries(kinds=["inputs_added", "inputs_delivered"]):
        if isinstance(event := entry.event, events.InputsAdded):
            manifests[event.archive] = event.manifest
        elif isinstance(event, events.InputsDelivered) and manifests[event.archive]:
            inputs[manifests[event.archive]] = event.placed
    return [
        Given(name, manifest.origins.get(name, ""), copy, manifest)
        for digest, placed in inputs.items()
        for manifest in [Manifest.load(journal.blobs, digest)]
        for name, copy in placed.items()
    ]


def mode_on_the_guest(entry: Entry) -> int:
    """A run may edit its copy of a file that the user keeps read-only."""
    return entry.mode | {"folder": 0o700, "file": 0o600}.get(entry.kind, 0)


def pack_inputs(
    paths: Sequence[Path],
    blobs: BlobStore,
    leave_out: Path,
    machine: str,
    *,
    uploaded: bool = False,
) -> events.InputsAdded:
    began, origins, entries = time.time_ns(), named_inputs(paths), {}
    # This computer cannot store the guest's names as a guest either.
    members = _members(origins, Path(any_length(leave_out.resolve())), machine != "local")
    names = {str(path): name for name, path in reversed(members.items())}
    outside, spelt = {}, {}
    with TemporaryFile(dir=blobs.folder.parent) as file:
        with tarfile.TarFile(fileobj=file, mode="w", encoding="utf-8", copybufsize=2**20) as tar:
            for name, path in members.items():
                status, member = path.lstat(), tarfile.TarInfo(uncarried(name))
                if name.rpartition("/")[2] != guest_name(path.name) and "/" in name:
                    spelt[name] = path.name
                if kind_of(status) == "link" or _is_restored_link(name, path, status):
                    entry, member.type = entry_at(str(path)), tarfile.SYMTYPE
                    member.linkname = _repointed(name, path, entry.content, names)
                    if not member.linkname:
                        member.linkname = outside[name] = guest_name(plain(entry.content))
                    member.linkname = uncarried(member.linkname)
                elif path.is_dir():
                    entry, member.type = entry_at(str(path)), tarfile.DIRTYPE
                else:
                    mode, member.size = status.st_mode & HOST_PERMISSIONS, status.st_size
                    entry = Entry("file", "", mode, member.size, status.st_mtime_ns)
                member.mode, member.mtime = mode_on_the_guest(entry), int(status.st_mtime)
                member.pax_headers = {EXACT_DATE: str(status.st_mtime_ns)}
                entries[name] = _add(tar, member, path, entry)
        file.seek(0)
        archive = blobs.put(iter(lambda: file.read(2**20), b""))
    places = {} if uploaded else {name: str(path) for name, path in origins.items()}
    manifest = json.dumps(vars(Manifest(began, places, entries, spelt))).encode()
    return events.InputsAdded(
        archive=archive, manifest=blobs.put([manifest]), outside_links=outside
    )


def named_inputs(paths: Sequence[Path]) -> dict[str, Path]:
    origins: dict[str, Path] = {}
    for path in dict.fromkeys(Path(os.path.abspath(path)) for path in paths):
        if not (path.is_file() or path.is_dir()):
            problem = "is not a file or folder" if path.exists() else "does not exist"
            raise UsageError(f"The input {path} {problem}. Check its path.")
        names = numbered_names(guest_name(path.name) or "root")
        origins[next(name for name in names if name not in origins)] = path.resolve()
    return origins


def _members(origins: dict[str, Path], leave_out: Path, restoring: bool) -> dict[str, Path]:
    members, total = {}, 0
    for top, origin in origins.items():
        for name, path in _walk(Path(any_length(origin)), top, leave_out, restoring):
            members[name] = path
            if (total := total + path.lstat().st_size) > MAX_BYTES:
                raise UsageError(f"The inputs are over {MAX_BYTES // 2**30} GiB. Give fewer.")
    return members


def _walk(path: Path, name: str, leave_out: Path, restoring: bool) -> Iterator[tuple[str, Path]]:
    """Links inside a folder stay links, so that none brings along what the user did not name."""
    kind = kind_of(path.lstat())
    if kind == "link":
        yield name, path
    elif path != leave_out and kind != "other":
        if not os.access(path, os.R_OK):
            raise UsageError(f"The input {plain(str(path))} cannot be read. Check its permissions.")
        yield name, path
        children = sorted(os.listdir(path)) if kind == "folder" else []
        taken = set(map(guest_name, children))
        for child in children:
            own, at = guest_name(child), path / child
            if restoring and "~" in child:
                restored = respelt(child, link=stands_for_link(child, at.lstat()))
                taken.add(own := own if restored in taken else restored)
            yield from _walk(at, f"{name}/{own}", leave_out, restoring)


def _is_restored_link(name: str, path: Path, status: os.stat_result) -> bool:
    return stands_for_link(path.name, status) and not name.endswith(path.name) and "/" in name


def _repointed(name: str, link: Path, text: str, names: dict[str, str]) -> str:
    """A link to any input leads to its copy. Empty for a link to anything else."""
    spelt = any_length(os.path.normpath(os.path.join(plain(str(link.parent)), text)))
    target = names.get(spelt) or names.get(os.path.realpath(link))
    return posixpath.relpath("/" + target, "/" + posixpath.dirname(name)) if target else ""


def _add(tar: tarfile.TarFile, member: tarfile.TarInfo, path: Path, entry: Entry) -> Entry:
    if entry.kind != "file":
        tar.addfile(member)
        return entry
    with path.open("rb") as file:
        tar.addfile(member, reader := _Hashing(file))
    return entry._replace(content=reader.hash.hexdigest())


class _Hashing:
    """The digest is of the bytes that were packed, even if the file changes meanwhile."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.hash = file, hashlib.sha256()

    def read(self, size: int = -1, /) -> bytes:
        self.hash.update(data := self._file.read(size))
        return data
