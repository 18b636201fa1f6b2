"""Measures which of the guest's files have changed."""

import secrets

from longdesk.agent.journal import Journal
from longdesk.agent.journal.events import Event, FileChange, FilesChanged
from longdesk.agent.ledger import Ledger
from longdesk.agent.workspace.authorship import Authorship
from longdesk.agent.workspace.results import Results
from longdesk.vm.computer import Computer

BEYOND_HOME = ("/opt", "/srv", "/mnt", "/tmp_workspace")  # The last is where WeaveBench works.


class Changes:
    """The stamps are kept in the journal, so that a resumed run sees what a killed one did."""

    def __init__(self, journal: Journal, ledger: Ledger, results: Results, confined: bool) -> None:
        self._journal, self._ledger, self._results = journal, ledger, results
        self.confined = confined
        self._token = self._pending_token = ""
        self._pending: dict[str, str] = {}

    def record(self, computer: Computer, *, quick: bool = False) -> list[FileChange]:
        """Put what the run has changed since the last scan in the journal and the outputs."""
        protected = tuple(f"{root}/" for root in self._ledger.files.protected)
        found = self.scan(computer, quick=quick)
        changes = [it for it in found if not f"{it.path}/".startswith(protected)]
        unsure: list[FileChange] = []
        if changes and (authorship := self.authorship(computer)):
            written = self._results.places()
            changes = [change for change in changes if change.path.rstrip("/") not in written]
            changes, unsure = authorship.sort(changes, self._results.is_ours)
        # Delivered first: if we die in between, the next scan finds the same changes again.
        if changes:
            changes = self._results.follow(computer, changes)
        event = FilesChanged(changes=tuple(changes), unsure=tuple(unsure))
        self.commit(*[event] * bool(changes or unsure))
        return changes

    def authorship(self, computer: Computer) -> Authorship | None:
        shared = computer.has_shell and not self.confined
        return Authorship(self._journal, self._ledger, computer.files) if shared else None

    def scan(self, computer: Computer, *, quick: bool = False) -> list[FileChange]:
        """What has changed since the last scan that was committed."""
        if not computer.has_shell:
            return []
        token, roots = secrets.token_hex(8), [computer.home, *BEYOND_HOME * self.confined]
        skipped = [] if self.confined else [str(self._journal.folder.parent.parent)]
        scan = computer.files.scan(roots, skipped, self._token, token, quick=quick)
        before = self._journal.stamps(None if scan.whole else scan.stamps)
        after = dict.fromkeys(before, "") | scan.stamps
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
