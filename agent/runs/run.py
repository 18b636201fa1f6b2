"""One run: a folder, owned by at most one process at a time."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from filelock import FileLock, Timeout

from longdesk.agent import notices
from longdesk.agent.delivery import applications
from longdesk.agent.delivery.applications import ApplyResult, Confirm, Settle
from longdesk.agent.delivery.inputs import given_inputs, pack_inputs
from longdesk.agent.delivery.receipts import Receipts
from longdesk.agent.journal import FILE_NAME, STRUCTURAL, Journal, events
from longdesk.agent.journal.inbox import ANSWERS, HOLDS, InboxKind
from longdesk.agent.ledger import Ledger
from longdesk.agent.notices import receivers, wording
from longdesk.agent.settings import RunOptions
from longdesk.agent.settings.options import no_shell
from longdesk.agent.views import report, rows
from longdesk.agent.views.summary import RunStatus, RunSummary, stored_options, summary_of
from longdesk.core.errors import LongdeskError, UsageError
from longdesk.core.files import any_length, write_private
from longdesk.vm.isolation.disks import remove_tree
from longdesk.vm.machines import open_machine, parse_machine

#: A task or a message may have this many characters.
MAX_TEXT = 100_000
RECEIVERS = "notify.json"
"""Apart from the journal, which is shown and exported."""
STOPPED = events.RunEnded(status="stopped", reply="Stopped by the user.")
SHELVED = "The daemon was stopped. The run carries on at its next start."


class RunBusy(LongdeskError):
    def __init__(self, id: str) -> None:
        super().__init__(f"Run {id} is already running. `longdesk stop` ends it.")


class RunOpen(LongdeskError):
    def __init__(self, id: str) -> None:
        super().__init__(
            f"Run {id} is open in another program. If that is the dashboard, delete it there."
        )


class Outdated(UsageError):
    """The sender has not seen the run as it is now."""


def checked_text(text: str, what: str) -> str:
    if not text.strip():
        raise UsageError(f"The {what} is empty. Say what you want done.")
    if len(text) > MAX_TEXT:
        raise UsageError(f"The {what} is over {MAX_TEXT:,} characters. Give data with --input.")
    if re.search("[\ud800-\udfff]", text):
        raise UsageError(f"The {what} has bytes that are no text in this locale. Use @FILE.")
    return text


class Run:
    def __init__(self, folder: Path) -> None:
        self.id, self.folder, self.home = folder.name, folder, folder.parent.parent
        self._lock = FileLock(folder / "lock", thread_local=False)

    @cached_property
    def journal(self) -> Journal:
        return Journal(self.folder)

    @property
    def options(self) -> RunOptions:
        return stored_options(self.journal).model_copy(update={"notify": self._receivers()})

    def _receivers(self) -> tuple[str, ...]:
        try:
            return tuple(json.loads((self.folder / RECEIVERS).read_bytes()))
        except (OSError, ValueError):
            return ()

    @cached_property
    def _created(self) -> float:
        return self.journal.latest("run_created")[0].time

    @cached_property
    def outputs(self) -> Path:
        return Path(self.options.output or self.folder / "outputs")

    @property
    def live(self) -> bool:
        """Whether a process owns it. The system frees the lock however that process ends."""
        if self._lock.is_locked:
            return True
        try:
            with FileLock(self.folder / "lock").acquire(timeout=0.03, poll_interval=0.005):
                return False
        except Timeout:
            return True

    @contextmanager
    def owned(self) -> Iterator[None]:
        try:
            held = self._lock.acquire(timeout=0.5, poll_interval=0.01)
        except Timeout:
            raise RunBusy(self.id) from None
        with held:
            yield

    def close(self) -> None:
        if journal := self.__dict__.pop("journal", None):
            journal.close()

    def configure(self, options: RunOptions) -> None:
        if options.notify != self._receivers():
            write_private(self.folder / RECEIVERS, json.dumps(options.notify))
        self.journal.append(events.Configured(options=options.model_dump(mode="json")))

    def add_inputs(self, paths: Sequence[Path], *, uploaded: bool = False) -> None:
        """What is `uploaded` has no original that changes could be applied to."""
        if paths and not parse_machine(self.options.machine).has_shell:
            raise no_shell("--input")
        if paths:
            blobs, machine = self.journal.blobs, self.options.machine
            added = pack_inputs(paths, blobs, self.home, machine, uploaded=uploaded)
            self.journal.append(added)

    def amend(self, message: str, inputs: Sequence[Path], changes: dict[str, Any]) -> None:
        """What `resume` can add. Nothing is stored unless all of it is valid."""
        earlier = self.options
        options = earlier.amended(**changes)
        if options.machine != earlier.machine:
            raise UsageError(f"This run's files are on {earlier.machine}, so it stays there.")
        if options.output != earlier.output:
            raise UsageError(f"This run's results go to {self.outputs}, and cannot go elsewhere.")
        if message:
            checked_text(message, "message")
        if options.notify != earlier.notify:
            receivers.check(options.notify)
        self.add_inputs(inputs)
        self.journal.inbox.clear(*HOLDS)
        if options != self.options:
            self.configure(options)
        if message:
            self.send("message", message)

    def send(self, kind: InboxKind, text: str = "", *, question: int | None = None) -> None:
        """Leave word for whoever owns the run, now or next, unless `question` is outdated."""
        if kind == "message":
            self.journal.secrets = self.options.secret_values()
            text = self.journal.cleaned(checked_text(text, "message"))
        with self.journal.transaction():
            self.check_question(question)
            self.journal.inbox.put(kind, text)

    def question(self) -> int:
        """The `seq` of the question that nobody has answered yet, or 0."""
        if self.journal.inbox.unread(*ANSWERS):  # First: a word leaves the inbox for the journal.
            return 0
        turns = "asked", "user_said", "approved", "hosts_allowed", "decided"
        latest = self.journal.latest(*turns)
        if not (latest and isinstance(latest[0].event, events.Asked)):
            return 0
        has_new_flags = next(self.journal.entries(latest[0].seq, ["configured"]), None)
        is_granted = has_new_flags and not Ledger.replay(self.journal).agenda.question
        return 0 if is_granted else latest[0].seq

    def check_question(self, seen: int | None) -> None:
        """`seen` is the question that the sender means to answer, or 0 if they know of none."""
        if seen not in (None, waiting := self.question()):
            why = "a new question waits. Read it first" if waiting else "that is answered already"
            raise Outdated(f"Nothing was sent: {why}.")

    def latest_turns(self) -> list[str]:
        """The last two events that changed whose the run is, newest first."""
        turns = self.journal.latest("queued", "run_started", "run_ended", count=2)
        return [entry.event.kind for entry in turns]

    def enqueue(self, *, lifting: Sequence[InboxKind] = HOLDS) -> None:
        with self.journal.transaction():
            if self.latest_turns()[:1] == ["run_started"] and self.live:
                raise RunBusy(self.id)
            self.journal.inbox.clear(*lifting)
            self.journal.append(events.Queued())

    def unpause(self) -> None:
        self.journal.inbox.clear("pause")

    def stop(self) -> None:
        """Ask a live run to stop. One that is queued or waiting unattended is stopped here."""
        with suppress(RunBusy):
            if not self.live:
                with self.owned():
                    ended = Ledger.replay(self.journal).status.ended
                    if not ended or ended.status == "waiting":
                        self.end(STOPPED)
                return
        self.send("stop")

    def end(self, ending: events.RunEnded, ledger: Ledger | None = None) -> None:
        """Record the ending, and write the final report even if that fails."""
        inbox, shelved = self.journal.inbox, False
        try:
            with self.journal.transaction():
                stops = {word.kind for word in inbox.unread("stop", "shelve")}
                if shelved := ending.status == "stopped" and stops == {"shelve"}:
                    ending = ending.model_copy(update={"reply": SHELVED})
                self.journal.append(ending)
                if shelved:
                    self.enqueue(lifting=["shelve"])
                elif ending.status == "stopped":
                    inbox.clear(*HOLDS)
                else:
                    self.unpause()
            self.journal.flush()
        finally:
            ended = ledger or Ledger.replay(self.journal)
            ended.status.apply(ending)
            with suppress(OSError):
                summary = self.summary(ended)
                (self.folder / "report.md").write_text(report.markdown(summary), encoding="utf-8")
                if summary.rows:
                    rows.write_workbook(summary.rows, self.folder / rows.FILE_NAME)
            if ending.status != "waiting" and not shelved:  # A question has been told of.
                self.tell(ending, ended)

    def tell(self, event: events.Asked | events.RunEnded, ledger: Ledger) -> None:
        """Send a notice, if the user has asked for them."""
        if urls := self._receivers():
            hidden = type(event)(**self.journal.cleaned(event.model_dump(), STRUCTURAL))
            notices.send(urls, wording.of_run(self.id, ledger.task, hidden), self.folder)

    def output_files(self) -> dict[str, Path]:
        """By their paths in the outputs folder. A folder of the user's holds more than ours."""
        outputs = Path(any_length(self.outputs))
        if self.options.output:
            places = [receipt.place for receipt in Receipts(self.folder).values() if receipt.place]
            paths: Iterable[Path] = (outputs / place for place in places)
        else:
            paths = outputs.rglob("*")
        files = sorted(path for path in paths if path.is_file() and not path.is_symlink())
        return {path.relative_to(outputs).as_posix(): path for path in files}

    def apply(
        self,
        confirm: Confirm,
        *,
        undo: bool = False,
        conflicts: Settle | None = None,
        unverified: bool = False,
    ) -> ApplyResult:
        """Carry the results back to the inputs' originals, if `confirm` agrees to the changes."""
        if conflicts not in (None, *get_args(Settle)):
            raise UsageError(f"Conflicts are settled by skip or both, not by {conflicts!r}.")
        with self.owned():
            if undo:
                return applications.undo(self.folder, confirm, conflicts)
            if not (unverified or self._is_verified() or applications.is_half_applied(self.folder)):
                raise UsageError(
                    f"Run {self.id} is not done, so its changes are not verified. Resume it, or "
                    "apply them as they are with --unverified."
                )
            inputs = given_inputs(self.journal)
            return applications.apply(self.folder, inputs, self.outputs, confirm, conflicts)

    def _is_verified(self) -> bool:
        ended = self.journal.latest("run_created", "run_started", "run_ended")[0].event
        return isinstance(ended, events.RunEnded) and (ended.verified or ended.status == "done")

    def delete(self) -> None:
        from longdesk.vm.machines.machine import MachineSettings  # Slow, and only needed here.

        with self.owned():
            self.close()
            try:  # Windows moves and deletes no open file, so this finds out before harm is done.
                os.replace(self.folder / FILE_NAME, self.folder / FILE_NAME)
            except PermissionError:
                raise RunOpen(self.id) from None
            # A named VM keeps this run's checkpoints on its own disk. A damaged run still goes.
            with suppress(LongdeskError, ValueError):
                settings = MachineSettings(self.folder / "machine", self.home)
                open_machine(self.options.machine, settings).discard()
            self.close()
            if (disk := self.folder / "machine").exists():
                remove_tree(disk)
            (self.folder / FILE_NAME).unlink()
        remove_tree(self.folder)

    def size(self) -> int:
        """Bytes on disk."""
        walk = os.walk(self.folder)
        paths = (os.path.join(folder, name) for folder, _, names in walk for name in names)
        return sum(map(_blocks, paths))

    def summary(self, ledger: Ledger | None = None) -> RunSummary:
        ledger = ledger or Ledger.replay(self.journal)
        status = self._status(ledger)
        if status == "interrupted" and (latest := Ledger.replay(self.journal)).status.ended:
            return self.summary(latest)  # It ended between our reading and our asking.
        question = self.question() if ledger.agenda.question else 0
        return summary_of(
            self.journal,
            ledger,
            status,
            created=self._created,
            outputs=self.outputs,
            question=question,
        )

    def _status(self, ledger: Ledger) -> RunStatus:
        if ledger.status.ended:
            return ledger.status.ended.status
        if ledger.status.queued:
            return "queued"
        if not self.live:
            return "interrupted"
        return "waiting" if ledger.agenda.question else "running"


def _blocks(path: str) -> int:
    try:
        status = os.lstat(path)
    except OSError:
        return 0
    if status.st_nlink > 1:  # A VM's image, which deleting the run would not free.
        return 0
    return min(status.st_size, getattr(status, "st_blocks", status.st_size) * 512)
