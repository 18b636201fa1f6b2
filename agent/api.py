"""Runs a task from Python."""

from collections.abc import Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

from longdesk.agent.delivery.applications import ApplyResult, Confirm, Settle
from longdesk.agent.runner import Ask, run_to_end
from longdesk.agent.runs import RunStore
from longdesk.agent.settings import DELIVERY, load_options
from longdesk.agent.views.summary import RunSummary
from longdesk.core.errors import UsageError

Inputs = Sequence[str | PathLike[str]]


def run_task(
    task: str, inputs: Inputs = (), *, ask: Ask | None = None, **options: Any
) -> RunSummary:
    """Blocks until the run ends. `options` are the settings of longdesk.toml."""
    paths = [Path(path) for path in inputs]
    with closing(
        RunStore().create(task, load_options(**dict.fromkeys(DELIVERY) | options), paths)
    ) as run:
        try:
            return run_to_end(run, ask=ask)
        except UsageError:
            if not any(run.journal.entries(kinds=["run_started"])):
                run.delete()
            raise


def resume_task(
    id: str, message: str = "", inputs: Inputs = (), *, ask: Ask | None = None, **options: Any
) -> RunSummary:
    """Go on with a run: answer its question, add to its task, or give it a larger budget."""
    with closing(RunStore().open(id)) as run, run.owned():
        run.amend(message, [Path(path) for path in inputs], options)
        return run_to_end(run, ask=ask)


def apply_task(
    id: str,
    *,
    yes: bool | Confirm = False,
    undo: bool = False,
    conflicts: Settle | None = None,
    unverified: bool = False,
) -> ApplyResult:
    """Carry a run's changes back to its inputs' originals. Without `yes`, only say what they are.

    `yes` may be a function, which is given the changes and decides.
    """
    confirm = yes if callable(yes) else lambda changes: yes
    with closing(RunStore().open(id)) as run:
        return run.apply(confirm, undo=undo, conflicts=conflicts, unverified=unverified)
