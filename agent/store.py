"""Runs on disk: one folder each, owned by at most one process at a time."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from longdesk.agent import events, report
from longdesk.agent.journal import FILE_NAME, Journal
from longdesk.agent.ledger import Ledger
from longdesk.agent.options import RunOptions, state_home
from longdesk.agent.summary import RecordView, RunStatus, RunSummary
from longdesk.agent.workspace.archive import pack_inputs
from longdesk.core.errors import LongdeskError, UsageError
from longdesk.vm.disks import remove_tree

InboxKind = Literal["message", "approve", "stop", "pause", "unpause", "took_over"]
MAX_TEXT = 100_000


class RunBusy(LongdeskError):
    """Another process owns the run."""


def checked_text(text: str, what: str) -> str:
    if not text.strip():
        raise UsageError(f"The {what} is empty. Say what you want done.")
    if len(text) > MAX_TEXT:
        raise UsageError(f"The {what} is over {MAX_TEXT:,} characters. Give data with --input.")
    return text


class Run:
    def __init__(self, folder: Path) -> None:
        self.id, self.folder = folder.name, folder
        self.outputs = folder / "outputs"
        self._lock = FileLock(folder / "lock", thread_local=False)

    @cached_property
    def journal(self) -> Journal:
        return Journal(self.folder)

    @property
    def options(self) -> RunOptions:
        *_, last = self.journal.entries(kinds=["configured"])
        assert isinstance(last.event, events.Configured)
        return RunOptions.model_validate(last.event.options)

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
            raise RunBusy(f"Run {self.id} is already running. `longdesk stop` ends it.") from None
        with held:
            yield

    def close(self) -> None:
        if journal := self.__dict__.pop("journal", None):
            journal.close()

    def configure(self, options: RunOptions) -> None:
        self.journal.append(events.Configured(options=options.model_dump(mode="json")))

    def add_inputs(self, paths: Sequence[Path]) -> None:
        if paths:
            archive = pack_inputs(paths, self.journal.blobs, leave_out=self.folder.parent.parent)
            self.journal.append(events.InputsAdded(archive=archive))

    def amend(self, message: str, inputs: Sequence[Path], changes: dict[str, Any]) -> None:
        """What `resume` can add. Nothing is stored unless all of it is valid."""
        options = self.options.changed(**changes)
        if options.machine != self.options.machine:
            raise UsageError(f"This run's files are on {self.options.machine}, so it stays there.")
        if message:
            checked_text(message, "message")
        self.add_inputs(inputs)
        if options != self.options:
            self.configure(options)
        if message:
            self.send("message", message)

    def send(self, kind: InboxKind, text: str = "") -> None:
        """Leave word for whoever owns the run, now or next."""
        if kind == "message":
            self.journal.secrets = self.options.secret_values()
            text = self.journal.cleaned(checked_text(text, "message"))
        self.journal.query("INSERT INTO inbox (kind, text) VALUES (?, ?)", kind, text)

    def stop(self) -> None:
        """Ask a live run to stop. One that is queued or waiting unattended is stopped here."""
        if self.live:
            self.send("stop")
        elif self.summary().status in ("queued", "waiting", "interrupted"):
            self.end(events.RunEnded(status="stopped", reply="Stopped by the user."))

    def end(self, ending: events.RunEnded, ledger: Ledger | None = None) -> None:
        """Record the ending, and write the final report even if that fails."""
        try:
            self.journal.append(ending)
            self.journal.flush()
        finally:
            ended = (ledger or Ledger.replay(self.journal)).model_copy(update={"ended": ending})
            with suppress(OSError):
                text = report.markdown(self.summary(ended))
                (self.folder / "report.md").write_text(text, encoding="utf-8")

    def delete(self) -> None:
        with self.owned():
            self.close()
            if (disk := self.folder / "machine").exists():
                remove_tree(disk)
            (self.folder / FILE_NAME).unlink()
        shutil.rmtree(self.folder)

    def size(self) -> int:
        """Bytes on disk."""
        walk = os.walk(self.folder)
        paths = (os.path.join(folder, name) for folder, _, names in walk for name in names)
        return sum(map(_blocks, paths))

    def summary(self, ledger: Ledger | None = None) -> RunSummary:
        ledger = ledger or Ledger.replay(self.journal)
        ended, question = ledger.ended, ledger.question
        status = self._status(ledger)
        if status == "interrupted" and (latest := Ledger.replay(self.journal)).ended:
            return self.summary(latest)  # It ended between our reading and our asking.
        asking = question if status == "waiting" else None
        return RunSummary(
            id=self.id,
            status=status,
            reason=ended.reason if ended else None,
            task=ledger.task,
            reply=ended.reply if ended else asking.question if asking else "",
            choices=asking.choices if asking else (),
            approval=bool(asking and asking.approval),
            paused=ledger.paused and status == "running",
            created=self.journal.query("SELECT time FROM events WHERE seq = 1")[0][0],
            rounds=len(ledger.rounds),
            outputs=str(self.outputs),
            records=[RecordView.of(record) for record in list(ledger.records.values())],
            usage=dict(ledger.usage),
            cost_usd=ledger.total_usage.cost_usd,
        )

    def _status(self, ledger: Ledger) -> RunStatus:
        if ledger.ended:
            return ledger.ended.status
        if ledger.queued:
            return "queued"
        if not self.live:
            return "interrupted"
        return "waiting" if ledger.question else "running"


class RunStore:
    def __init__(self, home: Path | None = None) -> None:
        self.home = home or state_home()
        self.folder = self.home / "runs"

    def create(self, task: str, options: RunOptions, inputs: Sequence[Path] = ()) -> Run:
        checked_text(task, "task")
        for folder in (self.home, self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        id = _new_id()
        # It gets its name only once it is whole.
        draft = Run(self.folder / f".{id}")
        draft.folder.mkdir(mode=0o700)
        try:
            draft.outputs.mkdir(mode=0o700)
            draft.journal.secrets = options.secret_values()
            draft.journal.append(events.RunCreated(task=task))
            draft.configure(options)
            draft.add_inputs(inputs)
        except BaseException:
            shutil.rmtree(draft.folder)
            raise
        finally:
            draft.close()
        return Run(draft.folder.rename(self.folder / id))

    def all(self) -> list[Run]:
        """Newest first."""
        runs = [Run(path.parent) for path in self.folder.glob(f"[!.]*/{FILE_NAME}")]
        return sorted(runs, key=lambda run: run.id, reverse=True)

    def open(self, name: str) -> Run:
        """By its id, by an end or start of it that is unique, or `last`."""
        runs = self.all()
        fitting = [run for run in runs if run.id == name] or [
            run for run in runs if name and (run.id.startswith(name) or run.id.endswith(name))
        ]
        if name == "last":
            fitting = runs[:1]
        if len(fitting) != 1:
            problem = f"{len(fitting)} runs fit" if fitting else "There is no run"
            raise UsageError(f"{problem} {name!r}. `longdesk runs` lists them.")
        return fitting[0]


def _new_id() -> str:
    """Sorts by age, also within one second, and whatever the local clock's zone does."""
    now = time.time()
    stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime(now))
    return f"{stamp}-{int(now % 1 * 256):02x}{secrets.token_hex(2)}"


def _blocks(path: str) -> int:
    try:
        status = os.lstat(path)
    except OSError:
        return 0
    if status.st_nlink > 1:  # A VM's image, which deleting the run would not free.
        return 0
    return min(status.st_size, getattr(status, "st_blocks", status.st_size) * 512)
