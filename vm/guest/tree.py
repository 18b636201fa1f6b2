"""Lists whole folder trees: what they hold, and what has changed in them."""

from __future__ import annotations

import os
import posixpath
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from . import disk, shield
from .files import file_digest, is_unwatched, open_regular, remove, stamp
from .operations import Call, operation
from .tracking import Tracker
from .tracking.holders import held_open

APP_STATE = (
    ".cache .config .local .mozilla .thunderbird .dbus .pki .gnupg .java .npm .vscode .var "
    ".Xauthority .ICEauthority .xsession-errors .bash_history .python_history .lesshst .viminfo "
    ".wget-hsts .sudo_as_admin_successful"
).split()
APP_STATE_OF = {
    # To look into the libraries of Photos, Music or TV would raise a privacy prompt for each.
    "darwin": [
        *("Library", ".Trash", ".zsh_history", ".zsh_sessions", ".bash_sessions"),
        *("Pictures/Photos Library.photoslibrary", "Pictures/Photo Booth Library"),
        *("Music/Music", "Music/iTunes", "Movies/TV"),
    ],
    "win32": ["AppData"],
}
NOT_FILES = ("/proc/", "/sys/")
TEMPORARY = ("/var/tmp", "/private/tmp", "/private/var/tmp")
_scans: dict[str, dict[str, Tracker]] = {}
"""The latest, by its token."""


def _walk(roots: list[str], skipped: set[str]) -> Iterator[tuple[str, os.stat_result]]:
    def skips(entry: os.DirEntry[str]) -> bool:
        return is_unwatched(entry.name) or entry.path in skipped

    return disk.walk(*roots, skips=skips)


def _home() -> str:
    return disk.real(os.path.expanduser("~"))


def app_state() -> set[str]:
    names = [*APP_STATE, *APP_STATE_OF.get(sys.platform, ())]
    names += ["snap"] * os.path.isdir("/snap")
    return {posixpath.join(_home(), name) for name in names}


def _scan_stamp(status: os.stat_result) -> str:
    if stat.S_ISDIR(status.st_mode):
        return f"d {stat.S_IMODE(status.st_mode):o}"
    return f"{'f' if stat.S_ISREG(status.st_mode) else '-'} {stamp(status)}"


@operation(repeatable=True)
def changes(
    call: Call, roots: list[str], skipped: list[str], since: str, token: str, quick: bool
) -> Any:
    """Stamps of the files that differ from the scan named `since`, or of all if that is unknown.

    A folder's path ends with a slash, and its stamp changes only with its mode.
    """
    known = _scans.pop(since, {})
    _scans.clear()
    whole, left_out = list(known) != roots, {*map(disk.real, skipped), *app_state()}

    def skips(path: str, name: str) -> bool:
        return is_unwatched(name) or path in left_out

    if whole:
        # Only where we made the machine is each root a mount, and every process in view.
        known = {at: Tracker(at, _scan_stamp, skips, watchable=shield.is_up()) for at in roots}
    held = held_open(call) if quick and any(it.is_watching for it in known.values()) else None
    stamps = {}
    for root, tracker in known.items():
        for path, status, old in tracker.changes(held):
            if old and path != root:
                stamps[path + "/" * (old[0] == "d")] = ""
            if status and path != root:
                stamps[path + "/" * stat.S_ISDIR(status.st_mode)] = tracker.stamps[path]
    _scans[token] = known
    return {"whole": whole, "stamps": stamps}


@operation(repeatable=True)
def clock(call: Call) -> float:
    return time.time()


def _changed(path: str) -> float:
    return disk.status(path, follow_symlinks=False).st_ctime


@operation(repeatable=True)
def change_times(call: Call, paths: list[str]) -> list[float]:
    """When each last changed. For one that is gone, that is when its folder did."""
    times = []
    for path in paths:
        while not os.path.lexists(path) and path != os.path.dirname(path):
            path = os.path.dirname(path)
        try:
            times.append(_changed(path))
        except OSError:
            times.append(0.0)
    return times


@operation(repeatable=True)
def shown_by(call: Call, cited: list[str], whole: list[str]) -> dict[str, float]:
    """What evidence of these paths speaks for, each with the time of its last change.

    That is a file, where a link leads, and all that is in a folder. Of a folder that programs
    share, it is only the files that its listing shows, unless it is named among the `whole`.
    """
    found, state = {}, app_state()
    for path in {*cited, *whole}:
        real = disk.as_stored(disk.real(path))
        if real.startswith(NOT_FILES):
            continue
        folder, name = os.path.split(path)
        paths = [disk.as_stored(posixpath.join(disk.real(folder), name)), real]
        in_app_state = any((real + "/").startswith(folder + "/") for folder in state)
        common = real.count("/") < 2 or real in (*TEMPORARY, _home(), *state)
        if not (common or in_app_state) or (path in whole and not real.endswith("/")):
            paths += [inner for inner, _ in _walk([real], state)]
        elif os.path.isdir(real):
            with suppress(OSError), os.scandir(real) as entries:
                shown = (each for each in entries if each.name[0] != "." and each.is_file())
                paths += [disk.slashed(each.path) for each in shown]
        for each in paths[2:] if common and os.path.isdir(real) else paths:
            with suppress(OSError):
                found[each] = _changed(each)
    return found


@operation(repeatable=True)
def fetch(call: Call, paths: list[str], limit: int) -> list[dict[str, Any]]:
    """What is at each path, never following a link. The payload has the files within the limit."""
    found, contents = [], []
    for path in paths:
        entry: dict[str, Any] = {"path": path, "kind": "file"}
        try:
            status = os.lstat(path)
            entry["mtime_ns"] = status.st_mtime_ns
            if os.path.realpath(os.path.dirname(path)) != os.path.normpath(os.path.dirname(path)):
                entry["kind"] = "missing"
            elif stat.S_ISLNK(status.st_mode):
                entry.update(kind="link", link=os.readlink(path))
            elif stat.S_ISDIR(status.st_mode):
                entry.update(kind="folder", mode=status.st_mode)
                os.scandir(os.path.join(path, ".")).close()
            elif stat.S_ISREG(status.st_mode):
                entry.update(mode=status.st_mode, size=status.st_size)
                if status.st_size <= limit:
                    with open_regular(path) as file:
                        contents.append(file.read(limit))
                    entry["size"] = len(contents[-1])
            else:
                entry["kind"] = "other"
        except (FileNotFoundError, NotADirectoryError):
            entry.update(kind="missing", size=0)
        except OSError as error:
            entry.update(size=0, problem=f"it cannot be read on the machine ({error.strerror})")
        found.append(entry)
    call.reply_payload = b"".join(contents)
    return found


@operation(repeatable=True)
def manifest(call: Call, root: str) -> dict[str, list[Any]]:
    """By path from the root: the kind, the mode, and the digest or a link's target."""
    try:
        top = os.lstat(root)
    except OSError:
        return {}
    inside = [] if stat.S_ISLNK(top.st_mode) else list(_walk([root], set()))
    found = {}
    for path, status in ((root, top), *inside):
        mode = status.st_mode
        entry = ["folder" if stat.S_ISDIR(mode) else "other", stat.S_IMODE(mode), ""]
        with suppress(OSError):
            if stat.S_ISLNK(mode):
                entry = ["link", 0, os.readlink(path)]
            elif stat.S_ISREG(mode):
                entry = ["file", stat.S_IMODE(mode), file_digest(call, path)]
        found[path[len(root) :]] = entry
    return found


@operation(repeatable=True)
def real_path(call: Call, path: str) -> str:
    return disk.real(path)


@operation(repeatable=True)
def reset(call: Call, path: str, kind: str, mode: int, link: str) -> None:
    """Make the path a folder or a link again, or clear it for a file."""
    if kind == "folder" and os.path.isdir(path) and not os.path.islink(path):
        os.chmod(path, mode)
        return
    remove(call, path)
    if kind == "folder":
        os.makedirs(path)
        os.chmod(path, mode)
    elif kind == "link":
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.symlink(link, path)
