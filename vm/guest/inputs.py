"""Puts the user's files on the desktop, and loses nothing that is already there."""

from __future__ import annotations

import itertools
import os
import posixpath
import shutil
import tarfile
import tempfile
from collections.abc import Iterator

from .operations import Call, operation
from .tree import manifest

EXACT_DATE = "LONGDESK.mtime_ns"
"""A header of ours, since `tarfile` rounds a date, and a file that is moved must keep its own."""
EARLIER = "Earlier inputs"


def numbered_names(name: str) -> Iterator[str]:
    stem, extension = os.path.splitext(name)
    yield name
    yield from (f"{stem} ({number}){extension}" for number in itertools.count(2))


@operation(repeatable=True)
def unpack(
    call: Call,
    archive: str,
    folder: str,
    placed: dict[str, str],
    staying: list[str] | None,
    over: dict[str, str],
) -> dict[str, dict[str, str]]:
    """Returns where each input is, and where anything went that had to make way for it.

    One that is still where it was `placed` is left alone. Only the paths in `staying` keep their
    names from a new input, or with None, all do. Those in `over` replace a file.
    """
    os.makedirs(folder, exist_ok=True)
    staging, set_aside = tempfile.mkdtemp(prefix=".longdesk-", dir=folder), {}
    try:
        _extract(archive, staging)
        for name in sorted(os.listdir(staging)):
            source, target = os.path.join(staging, name), posixpath.join(folder, name)
            if name in over:
                os.makedirs(os.path.dirname(over[name]), exist_ok=True)
                placed[name] = shutil.move(source, over[name])
            if os.path.lexists(placed.get(name, "")):
                continue
            movable = staying is not None and target not in (*staying, *placed.values())
            taken = movable and os.path.lexists(target)
            if taken and manifest(call, target) != manifest(call, source):
                earlier = posixpath.join(os.path.dirname(folder), EARLIER)
                os.makedirs(earlier, exist_ok=True)
                set_aside[target] = _place(call, target, earlier, reusing=False)
            placed[name] = _place(call, source, folder, reusing=True)
    finally:
        shutil.rmtree(staging)
    return {"placed": placed, "set_aside": set_aside}


def _extract(archive: str, folder: str) -> None:
    with tarfile.open(archive) as tar:
        tar.extraction_filter = lambda member, path: member  # The host made it.
        tar.extractall(folder)
        for member in tar:
            if EXACT_DATE in member.pax_headers and not member.issym():
                date = int(member.pax_headers[EXACT_DATE])
                os.utime(os.path.join(folder, member.name), ns=(date, date))


def _place(call: Call, source: str, folder: str, *, reusing: bool) -> str:
    for name in numbered_names(os.path.basename(source)):
        target = posixpath.join(folder, name)
        if not os.path.lexists(target):
            os.rename(source, target)
            break
        if reusing and manifest(call, target) == manifest(call, source):
            break
    return target
