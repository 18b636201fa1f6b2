"""The one way to start, resume, steer and apply a run.

The `*_task` functions are for users' own programs. The other ways in use the rest, and
`runner.run_to_end` if they work on a run themselves.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from longdesk.agent.delivery.applications import ApplyResult, Confirm, Settle
from longdesk.agent.runs import Run, RunStore, job_machines
from longdesk.agent.settings import DELIVERY, RunOptions, load_options
from longdesk.agent.views.summary import RunSummary
from longdesk.core.errors import UsageError
from longdesk.core.waiting import wait_until

if TYPE_CHECKING:  # The loop is slow to import, and only working on a run needs it.
    from longdesk.agent.loop.control import Ask

T = TypeVar("T")
Inputs = Sequence[str | PathLike[str]]
HandOver = Callable[[Run], T]
"""Tells the daemon of a run that has been queued."""


def run_task(
    task: str, inputs: Inputs = (), *, ask: Ask | None = None, **options: Any
) -> RunSummary:
    """Carry out a task, and return when the run ends. `options` are the settings of longdesk.toml.

    `ask` is given each question as an `Asked`, and returns the answer. If its `approval` is set,
    a yes lets a step run, or opens its `hosts`. Bad input raises `UsageError`.
    """
    with new_run(task, load_options(**dict.fromkeys(DELIVERY) | options), inputs) as run:
        return work_on(run, ask)


def resume_task(
    id: str, message: str = "", inputs: Inputs = (), *, ask: Ask | None = None, **options: Any
) -> RunSummary:
    """Go on with a run: answer its question, add to its task, or give it a larger budget."""
    with closing(RunStore().open(id)) as run, resumed(run, message, inputs, options):
        return work_on(run, ask)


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


@contextmanager
def new_run(
    task: str, options: RunOptions, inputs: Inputs = (), *, uploaded: bool = False
) -> Iterator[Run]:
    """A run that is refused or broken off before it is started or queued is not kept."""
    paths = [Path(path) for path in inputs]
    with closing(RunStore().create(task, options, paths, uploaded=uploaded)) as run:
        try:
            yield run
        except (UsageError, KeyboardInterrupt):
            if not run.journal.latest("queued", "run_started"):
                run.delete()
            raise


@contextmanager
def resumed(run: Run, message: str, inputs: Inputs, changes: dict[str, Any]) -> Iterator[None]:
    """Adds these to a run that no process holds, and holds it meanwhile."""
    with run.owned():
        job_machines.claim(run)
        run.amend(message, [Path(path) for path in inputs], changes)
        yield


def work_on(run: Run, ask: Ask | None) -> RunSummary:
    with run.owned():  # Held first, or the run would look interrupted during the import.
        from longdesk.agent.loop.control import Operator
        from longdesk.agent.runner import run_to_end

        return run_to_end(run, operator=Operator(ask=ask))


def detach(run: Run, hand_over: HandOver[T]) -> T:
    """Queue a run that is to have this process's keys, which can therefore be tried now."""
    from longdesk.agent.runner import preflight_run

    preflight_run(run)
    run.enqueue()
    return hand_over(run)


def wake(run: Run, hand_over: HandOver[object]) -> None:
    """Queue a run, unless it is queued already or a process is working on it."""
    turn = run.latest_turns()[:1]
    if turn == ["run_ended"] or (turn != ["queued"] and not run.live):
        run.enqueue()
        hand_over(run)


def send(
    run: Run,
    kind: Literal["message", "approve"],
    text: str = "",
    *,
    hand_over: HandOver[object],
    question: int | None = None,
    check: Callable[[], None] = lambda: None,
) -> None:
    """Leave the user's word for a run, and see that it is read.

    It is refused unless `question` is what `Run.question` gives, and `check` may refuse by
    raising. The run cannot move on between these and the sending.
    """
    with run.journal.transaction():
        check()
        run.send(kind, text, question=question)
    wake(run, hand_over)


def stop(run: Run, wait_s: float) -> bool:
    """Returns whether its process has let go of it in that time."""
    run.stop()
    return wait_until(lambda: not run.live, wait_s, 0)  # Asking waits for the lock a little.
