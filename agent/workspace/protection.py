"""Finds damage to protected paths, and undoes it file by file, so that the round's work stays."""

import json
from functools import lru_cache
from pathlib import Path

from longdesk.agent.journal.events import DamageUndone, Protected
from longdesk.core.blobs import BlobStore, chunks_of
from longdesk.core.errors import UsageError
from longdesk.vm.computer import Computer
from longdesk.vm.link import GuestFault

MAX_FILE_BYTES = 4 * 2**30
PASSES = 4
Manifest = dict[str, tuple[str, int, str]]


def protect(computer: Computer, root: str, copies: BlobStore) -> Protected:
    manifest = _measure(computer, root)
    if not manifest:
        raise UsageError(f"There is no {root} on the machine to protect. Inputs are in ~/Desktop.")
    for name, (kind, mode, _) in manifest.items():
        if kind == "file":
            digest = copies.put(computer.files.chunks(root + name, MAX_FILE_BYTES))
            manifest[name] = (kind, mode, digest)
    return Protected(root=root, manifest=copies.put([json.dumps(manifest).encode()]))


def undo_damage(
    computer: Computer, protected: dict[str, str], copies: BlobStore
) -> DamageUndone | None:
    damaged: list[str] = []
    failed = ""
    for root, stored in protected.items():
        wanted = _load(copies.path(stored))
        try:
            # A folder that was made unreadable shows what is in it only once it is put back.
            for _ in range(PASSES):
                if not (names := _differences(wanted, _measure(computer, root))):
                    break
                damaged += [root + name for name in names]
                for name in names:
                    _put_back(computer, root + name, wanted.get(name), copies)
            else:
                failed = "a program keeps changing them"
        except GuestFault as error:
            damaged.append(root)
            failed = f"they could not be put back: {error}"
    return DamageUndone(paths=tuple(dict.fromkeys(damaged)), failed=failed) if damaged else None


def _put_back(
    computer: Computer, path: str, entry: tuple[str, int, str] | None, copies: BlobStore
) -> None:
    kind, mode, content = entry or ("missing", 0, "")
    computer.link.call("tree.reset", path=path, kind=kind, mode=mode, link=content)
    if kind == "file":
        computer.files.write(path, chunks_of(copies.path(content)), mode)


def _differences(wanted: Manifest, found: Manifest) -> list[str]:
    return sorted(name for name in wanted | found if wanted.get(name) != found.get(name))


def _measure(computer: Computer, root: str) -> Manifest:
    entries = computer.link.call("tree.manifest", root=root, timeout=1800).value
    return {name: tuple(entry) for name, entry in entries.items()}


@lru_cache(maxsize=16)
def _load(path: Path) -> Manifest:
    return {name: tuple(entry) for name, entry in json.loads(path.read_bytes()).items()}
