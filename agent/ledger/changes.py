"""How the guest's files differ from the start of the run, however many steps led there."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pydantic import BaseModel, Field

from longdesk.agent.events import FileChange

EARLIER_FILES_FIRST = ("deleted", "modified", "renamed", "created")


class Origin(NamedTuple):
    path: str
    """Where the file was at the start. Empty for one that the run made."""
    edited: bool = False


class NetChanges(BaseModel):
    results: dict[str, Origin] = Field(default_factory=dict)
    """All that the run made, changed or moved, and that is still there."""
    vacated: set[str] = Field(default_factory=set)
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
