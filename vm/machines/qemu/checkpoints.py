"""What a named VM remembers of the checkpoints that runs have left on its disk."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from longdesk.core.errors import MachineError


class CheckpointNotes:
    """A note is an empty file, so that it can be left or taken away without holding the VM."""

    def __init__(self, folder: Path) -> None:
        self._undisturbed, self._unwanted = folder / "undisturbed", folder / "unwanted"

    def taken(self, snapshot: str) -> None:
        self._undisturbed.mkdir(exist_ok=True)
        (self._undisturbed / snapshot).touch()

    def undisturbed(self, snapshot: str) -> bool:
        """Whether nothing but its own run has used the VM since it was taken."""
        return (self._undisturbed / snapshot).exists()

    def used(self, by_prefix: str | None = None) -> None:
        """By the run whose snapshots have this prefix, or else by the user."""
        for note in list(self._undisturbed.glob("*")):
            if by_prefix is None or not note.name.startswith(by_prefix):
                note.unlink(missing_ok=True)

    def give_up(self, prefix: str) -> None:
        """These snapshots are to go, at the next `sweep`."""
        with suppress(FileNotFoundError):  # The VM is gone, and they with it.
            self._unwanted.mkdir(exist_ok=True)
            (self._unwanted / prefix).touch()

    def sweep(self, snapshots: Callable[[], Iterable[str]], delete: Callable[[str], None]) -> None:
        """Only for whoever holds the VM. What cannot be deleted now is tried the next time."""
        with suppress(MachineError):
            for note in list(self._unwanted.glob("*")):
                for name in snapshots():
                    if name.startswith(note.name):
                        (self._undisturbed / name).unlink(missing_ok=True)
                        delete(name)
                note.unlink()
