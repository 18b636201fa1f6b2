"""A run's time on its machine: starting it, its checkpoints, and leaving it."""

from contextlib import suppress
from typing import Literal

from longdesk.agent.journal import Journal, events
from longdesk.agent.ledger import Ledger
from longdesk.agent.workspace.changes import Changes
from longdesk.agent.workspace.results import Results
from longdesk.agent.workspace.unsaved import Unsaved
from longdesk.core.errors import ToolError
from longdesk.vm.computer import Computer
from longdesk.vm.machines.machine import Machine

JOB_MACHINE = "job-machine"
"""In a job's run: empty if the run has been given the machine, or else why it has not."""
MAX_EARLIER_BYTES = 200 * 2**20


class Session:
    computer: Computer
    """Another one after each start and rollback."""

    def __init__(
        self, journal: Journal, ledger: Ledger, machine: Machine, changes: Changes, results: Results
    ) -> None:
        self._journal, self._ledger, self._machine = journal, ledger, machine
        self._changes, self._results = changes, results
        self.confined = machine.abilities.confined
        self.unsaved = Unsaved(journal, ledger, machine)

    def start(self) -> None:
        ledger, machine = self._ledger, self._machine
        self.computer = computer = machine.start().with_secrets(self._journal.secrets)
        self._results.adopt_earlier_outputs(computer)
        # A job's disk is not in its run's folder at first. Earlier releases threw it away.
        own = machine.shared or machine.settings.folder.parent == self._journal.folder
        disk: Literal["own", "lent"] = "own" if own else "lent"
        new_disk = bool(ledger.machine and ledger.machine.disk not in ("", disk))
        new_disk &= not (self._journal.folder / JOB_MACHINE).exists()
        lost = [n for n in ledger.checkpoints if new_disk or not machine.can_restore(_name(n))]
        # What others did while the run was not running is no work of the run's.
        others = not ledger.machine or new_disk or (machine.shared and not ledger.files.unmeasured)
        changed = self._changes.scan(computer) if others else []
        paths = {each.old_path or each.path for each in changed if ledger.machine and not new_disk}
        ours = sorted(filter(self._results.is_ours, paths))
        if self.confined:
            self._results.set_apart(ours)
        started = events.MachineStarted(
            description=machine.description,
            home=computer.home,
            screen=computer.has_screen,
            shell=computer.has_shell,
            checkpoints=machine.abilities.checkpoints,
            can_allow=machine.can_allow,
            windows=self._open_windows(),
            unsaved=self.unsaved.offer(computer),
            clock=computer.files.clock() if computer.has_shell else 0.0,
            disk=disk,
            new_disk=new_disk,
            lost_checkpoints=tuple(lost),
            changed_meanwhile=tuple(ours[:10]),
        )
        self._changes.commit(started) if others else self._journal.append(started)

    @property
    def machine(self) -> Machine:
        return self._machine

    def checkpoint(self) -> None:
        """Keep the state after the latest round. After a rollback, the one that was left stays."""
        if self._machine.abilities.checkpoints and self._ledger.went_back_to is None:
            after = len(self._ledger.rounds)
            self._machine.checkpoint(_name(after))
            self._journal.append(events.Checkpointed(after_round=after))

    def roll_back(self, to_round: int) -> None:
        ledger = self._ledger
        if not self._machine.can_restore(_name(to_round)):
            self.start()  # Which has the ledger forget that checkpoint.
            return
        # A restore that was cut short must not be kept as the state that was left.
        if len(ledger.rounds) not in ledger.checkpoints:
            self.checkpoint()
        self._journal.append(events.Checkpointed(after_round=to_round, going_back=True))
        self.computer = self._machine.restore(_name(to_round)).with_secrets(self._journal.secrets)
        self.unsaved.start_afresh(self.computer)
        undone = self._changes.scan(self.computer)
        touched = {path for each in undone for path in (each.path, each.old_path) if path}
        then = ledger.files.net_after(ledger.lineage(to_round))
        self._results.go_back(self.computer, touched, then)
        self._changes.commit(events.RolledBack(to_round=to_round, lasting=ledger.beyond_rollback))

    def read_checkpoint(self, after_round: int, path: str) -> bytes | None:
        real = self.computer.files.real_name(path)
        return self._machine.read_checkpoint(_name(after_round), real, MAX_EARLIER_BYTES)

    def _open_windows(self) -> tuple[str, ...]:
        """Not of the user's own desktop, whose other windows are none of a manager's business."""
        if self.confined and self.computer.has_screen:
            with suppress(ToolError):
                return tuple(window.title for window in self.computer.desktop().windows())
        return ()


def _name(after_round: int) -> str:
    return f"after-{after_round}"
