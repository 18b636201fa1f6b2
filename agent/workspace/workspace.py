"""All that the harness itself does on the machine. None of it needs a model."""

import posixpath
import secrets
import tarfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from longdesk.agent import events
from longdesk.agent.ledger import Ledger
from longdesk.agent.options import RunOptions
from longdesk.agent.store import Run
from longdesk.agent.workspace import checks, protection
from longdesk.agent.workspace.changes import ChangeTracker
from longdesk.agent.workspace.outputs import Outputs
from longdesk.auditors import guard
from longdesk.auditors.paths import PathReader, quoted
from longdesk.core.blobs import BlobStore, chunks_of
from longdesk.core.errors import ToolError
from longdesk.vm.computer import Computer
from longdesk.vm.desktop import Desktop
from longdesk.vm.machine import Machine

LISTED_INPUTS = 30
MAX_COMPARED_BYTES = 8 * 2**20
GONE = ("deleted", "renamed")


class Workspace:
    computer: Computer

    def __init__(self, run: Run, options: RunOptions, ledger: Ledger, machine: Machine) -> None:
        self.machine = machine
        self._run, self._options, self._ledger, self._journal = run, options, ledger, run.journal
        self._tracker = ChangeTracker(run.journal, machine.abilities.confined)
        self._protecting = False
        # A guest's file may hold a secret, which must stay out of the journal's store.
        private = BlobStore(run.folder / "machine" / "copies")
        self.copies = private if options.secrets else run.journal.blobs

    @property
    def outputs(self) -> Outputs:
        return Outputs(self._run.outputs, self.computer, self.notify, self._journal.secrets)

    def notify(self, text: str) -> None:
        self._journal.append(events.Notice(text=text))

    def start(self) -> None:
        self.computer = computer = self.machine.start()
        started = events.MachineStarted(
            description=self.machine.description,
            home=computer.home,
            screen=computer.has_screen,
            checkpoints=self.machine.abilities.checkpoints,
            windows=self._open_windows(),
        )
        if self._ledger.machine:
            self._journal.append(started)
        else:
            self._tracker.scan(computer)
            self._tracker.commit(started)

    def prepare(self) -> None:
        """Deliver the inputs that are not on the machine yet, and note what is protected."""
        ledger = self._ledger
        for archive in [name for name, since in ledger.inputs_since.items() if since is None]:
            if ledger.rounds:
                self.record_changes()
            delivered = self._deliver(archive)
            self._tracker.scan(self.computer)
            self._tracker.commit(delivered)
        if not self._protecting:
            for root in self._roots_to_protect():
                if self._journal.secrets.hide(root) not in ledger.protected:
                    self._journal.append(protection.protect(self.computer, root, self.copies))
            self._protecting = True

    def checkpoint(self) -> None:
        """Keep the state after the latest round. After a rollback, the one that was left stays."""
        if self.machine.abilities.checkpoints and self._ledger.went_back_to is None:
            after = len(self._ledger.rounds)
            self.machine.checkpoint(f"after-{after}")
            self._journal.append(events.Checkpointed(after_round=after))

    def roll_back(self, to_round: int) -> None:
        # A restore that was cut short must not be kept as the state that was left.
        if len(self._ledger.rounds) not in self._ledger.checkpoints:
            self.checkpoint()
        self.computer = self.machine.restore(f"after-{to_round}")
        then = self._ledger.net_changes_after(to_round)
        touched = {change.path for change in self._tracker.scan(self.computer)}
        touched |= self._ledger.net_changes.keys() ^ then.keys()
        self.outputs.remove(path for path in touched if then.get(path, "deleted") == "deleted")
        self.outputs.copy(self._under_home(path for path in touched if path in then))
        self._tracker.commit(events.RolledBack(to_round=to_round))

    def earlier_version(self, path: str) -> tuple[int, Path] | None:
        """A file as it was after some round: before this one, or for a closing audit, at first."""
        ledger, path = self._ledger, self._journal.secrets.reveal(path)
        before_this_round = [ledger.unaudited.follows] if ledger.unaudited else []
        for after in [0] * ledger.closing + before_this_round:
            data = self.machine.read_checkpoint(f"after-{after}", path, MAX_COMPARED_BYTES)
            if data is not None:
                return after, self.copies.path(self.copies.put([data]))
        return None

    def let_the_screen_settle(self) -> None:
        """An app may still be saving when the executor's last key has been pressed."""
        if (round := self._ledger.unaudited) and round.contract.executor == "gui":
            with suppress(ToolError):
                Desktop(self.computer).settle()

    def undo_damage(self) -> bool:
        reveal = self._journal.secrets.reveal
        roots = {reveal(root): manifest for root, manifest in self._ledger.protected.items()}
        damage = protection.undo_damage(self.computer, roots, self.copies)
        if damage:
            self._journal.append(damage)
        return damage is not None

    def record_changes(self) -> None:
        changes = [c for c in self._tracker.scan(self.computer) if not self._is_protected(c.path)]
        # Copied first: if we die in between, the next scan finds the same changes again.
        self.outputs.remove(c.old_path or c.path for c in changes if c.change in GONE)
        self.outputs.copy(self._under_home(c.path for c in changes if c.change != "deleted"))
        self._tracker.commit(*([events.FilesChanged(changes=tuple(changes))] if changes else []))

    def expire_evidence(self) -> None:
        records = [record for record in self._ledger.records.values() if record.can_expire]
        resting = [(record.id, each) for record in records for each in record.proof.fingerprints]
        reader = PathReader(self.computer, self.copies)
        found = guard.changes_since(reader, [each for _, each in resting], self._journal.secrets)
        if causes := {id: cause for (id, _), cause in zip(resting, found, strict=True) if cause}:
            self._journal.append(events.EvidenceExpired(causes=causes))

    def checks_pass(self) -> bool:
        for command in self._options.checks:
            timeout, hidden = self._options.check_timeout, self._journal.secrets
            self._journal.append(checks.run_check(self.computer, command, timeout, hidden))
        return not self._ledger.unpassed_checks

    def hand_over(self) -> None:
        """Bring the outputs up to date as the run ends."""
        ledger, outputs = self._ledger, self.outputs
        self.record_changes()
        artifacts = {record.path for record in ledger.of_kind("artifact")}
        made = set(self._under_home(p for p, how in ledger.net_changes.items() if how != "deleted"))
        if not self.machine.abilities.outputs:
            return
        outputs.copy(artifacts - made)
        if ledger.final_audit:
            outputs.pin(
                {
                    path: self.copies.path(digest)
                    for path, digest in ledger.final_audit.files.items()
                    if (path in made or path in artifacts) and self.copies.path(digest).exists()
                }
            )
        outputs.list_removals(ledger.net_changes)

    def _open_windows(self) -> tuple[str, ...]:
        """Not of the user's own desktop, whose other windows are none of a manager's business."""
        if self.machine.abilities.confined and self.computer.has_screen:
            with suppress(ToolError):
                return tuple(window.title for window in Desktop(self.computer).windows())
        return ()

    def _under_home(self, paths: Iterable[str]) -> list[str]:
        home = self._journal.secrets.hide(self.computer.home + "/")
        return [path for path in paths if self.machine.abilities.outputs and path.startswith(home)]

    def _is_protected(self, path: str) -> bool:
        return any(path == root or path.startswith(root + "/") for root in self._ledger.protected)

    def _roots_to_protect(self) -> list[str]:
        computer, ledger = self.computer, self._ledger
        inputs = [path for each in ledger.inputs.values() for path in each.placed.values()]
        roots = [computer.files.absolute(path) for path in self._options.protect]
        roots += checks.scripts_of(computer, self._options.checks, inputs, ledger.task)
        targets = [computer.link.call("tree.real_path", path=root).value for root in roots]
        return list(dict.fromkeys(roots + targets))

    def _deliver(self, archive: str) -> events.InputsDelivered:
        computer, source = self.computer, self._journal.blobs.path(archive)
        upload = f"{computer.home}/.longdesk-{secrets.token_hex(6)}"
        earlier = self._ledger.inputs.get(archive)
        computer.files.write(upload, chunks_of(source))
        try:
            placed = computer.link.call(
                "inputs.unpack",
                archive=upload,
                folder=f"{computer.home}/Desktop",
                placed=earlier.placed if earlier else {},
                timeout=1800,
            ).value
        finally:
            with computer.link.unwatched():
                computer.files.remove(upload)
        with tarfile.open(source) as tar:
            files = [member for member in tar if not member.isdir()]
        lines = []
        for member in files[:LISTED_INPUTS]:
            top, _, rest = member.name.encode(errors="replace").decode().partition("/")
            path = posixpath.join(placed.get(top, top), rest).rstrip("/")
            lines.append(f"{quoted(path)} ({member.size:,} bytes)")
        if len(files) > LISTED_INPUTS or not files:
            lines.append(f"{len(files):,} files in all, in {', '.join(placed.values())[:500]}")
        return events.InputsDelivered(archive=archive, listing="\n".join(lines), placed=placed)
