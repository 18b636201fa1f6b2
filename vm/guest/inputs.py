"""Puts the user's files on the desktop, over nothing that is already there."""

from __future__ import annotations

import itertools
import os
import shutil
import tarfile
import tempfile
from collections.abc import Iterator

from .operations import Call, operation
from .tree import manifest


def numbered_names(name: str) -> Iterator[str]:
    stem, extension = os.path.splitext(name)
    yield name
    yield from (f"{stem} ({number}){extension}" for number in itertools.count(2))


@operation(repeatable=True)
def unpack(call: Call, archive: str, folder: str, placed: dict[str, str]) -> dict[str, str]:
    """Returns where each input is. One that is still where it was `placed` is left alone."""
    os.makedirs(folder, exist_ok=True)
    staging = tempfile.mkdtemp(prefix=".longdesk-", dir=folder)
    try:
        with tarfile.open(archive) as tar:
            tar.extraction_filter = lambda member, path: member  # The host made it.
            tar.extractall(staging)
        for name in sorted(os.listdir(staging)):
            if not os.path.lexists(placed.get(name, "")):
                placed[name] = _place(call, os.path.join(staging, name), folder)
    finally:
        shutil.rmtree(staging)
    return placed


def _place(call: Call, source: str, folder: str) -> str:
    for name in numbered_names(os.path.basename(source)):
        target = os.path.join(folder, name)
        if not os.path.lexists(target):
            os.rename(source, target)
            break
        if manifest(call, target) == manifest(call, source):
            break
    return target
