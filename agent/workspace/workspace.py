"""All that the harness itself does on the machine. None of it needs a model."""

import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from longdesk.agent.journal import events
from longdesk.agent.ledger import Ledger
from longdesk.agent.runs import Run
from longdesk.agent.settings import RunOptions
from longdesk.agent.workspace import background, checks, protection
from longdesk.agent.workspace.authorship import Authorship
from longdesk.agent.workspace.changes import ChangeTracker
from longdesk.agent.workspace.placing import place_inputs
from longdesk.agent.workspace.results import Results
from longdesk.agent.workspace.unsaved import Unsaved
from longdesk.auditors import guard
from longdesk.auditors.paths import PathReader
from longdesk.core.blobs import BlobStore
from longdesk.core.errors import ToolError
from longdesk.vm.computer import Computer
from longdesk.vm.computer.desktop import Desktop
from longdesk.vm.machines.machine import Machine

MAX_COMPARED_BYTES = 8 * 2**20
JOB_PATIENCE_S = 10


class Workspace:
    computer: Computer

    def __init__(self, run: Run, options: RunOptions, ledger: Ledger, machine: Machine) -> None:
        self.machine = machine
        self._run, self._options, self._ledger, self._journal = run, options, ledger, run.journal
        self._tracker = ChangeTracker(run.journal, machine.abilities.confined)
        self._results = Results(run, ledger, lambda: self.computer)
        self.unsaved = Unsaved(run, ledger, machine)
        self._protecting = self._checks_may_be_stale = False
        # A guest's file may hold a secret, which must stay out of the journal's store.
        private = BlobStore(run.folder / "machine" / "copies")
        self._originals = private if options.secrets else run.journal.blobs
        self.copies = BlobStore(run.folder / "audited")
        """The files that the latest audit read."""

    def notify(self, text: str) -> None:
        self._journal.append(events.Notice(text=text))

    def start(self) -> None:
        ledger, machine = self._ledger, self.machine
        self.computer = computer = machine.start()
        self._results.adopt_earlier_outputs()
        new_disk = bool(ledger.machine and ledger.machine.disk not in ("", self._disk))
        lost = [n for n in ledger.checkpoints if new_disk or not machine.can_restore(f"after-{n}")]
        # What others did while the run was not running is no work of the run's.
        others = not ledger.machine or new_disk or (machine.shared and not ledger.files.unmeasured)
        changed = {each.old_path or each.path for each in self._scan()} if others else set()
        ours = sorted(path for path in changed if ledger.machine and self._is_ours(path))
        if machine.abilities.confined and not new_disk:
            self._results.set_apart(ours)
        started = events.MachineStarted(
            description=machine.description,
            home=computer.home,
            screen=computer.has_screen,
            checkpoints=machine.abilities.checkpoints,
            windows=self._open_windows(),
            unsaved=self.unsaved.offer(computer),
            clock=computer.files.clock(),
            disk=self._disk,
            new_disk=new_disk,
            lost_checkpoints=tuple(lost),
            changed_meanwhile=() if new_disk else tuple(ours[:10]),
        )
        self._tracker.commit(started) if others else self._journal.append(started)

    def prepare(self) -> None:
        """Deliver the inputs that are not on the machine yet, and note what is protected."""
        ledger = self._ledger
        for given in [each for each in ledger.files.inputs.values() if each.since is None]:
            if ledger.rounds:
                self.record_changes()
            delivered = place_inputs(
                self.computer,
                self._journal.blobs,
                given.added,
                given.delivered.placed if given.delivered else {},
                self._own_paths() if self.machine.abilities.confined else None,
                self.notify,
            )
            self._scan()
            self._tracker.commit(delivered)
        if not self._protecting:
            for root in self._roots_to_protect():
                if self._journal.secrets.hide(root) not in ledger.files.protected:
                    self._journal.append(protection.protect(self.computer, root, self._originals))
            self._protecting = True

    def checkpoint(self) -> None:
        """Keep the state after the latest round. After a rollback, the one that was left stays."""
        if self.machine.abilities.checkpoints and self._ledger.went_back_to is None:
            after = len(self._ledger.rounds)
            self.machine.checkpoint(f"after-{after}")
            self._journal.append(events.Checkpointed(after_round=after))

    def roll_back(self, to_round: int) -> None:
        ledger, left = self._ledger, len(self._ledger.rounds)
        if not self.machine.can_restore(f"after-{to_round}"):
            self.start()  # Which has the ledger forget that checkpoint.
            return
        # A restore that was cut short must not be kept as the state that was left.
        if left not in ledger.checkpoints:
            self.checkpoint()
        self._journal.append(events.Checkpointed(after_round=to_round, going_back=True))
        self.computer = self.machine.restore(f"after-{to_round}")
        self.unsaved.start_afresh(self.computer)
        touched = {path for each in self._scan() for path in (each.path, each.old_path) if path}
        self._results.go_back(touched, ledger.files.net_after(ledger.lineage(to_round)))
        lasting = ledger.beyond_rollback
        self._tracker.commit(events.RolledBack(to_round=to_round, lasting=lasting))

    def earlier_version(self, path: str) -> tuple[int, Path] | None:
        """A file as it was after some round: before this one, or for a closing audit, at first."""
        ledger, secrets = self._ledger, self._journal.secrets
        versions = []
        if ledger.evidence.closing and (origin := ledger.files.net.results.get(secrets.hide(path))):
            versions.append((0, origin.path or path))
        if round := ledger.unaudited:
            moves = {
                each.path: each.old_path for each in ledger.files.changes.get(round.number, ())
            }
            versions.append((round.follows, moves.get(secrets.hide(path)) or path))
        for after, name in versions:
            name = secrets.reveal(name)
            data = self.machine.read_checkpoint(f"after-{after}", name, MAX_COMPARED_BYTES)
            if data is not None:
                return after, self.copies.path(self.copies.put([data]))
        return None

    def drop_copies(self) -> None:
        shutil.rmtree(self.copies.folder, ignore_errors=True)

    def let_the_screen_settle(self) -> None:
        """An app may still be saving when the executor's last key has been pressed."""
        if (round := self._ledger.unaudited) and round.contract.on_screen:
            with suppress(ToolError):
                Desktop(self.computer).settle()

    def undo_damage(self) -> bool:
        reveal = self._journal.secrets.reveal
        roots = {reveal(root): manifest for root, manifest in self._ledger.files.protected.items()}
        damage = protection.undo_damage(self.computer, roots, self._originals)
        if damage:
            self._journal.append(damage)
        return damage is not None

    def record_changes(self) -> list[events.FileChange]:
        changes = [change for change in self._scan() if not self._is_protected(change.path)]
        unsure: list[events.FileChange] = []
        if changes and (authorship := self._authorship()):
            written = self._results.places()
            changes = [change for change in changes if change.path.rstrip("/") not in written]
            changes, unsure = authorship.sort(changes, self._is_ours)
        # Delivered first: if we die in between, the next scan finds the same changes again.
        if changes and self.machine.abilities.outputs:
            changes = self._results.follow(changes)
        event = events.FilesChanged(changes=tuple(changes), unsure=tuple(unsure))
        self._tracker.commit(*[event] * bool(changes or unsure))
        return changes

    def jobs(self) -> list[background.Job]:
        return background.running_jobs(self.computer, self._journal, self._ledger.rounds)

    def unsettled(self, cited: Iterable[str] = ()) -> dict[str, str]:
        """The results that a background job may still change."""
        unwatched = [path for path in cited if not self._tracker.watches(path)]
        return background.unsettled(self.jobs(), [*self._ledger.files.net.results, *unwatched])

    def let_jobs_finish(self, check_stop: Callable[[], None]) -> None:
        """A short wait is cheaper than a round spent on waiting."""
        deadline = time.monotonic() + JOB_PATIENCE_S * self.computer.slowness
        waiting = waited = bool(self.unsettled())
        while waiting and time.monotonic() < deadline:
            check_stop()
            time.sleep(0.2)
            waiting = bool(self.unsettled())
        if waited:
            self.undo_damage()
            self.record_changes()

    def expire_evidence(self) -> None:
        records = [record for record in self._ledger.records.values() if record.can_expire]
        resting = [(record.id, each) for record in records for each in record.proof.fingerprints]
        reader = PathReader(self.computer, self.copies)
        found = guard.changes_since(reader, [each for _, each in resting], self._journal.secrets)
        if causes := {id: cause for (id, _), cause in zip(resting, found, strict=True) if cause}:
            self._journal.append(events.EvidenceExpired(causes=causes))

    def checks_pass(self) -> bool:
        if not self._options.checks:
            return True
        jobs = self.jobs()
        self._run_checks()
        self._checks_may_be_stale = bool(self.record_changes() or jobs)
        return not self._ledger.unpassed_checks

    def check_again(self, *, files_changed: bool) -> None:
        """After the last scan, so that the checks hold for the bytes that were delivered."""
        if self._options.checks and (files_changed or self._checks_may_be_stale):
            self._run_checks()

    def hand_over(self, ending: events.RunEnded) -> events.RunEnded:
        """Bring the outputs up to date as the run ends."""
        if not (ending.status == "done" and self._ledger.final_audit):
            self.undo_damage()
            self.record_changes()
        if self.machine.abilities.outputs:
            watches, authorship = self._tracker.watches, self._authorship()
            ending = self._results.hand_over(ending, self.copies, watches, authorship)
        self.drop_copies()
        if ending.status == "done":
            self.unsaved.drop()
        return ending.model_copy(update={"measured": True})

    def undelivered(self) -> dict[str, str]:
        return self._results.problems()

    @property
    def _disk(self) -> Literal["own", "lent"]:
        """A job's throwaway disk is not in its run's folder, and is gone when that is resumed."""
        own = self.machine.shared or self.machine.settings.folder.parent == self._run.folder
        return "own" if own else "lent"

    def _run_checks(self) -> None:
        for command in self._options.checks:
            timeout, hidden = self._options.check_timeout, self._journal.secrets
            self._journal.append(checks.run_check(self.computer, command, timeout, hidden))
        self.undo_damage()

    def _scan(self) -> list[events.FileChange]:
        return self._tracker.scan(self.computer)

    def _authorship(self) -> Authorship | None:
        if self.machine.abilities.confined:
            return None
        return Authorship(self._journal, self._ledger, self.computer.files)

    def _is_ours(self, path: str) -> bool:
        copy = self._journal.secrets.reveal(path).rstrip("/")
        return path in self._ledger.files.net.results or bool(self._results.inputs.holding(copy))

    def _own_paths(self) -> set[str]:
        """What this run has put on the desktop."""
        ledger, desktop = self._ledger, f"{self.computer.home}/Desktop/"
        paths = [path for each in ledger.files.delivered for path in each.placed.values()]
        paths += map(self._journal.secrets.reveal, ledger.files.net.results)
        return {desktop + path.removeprefix(desktop).partition("/")[0] for path in paths}

    def _open_windows(self) -> tuple[str, ...]:
        """Not of the user's own desktop, whose other windows are none of a manager's business."""
        if self.machine.abilities.confined and self.computer.has_screen:
            with suppress(ToolError):
                return tuple(window.title for window in Desktop(self.computer).windows())
        return ()

    def _is_protected(self, path: str) -> bool:
        return any(
            path == root or path.startswith(root + "/") for root in self._ledger.files.protected
        )

    def _roots_to_protect(self) -> list[str]:
        computer, ledger = self.computer, self._ledger
        inputs = [path for each in ledger.files.delivered for path in each.placed.values()]
        options, reveal = self._options, self._journal.secrets.reveal
        roots = [computer.files.absolute(reveal(path)) for path in options.protect]
        commands = list(map(reveal, options.checks))
        roots += checks.scripts_of(computer, commands, inputs, reveal(ledger.task))
        targets = [computer.link.call("tree.real_path", path=root).value for root in roots]
        return list(dict.fromkeys(roots + targets))
