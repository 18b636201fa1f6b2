"""A job's machine is made before its run, which is given it afterwards, while there is room."""

import shutil
from contextlib import suppress
from pathlib import Path

from longdesk.agent.runs.run import Run, RunBusy
from longdesk.agent.workspace.session import JOB_MACHINE
from longdesk.core.errors import UsageError
from longdesk.core.files import write_whole
from longdesk.vm.isolation.disks import remove_tree

NOTES = "job-machines"
SHARE_OF_FREE_SPACE = 0.2


def withhold(run: Run, why: str) -> None:
    write_whole(run.folder / JOB_MACHINE, why)


def give(run: Run, stopped: Path, apart: int = 0, *, passed: bool, room: float) -> None:
    """`room` is in bytes, for those of all batches. Passed jobs' go first, and then the oldest."""
    notes = run.home / NOTES
    notes.mkdir(exist_ok=True)
    with run.owned():
        before, own = run.size(), run.folder / "machine"
        own.mkdir(mode=0o700, exist_ok=True)
        for part in list(stopped.iterdir()):
            part.rename(own / part.name)
        (notes / f"{int(not passed)} {run.id} {run.size() - before + apart}").touch()
        withhold(run, "")
    kept = {it: it.name.split() for it in sorted(notes.glob("[01] * *"))}
    used = sum(int(size) for _, id, size in kept.values() if run.folder.with_name(id).exists())
    room = min(room, SHARE_OF_FREE_SPACE * (shutil.disk_usage(notes).free + used))
    for note, (_, id, size) in kept.items():
        if not (other := Run(run.folder.with_name(id))).folder.exists():
            note.unlink(missing_ok=True)
        elif used > room:
            with suppress(RunBusy, FileNotFoundError), other.owned():
                note.unlink()  # It is gone if the run has been resumed meanwhile.
                withhold(other, "it was deleted to make room (--keep-machines)")
                remove_tree(other.folder / "machine")
                used -= int(size)


def claim(run: Run) -> None:
    """For a run that goes on by itself. From now on its machine lasts as long as it does."""
    if (mark := run.folder / JOB_MACHINE).exists():
        if why := mark.read_text("utf-8"):
            raise UsageError(f"Run {run.id} was a job's, and its machine is gone: {why}.")
        for note in run.home.glob(f"{NOTES}/? {run.id} *"):
            note.unlink(missing_ok=True)
