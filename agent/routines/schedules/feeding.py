"""Which of the files that have arrived make one run of a routine, and how they reach it."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from longdesk.agent.delivery.names import host_name
from longdesk.agent.routines.routine import Input, Routine
from longdesk.agent.routines.survey import suffix_of
from longdesk.agent.runs.drafts import draft_folder
from longdesk.core.errors import UsageError


class Feed:
    """The routine's inputs that no --input stands for. With none, an arrival is only a signal."""

    def __init__(self, routine: Routine, fixed: Sequence[str], folder: str) -> None:
        self.folder = Path(folder)
        self.open: list[Input] = list(routine.inputs.values())
        for path in map(Path, fixed):
            kind, suffix = "folder" if path.is_dir() else "file", suffix_of(path.name)
            if alike := [each for each in self.open if each.kind == kind]:
                self.open.remove(min(alike, key=lambda it: (suffix not in it.suffixes, it.many)))
        self.as_folder = any(each.kind == "folder" for each in self.open)
        if self.as_folder and len(self.open) > 1:
            raise UsageError(
                "Files that arrive can stand for one folder, or for single files, but not for "
                "both. Give the routine's other inputs with --input."
            )
        self.deep = self.as_folder or (not self.open and folder in fixed)

    def takes(self, path: str) -> bool:
        suffix = suffix_of(Path(path).name)
        return not self.open or any(suffix in it.suffixes or not it.suffixes for it in self.open)

    def go_together(self, first: str, other: str) -> bool:
        """In one run."""
        if self.as_folder:
            return _subfolder(first) == _subfolder(other)
        return len(self.open) != 1 or self.open[0].many

    def path(self, name: str) -> Path:
        return self.folder / host_name(name)

    def digest(self, name: str) -> str:
        with self.path(name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @contextmanager
    def inputs(self, batch: Sequence[str], draft: Path) -> Iterator[tuple[list[Path], list[Path]]]:
        """Originals, and copies. A folder is made of the new files alone, in `draft`."""
        if not self.as_folder:
            yield [self.path(name) for name in batch if self.open], []
            return
        source = self.path(_subfolder(batch[0]))
        with draft_folder(draft):
            shutil.rmtree(gathered := draft / source.name, ignore_errors=True)
            for path in map(self.path, batch):
                (copy := gathered / path.relative_to(source)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                shutil.copy2(path, copy)
            yield [], [gathered]


def _subfolder(path: str) -> str:
    return path.partition("/")[0] if "/" in path else ""
