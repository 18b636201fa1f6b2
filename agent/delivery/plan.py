"""What `apply` would do: the run's results, set against the originals as they were given."""

import os
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from longdesk.agent.delivery.entries import (
    HOST_PERMISSIONS,
    MISSING,
    Entry,
    entry_at,
    link_text,
    status_of,
)
from longdesk.agent.delivery.inputs import Given, Inputs, mode_on_the_guest
from longdesk.agent.delivery.names import LINK, folded, host_name
from longdesk.agent.delivery.originals import Originals
from longdesk.agent.delivery.receipts import Receipt, Receipts
from longdesk.core.errors import LongdeskError
from longdesk.core.files import any_length
from longdesk.vm.paths import uncarried

FOR_EVER = 2**63


class Change(NamedTuple):
    path: str
    before: Entry
    """What we last knew to be there, or for a move, at the old path."""
    after: Entry
    source: str = ""
    """A file that holds what comes after."""
    old_path: str = ""
    seen_ns: int = 0
    """When `before` was known to hold."""
    instead_of: str = ""
    """The path that it was meant for, where the user's own file stays."""
    recased: bool = False
    """A move between two spellings that the disk takes for one name."""

    @property
    def action(self) -> Literal["create", "edit", "move", "delete"]:
        if self.old_path:
            return "move"
        if "missing" in (self.before.kind, self.after.kind):
            return "create" if self.before.kind == "missing" else "delete"
        return "edit"


@dataclass(frozen=True)
class Remark:
    path: str
    reason: str


class Planner:
    def __init__(
        self,
        inputs: Sequence[Given],
        receipts: Receipts,
        outputs: Path,
        applied: dict[str, tuple[Entry, int]],
    ) -> None:
        """`applied` is what earlier applications left at each path, and when."""
        self._inputs = Inputs(given for given in inputs if given.origin)
        self._receipts, self._applied = receipts, applied
        self._outputs = os.path.join(any_length(outputs), "")
        self._originals = {
            copy: Originals(given, receipts) for copy, given in self._inputs.by_copy.items()
        }
        self._unmatched = set(applied)
        self._escaping: set[str] = set()
        self._moved_out: set[str] = set()
        self.left_out: list[Remark] = []

    def changes(self) -> list[Change]:
        changes: dict[str, Change] = {}
        for given, receipts in self._results():
            for path, receipt in receipts.items():
                for change in self._changes(given, path, receipt):
                    rival = changes.get(change.path)
                    if rival and rival.source and not rival.after.has_content_of(change.after):
                        self._leave_out(rival.source, "a later copy of its input was changed too")
                    changes[change.path] = change
        if not all(map(self._was_given_again, self._unmatched)):
            raise LongdeskError("The run has gone back on what was applied. Use --undo first.")
        paired = _with_moves(_with_recasings(changes))
        return [_as_it_is_now(each) for each in paired if self._allows(each)]

    def _was_given_again(self, host: str) -> bool:
        """Since it was applied, so that the run now takes it for an original."""
        return any(
            given.manifest.packed_ns >= self._applied[host][1]
            and Path(host).is_relative_to(self._originals[copy].place(copy))
            for copy, given in self._inputs.by_copy.items()
        )

    def _results(self) -> Iterator[tuple[Given, dict[str, Receipt]]]:
        by_input: dict[str, dict[str, Receipt]] = {copy: {} for copy in self._inputs.by_copy}
        for path, receipt in self._receipts.items():
            if given := self._inputs.holding(path):
                by_input[given.copy][path] = receipt
            elif receipt.problem and any(copy.startswith(path + "/") for copy in by_input):
                raise _incomplete(path, receipt)
            elif receipt.place and receipt.entry.kind != "folder" and "/" in path:
                why = "it stays in the outputs, since it belongs to no input"
                self._leave_out(self._outputs + receipt.place, why)
        for copy, receipts in by_input.items():
            given = self._inputs.by_copy[copy]
            left = [path for path, receipt in receipts.items() if receipt.moved_out]
            # If the whole input was renamed, what seems deleted may be edited.
            if left and copy in receipts and receipts[copy].entry.kind != "folder":
                left = list(receipts)
            self._moved_out.update(map(self._originals[copy].place, left))
            yield given, receipts

    def _changes(self, given: Given, path: str, receipt: Receipt) -> Iterator[Change]:
        """A file that stands for a link has a name of its own, so one may go and another come."""
        originals, original = self._originals[given.copy], given.entry(path)
        host, former = originals.place(path), originals.former_place(path)
        ends = [(host, original, receipt)]
        if former and former != host:
            ends = [(former, original, Receipt(MISSING)), (host, MISSING, receipt)]
        return filter(None, (self._change(given, path, *each) for each in ends))

    def _change(
        self, given: Given, path: str, host: str, original: Entry, receipt: Receipt
    ) -> Change | None:
        after = receipt.entry
        self._unmatched.discard(host)
        before, seen = self._applied.get(host, (MISSING, 0))
        if seen < given.manifest.packed_ns:
            before, seen = original, given.manifest.packed_ns
        if receipt.problem and after.kind in ("file", "folder"):
            raise _incomplete(path, receipt)
        if after.kind == "other" or (
            path == given.copy and after.kind not in (original.kind, "missing")
        ):
            self._leave_out(host, "what the run left in its place cannot be carried over")
            return None
        if path == given.copy and original.kind == "folder":
            return None
        if after.kind == "link":
            after = after._replace(content=self._link_text(given, path, host, after.content))
        if after.kind == before.kind and after.mode == mode_on_the_guest(before):
            after = after._replace(mode=before.mode)
        if before[:3] == after[:3] and (before.mtime_ns == after.mtime_ns or after.kind != "file"):
            return None
        source = self._outputs + receipt.place if after.kind == "file" else ""
        return Change(host, before, after, source, "", seen)

    def _link_text(self, given: Given, path: str, host: str, text: str) -> str:
        """Rewritten, so that it cannot leave its input by way of another link."""
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), text))
        if self._inputs.holding(target) is not given:
            self._escaping.add(host)
            return uncarried(text) if host.endswith(LINK) else host_name(text)
        return link_text(self._originals[given.copy].place(target), host)

    def _allows(self, change: Change) -> bool:
        if change.path in self._moved_out and change.action == "delete":
            if change.before.kind != "folder":
                self._leave_out(change.path, "it stays, since the run moved it out of its input")
            return False
        if change.path in self._escaping:
            # Only a link of the user's own may lead out, and only to where it led before.
            text, paths = change.after.content, (change.path, change.old_path)
            ends = {os.path.normpath(os.path.join(path, "..", text)) for path in paths}
            if not change.old_path or len(ends) > 1:
                self._leave_out(change.path, f"it would be a link to {text}, outside its input")
                return False
        return True

    def _leave_out(self, path: str, reason: str) -> None:
        self.left_out.append(Remark(path, reason))


def _as_it_is_now(change: Change) -> Change:
    """A result that the user has edited in the outputs is carried as they left it."""
    if not change.source or change.old_path:
        return change
    found = entry_at(change.source, [(change.after, FOR_EVER)])
    if found.kind != "file":
        raise LongdeskError(f"Nothing was changed: the result {change.source} is no longer there.")
    if found.has_content_of(change.after):
        return change
    return change._replace(after=found._replace(mode=change.after.mode))


def _with_recasings(changes: dict[str, Change]) -> Iterator[Change]:
    """Where `a` is `A`, to delete one and create the other would lose both."""
    leaving = {folded(path): each for path, each in changes.items() if each.action == "delete"}
    for change in list(changes.values()) if leaving else ():
        old = leaving.get(folded(change.path))
        if old and change.action == "create" and _are_one(old.path, change.path):
            del changes[old.path], changes[change.path]
            before, after = old.before, change.after
            yield old._replace(path=change.path, after=before, old_path=old.path, recased=True)
            redated = after.kind == "file" and before.mtime_ns != after.mtime_ns
            if redated or not before.has_content_of(after):
                yield change._replace(before=before, seen_ns=old.seen_ns)
    yield from changes.values()


def _are_one(path: str, other: str) -> bool:
    one, two = status_of(path), status_of(other)
    return bool(one and two and os.path.samestat(one, two))


def _with_moves(changes: Iterable[Change]) -> list[Change]:
    """The user's own file is renamed wherever one that is deleted matches one that is created."""

    def likeness(entry: Entry, mode: int) -> object:
        return (
            entry[:2]
            if entry.kind == "link"
            else (entry.content, mode & HOST_PERMISSIONS, entry.mtime_ns)
        )

    leaving: dict[object, list[Change]] = {}
    others = []
    for change in changes:
        if change.after.kind == "missing" and change.before.kind != "folder":
            key = likeness(change.before, mode_on_the_guest(change.before))
            leaving.setdefault(key, []).append(change)
        else:
            others.append(change)
    for index, change in enumerate(others if leaving else ()):
        if change.action == "create" and (
            twins := leaving.get(likeness(change.after, change.after.mode))
        ):
            old = twins.pop()
            others[index] = old._replace(
                path=change.path, after=old.before, source=change.source, old_path=old.path
            )
    return others + [change for twins in leaving.values() for change in twins]


def _incomplete(path: str, receipt: Receipt) -> LongdeskError:
    return LongdeskError(
        f"Nothing was changed, because {path} was not delivered: {receipt.problem}. "
        "Resume the run to have it put right."
    )
