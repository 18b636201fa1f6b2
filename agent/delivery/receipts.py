"""What the run has put in its outputs folder, which tells its files from the user's."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from longdesk.agent.delivery.entries import Entry, stored_entry


class Receipt(NamedTuple):
    entry: Entry
    """As the guest had it. `missing` if the run deleted it."""
    place: str = ""
    """Where it is, from the outputs folder."""
    problem: str = ""
    """Why it has no place."""
    borrowed: bool = False
    """It is never changed, as when the same thing was there already and is the user's."""
    replaces: str = ""
    """The content that it was about to replace, which a kill may have left there."""
    moved_out: bool = False
    """It was an input's file, and the run moved it to a place outside every input."""


class Receipts(dict[str, Receipt]):
    """By guest path. They hold real names, secrets and all, so they are kept out of the journal."""

    def __init__(self, run_folder: Path) -> None:
        self.file = run_folder / "outputs.jsonl"
        with suppress(FileNotFoundError), self.file.open(encoding="ascii") as lines:
            for line in lines:
                with suppress(ValueError):  # A kill or a full disk has cut it short.
                    path, fields = json.loads(line)
                    self._take(path, fields and Receipt(stored_entry(fields[0]), *fields[1:]))

    def record(self, path: str, receipt: Receipt | None) -> None:
        if self.get(path) != receipt:
            with self.file.open("a", encoding="ascii") as lines:
                lines.write("\n" + json.dumps([path, receipt]))
            self._take(path, receipt)

    def _take(self, path: str, receipt: Receipt | None) -> None:
        if receipt:
            self[path] = receipt
        else:
            self.pop(path, None)
