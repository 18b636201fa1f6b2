"""Runs a task from Python."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from longdesk.agent.options import load_options
from longdesk.agent.runner import Ask, carry_on
from longdesk.agent.store import RunStore
from longdesk.agent.summary import RunSummary

Inputs = Sequence[str | PathLike[str]]


def run_task(
    task: str, inputs: Inputs = (), *, ask: Ask | None = None, **options: Any
) -> RunSummary:
    """Blocks until the run ends. `options` are the settings of longdesk.toml."""
    run = RunStore().create(task, load_options(**options), [Path(path) for path in inputs])
    try:
        return carry_on(run, ask=ask)
    finally:
        run.close()


def resume_task(
    id: str, message: str = "", inputs: Inputs = (), *, ask: Ask | None = None, **options: Any
) -> RunSummary:
    """Go on with a run: answer its question, add to its task, or give it a larger budget."""
    run = RunStore().open(id)
    try:
        with run.owned():
            run.amend(message, [Path(path) for path in inputs], options)
            return carry_on(run, ask=ask)
    finally:
        run.close()
