"""Tells a run's own work from what others did to a named machine between its leases."""

from __future__ import annotations

import json
import os
import re
import stat

from . import disk
from .files import stamp
from .operations import Call, operation
from .snapshots import DISK, transaction, walk

# Files that work only as a set: a login needs its profile's keys, and a commit its objects.
SET = re.compile(
    rf"({DISK}/home/user/\.(?:config/(?:chromium|google-chrome|falkon)|mozilla|thunderbird|pki)"
    r"|.*/\.git)(?:/.*)?|(.*)-(?:wal|shm|journal)",
    re.DOTALL,
)


def _set_of(path: str) -> str:
    match = SET.fullmatch(path)
    return match[1] or match[2] if match else path


@operation(repeatable=True)
def survey(call: Call, ended: float) -> None:
    """The payload is the disk as a run left it, without what was written after it `ended`."""
    left = {}
    for path, status in walk():
        modified = 0 if stat.S_ISDIR(status.st_mode) else status.st_mtime
        if status.st_ctime <= ended or max(modified, disk.born(path)) <= ended:
            left[path] = status.st_mode, stamp(status)
    call.reply_payload = json.dumps(left).encode()


@operation(repeatable=True)
def resume(call: Call) -> None:
    """Keep all that differs from the survey in the payload, or else from the last checkpoint."""
    with transaction() as store:
        (taken,) = store.db.execute("SELECT max(taken) FROM names").fetchone()
        if taken is None:
            return
        kept, now = store.state(), dict(walk())
        left: dict[str, tuple[int, str]]
        if call.payload:
            left = json.loads(call.payload)
        else:
            left = {path: (entry["mode"], entry["stamp"]) for path, entry in kept.items()}

        def is_as_left(path: str) -> bool:
            if path not in left or path not in now or left[path][0] != now[path].st_mode:
                return False
            before, after = left[path][1], stamp(now[path])
            if before == after or stat.S_ISDIR(now[path].st_mode):
                return True
            # If only the ctime differs, as after a chown, the contents decide where they are known.
            alike, entry = after.rpartition(" ")[0] + " ", kept.get(path, {})
            if before.startswith(alike) and "pieces" in entry and entry["stamp"].startswith(alike):
                again = store.keep(call, path, now[path])
                return bool(again and again["pieces"] == entry["pieces"])
            return before.startswith(alike)

        changed = {_set_of(path) for path in left.keys() | now.keys() if not is_as_left(path)}
        known = {os.fsdecode(path) for (path,) in store.db.execute("SELECT path FROM versions")}
        for path in sorted(known | left.keys() | now.keys()) if changed else ():
            if _set_of(path) in changed:
                entry = store.keep(call, path, now[path]) if path in now else None
                store.note("outside", taken, path, entry)
