"""Measures which of the guest's files have changed."""

import secrets

from pydantic import BaseModel

from longdesk.agent.journal import Journal
from longdesk.agent.journal.events import Event, FileChange
from longdesk.vm.computer import Computer

BEYOND_HOME = ("/opt", "/srv", "/mnt")


class Scan(BaseModel):
    whole: bool
    stamps: dict[str, str]
    """Kind, inode, size, mtime and ctime. Empty for a file that is gone."""


class ChangeTracker:
    """The stamps are kept in the journal, so that a resumed run sees what a killed one did."""

    def __init__(self, journal: Journal, confined: bool) -> None:
        self._journal, self._confined = journal, confined
        self._token = self._pending_token = ""
        self._pending: dict[str, str] = {}

    def scan(self, computer: Computer) -> list[FileChange]:
        """What has changed since the last scan that was committed."""
        home, token = computer.home, secrets.token_hex(8)
        skipped = [] if self._confined else [str(self._journal.folder.parent.parent)]
        reply = computer.link.call(
            "tree.changes",
            roots=[home, *(BEYOND_HOME if self._confined else ())],
            skipped=skipped,
            since=self._token,
            token=token,
            timeout=1800,
        )
        scan = Scan.model_validate(reply.value)
        hide = self._journal.secrets.hide
        after = {hide(path): stamp for path, stamp in scan.stamps.items()}
        before = self._journal.stamps(None if scan.whole else after)
        after = dict.fromkeys(before, "") | after
        self._pending = {path: now for path, now in after.items() if before.get(path, "") != now}
        self._token, self._pending_token = "", token
        changes = _describe(before, self._pending)
        if scan.whole and not any(path.endswith("/") for path in before):
            # A journal that knows no folder was stored before they were watched.
            return [change for change in changes if not change.path.endswith("/")]
        return changes

    def watches(self, path: str) -> bool:
        """Whether the last scan saw it."""
        return bool(self._journal.stamps([path, path + "/"]))

    def commit(self, *events: Event) -> None:
        """Store the scan's stamps and the events that account for them, all or nothing."""
        with self._journal.transaction():
            self._journal.store_stamps(self._pending)
            for event in events:
                self._journal.append(event)
        self._token, self._pending = self._pending_token, {}


def _describe(before: dict[str, str], after: dict[str, str]) -> list[FileChange]:
    # A rename keeps all of a stamp but its ctime.
    files_gone = (path for path, now in after.items() if not (now or path.endswith("/")))
    gone = {before[path].rpartition(" ")[0]: path for path in files_gone}
    changes, moved = [], set()
    for path, now in sorted(after.items()):
        if now and path.endswith("/"):
            changes.append(
                FileChange(path=path, change="modified" if path in before else "created")
            )
        elif now:
            _, _, size, _, changed = now.split()
            old = "" if path in before else gone.pop(now.rpartition(" ")[0], "")
            moved.add(old)
            changes.append(
                FileChange(
                    path=path,
                    change="renamed" if old else "modified" if path in before else "created",
                    old_path=old,
                    size=int(size),
                    time=int(changed) / 1e9,
                )
            )
    deleted = sorted(path for path, now in after.items() if not now and path not in moved)
    return [*(FileChange(path=path, change="deleted") for path in deleted), *changes]
