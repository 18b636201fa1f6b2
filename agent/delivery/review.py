"""Sets changes against the user's folders as they are now: which are still to do, which conflict.

Nothing here depends on how far an earlier attempt got, so the same review serves a first
application, one that a kill cut short, and an undo.
"""

import os
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from longdesk.agent.delivery.entries import MISSING, Entry, entry_at, is_folder, numbered_paths
from longdesk.agent.delivery.plan import Change, Remark

PART_PREFIX = ".longdesk-"


class Step(NamedTuple):
    number: int
    """Of its change in the application, which also names what it displaces."""
    change: Change
    found: Entry
    """What is now at its path, or for a move, at the old path."""


class Conflict(NamedTuple):
    number: int
    change: Change
    remark: Remark


class Review:
    def __init__(
        self, changes: Iterable[tuple[int, Change]], roots: Collection[str], *, begun: bool
    ) -> None:
        """`roots` are the inputs. `begun` says that some of the changes may be half made."""
        self.steps: list[Step] = []
        self.conflicts: list[Conflict] = []
        self.staying: list[Remark] = []
        self._begun = begun
        self._folders: dict[str, Literal["there", "coming", "gone"]] = {
            folder: "there" if os.path.isdir(folder) else "gone"
            for folder in (os.path.dirname(root) for root in roots)
        }
        self._writable: dict[str, bool] = {}
        for number, change in sorted(changes, key=lambda each: each[1].path):
            try:
                self._review(number, change)
            except PermissionError:
                self._conflict(number, change, change.path, "you may not read it")
        self._spare_folders_in_use()

    def beside(self, conflict: Conflict) -> Change | None:
        """The change that keeps both: the user's file where it is, and ours under a free name."""
        change, folder = conflict.change, os.path.dirname(conflict.change.path)
        if not (change.after.kind == "link" or os.path.isfile(change.source)):
            return None
        if self._obstacle(folder):
            return None
        taken = {step.change.path for step in self.steps}
        names = numbered_paths(change.path)
        path = next(name for name in names if name not in taken and not os.path.lexists(name))
        return Change(path, MISSING, change.after, change.source, instead_of=change.path)

    def _review(self, number: int, change: Change) -> None:
        before, after, path = change.before, change.after, change.path
        found = self._found(path, change)
        if change.recased:  # It does no harm twice, nor to a file that the user has changed.
            if found.kind == "missing":
                return None
        elif change.old_path:
            there, found = found, self._found(change.old_path, change)
            if found.kind == "missing" and there.has_content_of(after):
                return None
            if there.kind != "missing":
                return self._conflict(number, change, path, "something of yours has that name")
            if not found.has_content_of(before):
                return self._conflict(number, change, change.old_path, _how(before, found))
        elif _is_made(change, found):
            return None
        elif not found.has_content_of(before):
            # A folder and a file cannot take each other's place in one step.
            between = self._begun and "folder" in {before.kind} ^ {after.kind}
            if not (between and found.kind == "missing"):
                return self._conflict(number, change, path, _how(before, found))
        for each in filter(None, (path, change.old_path)):
            if obstacle := self._obstacle(_folder_of(each)):
                return self._conflict(number, change, each, obstacle)
        if after.kind == "folder" and found.kind != "folder":
            self._folders[path] = "coming"
        self.steps.append(Step(number, change, found))
        return None

    def _found(self, path: str, change: Change) -> Entry:
        if self._state(_folder_of(path)) != "there":
            return MISSING
        return entry_at(path, [(change.before, change.seen_ns)])

    def _state(self, folder: str) -> str:
        """Never by way of a link."""
        if folder not in self._folders:
            there = self._state(os.path.dirname(folder)) == "there" and is_folder(folder)
            self._folders[folder] = "there" if there else "gone"
        return self._folders[folder]

    def _obstacle(self, folder: str) -> str:
        if (state := self._state(folder)) != "there":
            return "its folder is no longer there" * (state == "gone")
        if folder not in self._writable:
            self._writable[folder] = os.access(folder, os.W_OK | os.X_OK)
        return "" if self._writable[folder] else "you may not write in its folder"

    def _spare_folders_in_use(self) -> None:
        if not any(step.found.kind == "folder" for step in self.steps):
            return
        leaving = {step.change.old_path for step in self.steps}
        steps = []
        for step in reversed(self.steps):
            path, after = step.change.path, step.change.after
            if step.found.kind == "folder" != after.kind and any(
                os.path.join(path, name) not in leaving and not name.startswith(PART_PREFIX)
                for name in os.listdir(path)
            ):
                if after.kind == "missing":
                    self.staying.append(Remark(path, "this folder stays, since it is not empty"))
                else:
                    self._conflict(step.number, step.change, path, "this folder is not empty")
                continue
            if after.kind == "missing":
                leaving.add(path)
            steps.append(step)
        self.steps = steps[::-1]

    def _conflict(self, number: int, change: Change, path: str, reason: str) -> None:
        self.conflicts.append(Conflict(number, change, Remark(path, reason)))


def _folder_of(path: str) -> str:
    folder = path.rpartition(os.sep)[0]
    return folder if folder and folder[-1] != ":" else os.path.dirname(path)


def _is_made(change: Change, found: Entry) -> bool:
    before, after = change.before, change.after
    if not found.has_content_of(after):
        return False
    if not before.has_content_of(after):
        return True
    dated = found.kind != "file" or found.mtime_ns == after.mtime_ns
    return dated and after.mode in (found.mode, before.mode)


def _how(before: Entry, found: Entry) -> str:
    if "missing" not in (before.kind, found.kind):
        return "you have changed it since"
    return (
        "something of yours has that name" if before.kind == "missing" else "it is no longer there"
    )
