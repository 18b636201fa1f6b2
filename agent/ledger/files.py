"""The guest's files: what was put there, and how they differ from the start of the run."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from longdesk.agent.journal import events
from longdesk.agent.journal.events import FileChange

EARLIER_FILES_FIRST = ("deleted", "modified", "renamed", "created")


class Origin(NamedTuple):
    path: str
    """Where the file was at the start. Empty for one that the run made."""
    edited: bool = False


@dataclass
class NetChanges:
    results: dict[str, Origin] = field(default_factory=dict)
    """All that the run made, changed or moved, and that is still there."""
    vacated: set[str] = field(default_factory=set)
    """The paths whose first file has left them."""

    def add(self, changes: Iterable[FileChange]) -> None:
        for change in changes:
            path = change.path
            if change.change == "created":
                self.results[path] = Origin("")
            elif change.change == "modified":
                self.results[path] = Origin(self.results.get(path, Origin(path)).path, True)
            else:
                left = change.old_path or path
                origin = self.results.pop(left, Origin(left))
                if origin.path == left:
                    self.vacated.add(left)
                if change.change == "renamed":
                    self.results[path] = Origin(origin.path, origin.edited or change.edited)

    def listed(self) -> list[FileChange]:
        lost = self.vacated - {origin.path for origin in self.results.values()}
        changes = []
        for path, origin in self.results.items():
            if origin.path not in ("", path):
                old, edited = origin
                changes.append(FileChange(path=path, change="renamed", old_path=old, edited=edited))
            elif origin.path or path in lost:
                lost.discard(path)
                changes.append(FileChange(path=path, change="modified"))
            else:
                changes.append(FileChange(path=path, change="created"))
        changes += [FileChange(path=path, change="deleted") for path in lost]
        return sorted(changes, key=lambda change: change.path)


@dataclass
class Input:
    added: events.InputsAdded
    delivered: events.InputsDelivered | None = None
    since: int | None = None
    """The first checkpoint that holds it. None while it is yet to be put on the machine."""


@dataclass
class GuestFiles:
    began: float = 0.0
    """When the run first had its disk, by the guest's clock."""
    inputs: dict[str, Input] = field(default_factory=dict)
    protected: dict[str, str] = field(default_factory=dict)
    changes: dict[int, list[FileChange]] = field(default_factory=dict)
    """By round."""
    unsure: dict[int, list[FileChange]] = field(default_factory=dict)
    net: NetChanges = field(default_factory=NetChanges)
    unmeasured: bool = False
    """An execution may have changed files since they were last scanned."""

    @property
    def delivered(self) -> list[events.InputsDelivered]:
        """Without the user's later edits."""
        return [it.delivered for it in self.inputs.values() if it.delivered and not it.added.over]

    @property
    def edited(self) -> list[str]:
        """The files in whose place the user's own edits were put."""
        edits = (each.added.over for each in self.inputs.values() if each.delivered)
        return list(dict.fromkeys(path for over in edits for path in over.values()))

    @property
    def copies(self) -> list[str]:
        """Where the inputs are."""
        return [path for each in self.delivered for path in each.placed.values()]

    def net_after(self, lineage: Iterable[int]) -> NetChanges:
        net = NetChanges()
        for round in sorted(lineage):
            net.add(self.changes.get(round, ()))
        return net

    def apply(self, event: events.Event, moment: int, checkpoints: Collection[int]) -> None:
        match event:
            case events.InputsAdded():
                self.inputs.pop(event.archive, None)
                self.inputs[event.archive] = Input(event)
            case events.InputsDelivered():
                given = self.inputs[event.archive]
                given.delivered, given.since = event, moment + (moment in checkpoints)
            case events.Protected():
                self.protected[event.root] = event.manifest
            case events.MachineStarted(new_disk=True):
                self.began, self.net, self.changes = event.clock, NetChanges(), {}
                self._lose_inputs(after=-1)
            case events.MachineStarted():
                self.began = self.began or event.clock
            case events.RolledBack():
                self._lose_inputs(after=event.to_round)
            case events.FilesChanged():
                self.changes.setdefault(moment, []).extend(event.changes)
                self.unsure.setdefault(moment, []).extend(event.unsure)
                self.net.add(event.changes)
            case events.ExecutionStarted():
                self.unmeasured = True
            case events.Audited() | events.RunEnded(measured=True):
                self.unmeasured = False

    def _lose_inputs(self, after: int) -> None:
        for given in self.inputs.values():
            if given.since is not None and given.since > after:
                given.since = None


def worth_telling(changes: Sequence[FileChange]) -> list[FileChange]:
    """Harm to earlier files comes first. A folder that came or went with its files goes unsaid."""
    implied: set[str] = set()
    for path in (path for change in changes for path in (change.path, change.old_path)):
        while (path := path.rstrip("/").rpartition("/")[0]) and f"{path}/" not in implied:
            implied.add(f"{path}/")
    return sorted(
        (each for each in changes if each.path not in implied or each.change == "modified"),
        key=lambda each: EARLIER_FILES_FIRST.index("modified" if each.edited else each.change),
    )
