"""The folder that holds every run."""

import os
import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from longdesk.agent.journal import FILE_NAME, events
from longdesk.agent.notices import receivers
from longdesk.agent.runs.drafts import draft_folder, sweep
from longdesk.agent.runs.run import Run, checked_text
from longdesk.agent.settings import RunOptions, state_home
from longdesk.core.errors import UsageError
from longdesk.core.files import replace


class RunStore:
    def __init__(self, home: Path | None = None) -> None:
        self.home = home or state_home()
        self.folder = self.home / "runs"

    def create(
        self, task: str, options: RunOptions, inputs: Sequence[Path] = (), *, uploaded: bool = False
    ) -> Run:
        checked_text(task, "task")
        check_output(options)
        receivers.check(options.notify)
        for folder in (self.home, self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        sweep(self.folder, ".")
        id = _new_id()
        # It gets its name only once it is whole.
        with draft_folder(self.folder / f".{id}") as folder:
            with closing(Run(folder)) as draft:
                (folder / "outputs").mkdir(mode=0o700)
                draft.journal.secrets = options.secret_values()
                draft.journal.append(events.RunCreated(task=task))
                draft.configure(options)
                draft.add_inputs(inputs, uploaded=uploaded)
            replace(folder, self.folder / id)
            return Run(self.folder / id)

    def names(self) -> list[str]:
        """Of its folders, newest first. One that has no journal is no run."""
        names = os.listdir(self.folder) if self.folder.is_dir() else ()
        return sorted((name for name in names if not name.startswith(".")), reverse=True)

    def all(self, limit: int | None = None) -> list[Run]:
        """Newest first."""
        sweep(self.folder, ".")
        return list(islice(self._runs(self.names()), limit))

    def open(self, name: str) -> Run:
        """By its id, by an end or start of it that is unique, or `last`."""
        sweep(self.folder, ".")
        names = self.names()
        alike = [each for each in names if name and (each.startswith(name) or each.endswith(name))]
        fitting = (
            self.all(1) if name == "last" else [*self._runs([name] if name in names else alike)]
        )
        if len(fitting) != 1:
            problem = f"{len(fitting)} runs fit" if fitting else "There is no run"
            raise UsageError(f"{problem} {name!r}. `longdesk runs` lists them.")
        return fitting[0]

    def _runs(self, names: Iterable[str]) -> Iterator[Run]:
        folders = (self.folder / name for name in names)
        return (Run(folder) for folder in folders if os.path.exists(folder / FILE_NAME))


def check_output(options: RunOptions) -> None:
    if options.output:
        output = Path(options.output)
        nearest = next(each for each in (output, *output.parents) if os.path.lexists(each))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            problem = "you may not write in" if nearest.is_dir() else "there is no folder"
            raise UsageError(f"The results cannot go to {output}: {problem} {nearest}.")


def _new_id() -> str:
    """Sorts by age, also within one second, and whatever the local clock's zone does."""
    now = time.time()
    stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime(now))
    return f"{stamp}-{int(now % 1 * 256):02x}{secrets.token_hex(2)}"
