"""Applies a run's results to the user's originals, and undoes that.

Each application is a folder in the run's `applied`: the list of its changes, written before the
first is made, the files that they displaced, and a mark once all are made.
"""

import hashlib
import json
import os
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from longdesk.agent.delivery.entries import MISSING, Entry, is_folder, status_of, stored_entry
from longdesk.agent.delivery.inputs import Given
from longdesk.agent.delivery.plan import Change, Planner, Remark
from longdesk.agent.delivery.receipts import Receipts
from longdesk.agent.delivery.review import Review, Step
from longdesk.agent.delivery.steps import Carrier
from longdesk.core.errors import LongdeskError, UsageError
from longdesk.core.files import any_length, plain, replace
from longdesk.vm.isolation.disks import remove_tree

CHANGES_A_LINE = 1000
Settle = Literal["skip", "both"]
"""What to do about conflicts: leave those files alone, or put ours beside them."""
Status = Literal["applied", "undone", "unchanged", "unconfirmed", "conflict"]


@dataclass
class ApplyResult:
    status: Status
    """With `unconfirmed` or `conflict`, nothing was changed."""
    changes: list[Change] = field(default_factory=list)
    conflicts: list[Remark] = field(default_factory=list)
    left_out: list[Remark] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        return {"conflict": 3, "unconfirmed": 4}.get(self.status, 0)

    def digest(self) -> str:
        """Names what a user was shown, so that their yes holds for nothing else."""
        changes = [(each.path, each.old_path, each.before, each.after) for each in self.changes]
        return hashlib.sha256(ascii((changes, self.conflicts)).encode()).hexdigest()


Confirm = Callable[[ApplyResult], bool]


class Application:
    def __init__(self, folder: Path) -> None:
        self.folder, self._log, self._mark = folder, folder / "changes.jsonl", folder / "done"
        self.roots: list[str] = []
        self.changes: list[Change] = []
        self.folders: dict[str, tuple[int, int, int, int]] = {}
        """The mode, date, owner and group that each folder had before."""
        if self._log.exists():
            with self._log.open(encoding="ascii") as lines:
                self.roots, self.folders = json.loads(next(lines))
                self.changes = [
                    Change(path, stored_entry(before), stored_entry(after), *rest)
                    for line in lines
                    for path, before, after, *rest in json.loads(line)
                ]

    @property
    def done_ns(self) -> int:
        """By the disk's own clock. 0 while it is half made, or half undone."""
        status = status_of(str(self._mark))
        return status.st_mtime_ns if status else 0

    def carrier(self, *, undoing: bool) -> Carrier:
        return Carrier(self.folder / "kept", self.folder.parents[1].name, undoing=undoing)

    def make(self, steps: Sequence[Step]) -> None:
        """All or nothing, unless we are killed."""
        try:
            self._begin(steps)
            self._sweep()
            self.carrier(undoing=False).carry_out(steps)
            for path, before, after, *_ in self.changes:
                if after.kind == "folder" != before.kind and is_folder(path):
                    os.utime(path, ns=(after.mtime_ns, after.mtime_ns))
            self._mark.touch()
        except (OSError, LongdeskError) as error:
            cause = plain(f"{error}").rstrip(".")
            try:
                review = self.review_undo()
                self.undo(review, review.steps)
            except (OSError, LongdeskError):
                raise LongdeskError(f"{cause}. Run it again to finish, or with --undo.") from error
            raise LongdeskError(f"Nothing was changed: {cause}.") from error

    def review_undo(self) -> Review:
        kept, done_ns = self.carrier(undoing=True).kept, self.done_ns
        reversed_changes = [
            Change(
                old or path,
                after,
                before,
                "" if old else kept(n),
                old and path,
                done_ns,
                "",
                recased,
            )
            for n, (path, before, after, _, old, _, _, recased) in enumerate(self.changes)
        ]
        # What was never displaced needs no putting back, whatever has become of it.
        displaced = set(os.listdir(self.folder / "kept")) if self._log.exists() else set()
        wanted = [
            (number, change)
            for number, change in enumerate(reversed_changes)
            if change.old_path
            or change.after.kind in ("folder", "missing")
            or str(number) in displaced
        ]
        return Review(wanted, self.roots, begun=True)

    def undo(self, review: Review, steps: Sequence[Step]) -> None:
        self._mark.unlink(missing_ok=True)
        self._sweep()
        self.carrier(undoing=True).carry_out(steps)
        remade = {change.path for change in self.changes if change.before.kind == "folder"}
        for folder, (mode, mtime_ns, owner, group) in self.folders.items():
            with suppress(OSError):
                if is_folder(folder):
                    os.utime(folder, ns=(mtime_ns, mtime_ns))
                    if folder in remade:
                        os.chmod(folder, mode)
                        if hasattr(os, "chown"):
                            os.chown(folder, owner, group)
        # An original that could not be put back must stay within reach.
        if not any(os.path.lexists(conflict.change.source) for conflict in review.conflicts):
            self._log.unlink(missing_ok=True)
            self._discard()

    def _begin(self, steps: Sequence[Step]) -> None:
        if not self._log.exists():
            self._discard()
        (self.folder / "kept").mkdir(mode=0o700, parents=True, exist_ok=True)
        touched = {step.change.path for step in steps if step.found.kind == "folder"}
        outside = {os.path.dirname(root) for root in self.roots} - set(self.roots)
        for folder in (touched | self._parents()) - outside - self.folders.keys():
            if (status := status_of(folder)) and stat.S_ISDIR(status.st_mode):
                mode = stat.S_IMODE(status.st_mode)
                self.folders[folder] = (mode, status.st_mtime_ns, status.st_uid, status.st_gid)
        part = self.folder / "changes.part"
        with part.open("w", encoding="ascii") as file:
            print(json.dumps([self.roots, self.folders]), file=file)
            for start in range(0, len(self.changes), CHANGES_A_LINE):
                print(json.dumps(self.changes[start : start + CHANGES_A_LINE]), file=file)
            file.flush()
            os.fsync(file.fileno())
        replace(part, self._log)

    def _discard(self) -> None:
        with suppress(OSError):
            remove_tree(self.folder)

    def _parents(self) -> set[str]:
        paths = (path for change in self.changes for path in (change.path, change.old_path))
        return {path.rpartition(os.sep)[0] for path in paths if path}

    def _sweep(self) -> None:
        self.carrier(undoing=False).sweep([*self._parents(), str(self.folder / "kept")])


def applications(run_folder: Path) -> list[Path]:
    """Oldest first."""
    logs = run_folder.glob("applied/*/changes.jsonl")
    return sorted((log.parent for log in logs), key=lambda folder: int(folder.name))


def is_half_applied(run_folder: Path) -> bool:
    return any(not (folder / "done").exists() for folder in applications(run_folder))


def apply(
    run_folder: Path,
    inputs: Sequence[Given],
    outputs: Path,
    confirm: Confirm,
    settle: Settle | None = None,
) -> ApplyResult:
    """Finishes an application that was cut short, or else makes a new one."""
    earlier = [Application(folder) for folder in applications(run_folder)]
    if begun := bool(earlier and not earlier[-1].done_ns):
        application, left_out = earlier[-1], []
        planned = application.changes
    else:
        application = Application(run_folder / "applied" / str(len(earlier) + 1))
        application.roots = [any_length(given.origin) for given in inputs if given.origin]
        if not application.roots:
            raise UsageError(
                f"This run knows of no originals to change. Its results are in {outputs}."
            )
        planner = Planner(inputs, Receipts(run_folder), outputs, _left_by(earlier))
        planned, left_out = planner.changes(), planner.left_out
        del planner, earlier
    review = Review(enumerate(planned), application.roots, begun=begun)
    steps = review.steps
    if not begun:
        application.changes = [step.change for step in steps]
        for number, step in enumerate(steps):
            steps[number] = Step(number, step.change, step.found)
    for conflict in review.conflicts if settle == "both" else ():
        if change := review.beside(conflict):
            steps.append(Step(len(application.changes), change, MISSING))
            application.changes.append(change)
    result = _offer(review, steps, left_out, confirm, settle, begun=begun)
    if result.status == "applied":
        application.make(steps)
    return result


def undo(run_folder: Path, confirm: Confirm, settle: Settle | None = None) -> ApplyResult:
    """Takes back the latest application."""
    if not (folders := applications(run_folder)):
        raise UsageError(f"Nothing of run {run_folder.name} is applied, so there is no undo.")
    application = Application(folders[-1])
    review = application.review_undo()
    steps = list(review.steps)
    for conflict in review.conflicts if settle == "both" else ():
        if not conflict.change.old_path and (change := review.beside(conflict)):
            steps.append(Step(conflict.number, change, MISSING))
    result = _offer(review, steps, [], confirm, settle, begun=True)
    if result.status == "applied":
        application.undo(review, steps)
        result.status = "undone"
    return result


def _offer(
    review: Review,
    steps: Sequence[Step],
    left_out: list[Remark],
    confirm: Confirm,
    settle: Settle | None,
    *,
    begun: bool,
) -> ApplyResult:
    conflicts = [_as_told(conflict.remark) for conflict in review.conflicts]
    changes = [_as_shown(step.change) for step in steps]
    left_out = [*map(_as_told, left_out + review.staying)]
    result = ApplyResult("unconfirmed", changes, conflicts, left_out)
    if conflicts and not settle:
        result.status = "conflict"
    elif not (steps or begun):
        result.status = "unchanged"
    elif confirm(result):
        result.status = "applied"
    return result


def _as_told(remark: Remark) -> Remark:
    return Remark(plain(remark.path), remark.reason)


def _as_shown(change: Change) -> Change:
    if (path := plain(change.path)) == change.path:
        return change
    return change._replace(path=path, old_path=plain(change.old_path), source=plain(change.source))


def left_by_applying(run_folder: Path) -> dict[str, tuple[Entry, int]]:
    """What was last put at each of the user's paths, and when."""
    return _left_by([Application(folder) for folder in applications(run_folder)])


def _left_by(earlier: Sequence[Application]) -> dict[str, tuple[Entry, int]]:
    left = {}
    for application in earlier:
        when = application.done_ns
        for change in application.changes:
            left[change.instead_of or change.path] = change.after, when
            if change.old_path:
                left[change.old_path] = MISSING, when
    return left
