"""Carries the unsaved work in open windows over a stop of the machine.

The copies wait in the run's own folder, out of reach of other runs on a named machine. They are
beside its disk and not in the journal, because they may hold secrets.
"""

import posixpath
import secrets
from contextlib import suppress

from pydantic import BaseModel, Field, ValidationError

from longdesk.agent.journal import Journal
from longdesk.agent.ledger import Ledger
from longdesk.core.blobs import chunks_of
from longdesk.core.errors import ToolError
from longdesk.core.files import write_whole
from longdesk.core.text import quoted
from longdesk.vm.computer import Computer, unsaved
from longdesk.vm.machines.machine import Machine

MOST_COPIES = 50
APPS = {"document": "LibreOffice", "tab": "Mousepad"}


class Copy(unsaved.Copy):
    after_round: int = 0


class Index(BaseModel):
    copies: list[Copy] = Field(default_factory=list)
    whole_after: int = 0
    """The last round after which no work was missed."""


class Unsaved:
    def __init__(self, journal: Journal, ledger: Ledger, machine: Machine) -> None:
        self._journal, self._ledger, self._machine = journal, ledger, machine
        self._folder = journal.folder / "machine" / "unsaved"
        self._reopened: list[Copy] | None = None
        """None until the offer is complete. Before that, the copies are the newest work."""

    def offer(self, computer: Computer) -> tuple[str, ...]:
        """Opens the work again on a machine that has started, and gives what to tell the roles.

        The copies stay, in case this process is killed.
        """
        self._reopened = None
        if not (self._machine.abilities.confined and computer.has_screen):
            return ()
        index, reopened, lines = self._index(), [], []
        if index.whole_after == len(self._ledger.rounds):  # Else Mousepad's own copies may help.
            computer.unsaved.forget_session()
        folder, still_open = computer.unsaved.place()
        with computer.watch(self._machine.settings.check_stop):
            for copy in index.copies:
                if copy.kind != "text" and still_open:
                    reopened.append(copy)
                    continue
                there = posixpath.join(folder, copy.file)
                line = f"{quoted(copy.title)} could not be put back on the machine."
                with suppress(ToolError, OSError):
                    computer.files.write(there, chunks_of(self._folder / copy.file))
                    line = f"{quoted(copy.title)} is not open. Its work is in the file {there}."
                    if copy.kind != "text":
                        line = _reopen(computer, copy.model_copy(update={"file": there}))
                        reopened.append(copy)
                lines.append(line)
        self._reopened = reopened
        return tuple(lines)

    def keep(self, computer: Computer) -> None:
        """Call before the machine stops. Only the loss of the machine is raised."""
        if self._reopened is None:
            return
        try:
            self._keep(computer, self._reopened)
        except (ToolError, OSError) as error:
            self._journal.notify(f"Unsaved work in open windows could not be kept: {error}")

    def drop(self) -> None:
        """The run is done, so whatever was to be saved has been."""
        self._store(Index(whole_after=len(self._ledger.rounds)))

    def start_afresh(self, computer: Computer) -> None:
        """After a rollback, which throws away the work in open windows with the rest."""
        self.drop()
        self.offer(computer)

    def _keep(self, computer: Computer, reopened: list[Copy]) -> None:
        found, index = computer.unsaved.keep(), self._index()
        fresh, missed = [], found.missed + found.copies[MOST_COPIES:]
        for copy in found.copies[:MOST_COPIES]:
            try:
                fresh.append(self._fetch(computer, copy))
            except (ToolError, OSError):
                missed.append(copy)
        unread = {work.kind for work in missed}
        # What was opened again has a newer copy now or was saved, unless its app gave no answer.
        outdated = [copy for copy in reopened if copy.kind not in unread]
        earlier = [c for c in index.copies if c not in outdated and not self._was_taken_up(c)]
        rounds = index.whole_after if "tab" in unread else len(self._ledger.rounds)
        self._store(Index(copies=earlier + fresh, whole_after=rounds))
        if kept := ", ".join(quoted(copy.path or copy.title) for copy in earlier + fresh):
            self._journal.notify(f"Unsaved work is kept for when the run is resumed: {kept}.")
        if names := ", ".join(quoted(work.title) for work in missed[:MOST_COPIES]):
            self._journal.notify(
                f"These could not be read, so anything newly typed in them is lost: {names}."
            )

    def _was_taken_up(self, copy: Copy) -> bool:
        """A form's text must not be offered again once it may have been sent."""
        since = self._ledger.rounds[copy.after_round :]
        worked = any(each.contract.on_screen and each.ending == "finished" for each in since)
        return copy.kind == "text" and worked

    def _fetch(self, computer: Computer, copy: unsaved.Copy) -> Copy:
        name = secrets.token_hex(4) + copy.file[-4:]
        chunks = computer.files.chunks(copy.file)
        if copy.kind == "text":  # An executor will open it, and so show it to a model.
            text = b"".join(chunks).decode(errors="replace")
            chunks = iter([self._journal.secrets.hide(text).encode()])
        self._folder.mkdir(parents=True, exist_ok=True)
        with (self._folder / name).open("wb") as file:
            file.writelines(chunks)
        return Copy(**dict(copy) | {"file": name, "after_round": len(self._ledger.rounds)})

    def _index(self) -> Index:
        try:
            return Index.model_validate_json((self._folder / "index.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return Index()

    def _store(self, index: Index) -> None:
        if not self._machine.abilities.confined:
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        write_whole(self._folder / "index.json", index.model_dump_json())
        for file in self._folder.iterdir():
            if file.name not in {"index.json", *(copy.file for copy in index.copies)}:
                file.unlink()


def _reopen(computer: Computer, copy: Copy) -> str:
    title, own = computer.unsaved.reopen(copy)
    line = f"{quoted(title)} is open again in {APPS[copy.kind]}, with its unsaved changes."
    if own:
        line += f" Save writes it to {quoted(copy.path)}."
    elif copy.path:
        line += (
            f" They were made to {quoted(copy.path)}, which has changed since or has a password"
            " or an encoding of its own. Look at that file before you save over it."
        )
    else:
        line += " It has never been saved."
    return line + f" Cell {copy.cell} was still being typed." * bool(copy.cell)
