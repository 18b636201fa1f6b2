"""Commands that look at runs, and stop or delete them."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Annotated

import typer

from longdesk.agent.cli.flags import Json, RunName, YesDelete
from longdesk.core.errors import LongdeskError, UsageError
from longdesk.core.text import counted, one_line

app = typer.Typer()
STOP_WAIT_S = 30
DAY_S = 86_400


@app.command()
def runs(as_json: Json = False) -> None:
    """List the runs, newest first, with the disk that each takes."""
    from rich.filesize import decimal

    from longdesk.agent.cli.results import print_json
    from longdesk.agent.runs import RunStore
    from longdesk.agent.views.report import cost_text

    store, found = RunStore(), []
    for run in store.all():
        with _unless_damaged(), closing(run):
            found.append((run.summary(), run.size()))
    _tell_of_stopped_schedules()
    if as_json:
        print_json([each.model_dump(mode="json") | {"disk_bytes": size} for each, size in found])
        return
    if not found:
        typer.echo("There are no runs yet. Try `longdesk demo`.")
        return
    typer.echo(f"{'RUN':22}  {'STATUS':11} {'ROUNDS':>6} {'COST':>8} {'DISK':>9}  TASK")
    for each, size in found:
        cost = cost_text(each.cost_usd, "unknown")
        row = f"{each.id:22}  {each.status:11} {each.rounds:6} {cost:>8} {decimal(size):>9}"
        typer.echo(f"{row}  {one_line(each.task, 56)}")
    total = decimal(sum(size for _, size in found))
    typer.echo(f"\n{total} in {store.folder}. `longdesk rm` deletes runs.")


@contextmanager
def _unless_damaged() -> Iterator[None]:
    """One run that cannot be read is named, and keeps no other from being dealt with."""
    try:
        yield
    except LongdeskError as error:
        typer.echo(f"longdesk: {one_line(str(error), 300)}", err=True)


def _tell_of_stopped_schedules() -> None:
    from longdesk.agent.routines.schedules.store import ScheduleStore

    store = ScheduleStore()
    for name in store.names():
        with suppress(UsageError):
            if why := store.load(name).stopped:
                typer.echo(f"The schedule {name} has stopped. {one_line(why, 400)}", err=True)


@app.command()
def show(
    name: RunName,
    as_json: Json = False,
    steps: Annotated[bool, typer.Option("--steps", help="Also list every action.")] = False,
) -> None:
    """Show a run's rounds, what is verified, and its files."""
    from longdesk.agent.cli.results import print_result
    from longdesk.agent.ledger import Ledger
    from longdesk.agent.runs import RunStore
    from longdesk.agent.views.narration import Narrator, indented_line

    run = RunStore().open(name)
    summary = run.summary()
    if not as_json:
        typer.echo(f"Run {run.id}: {one_line(summary.task, 2000)}\n")
        narrator = Narrator(Ledger())
        for entry in run.journal.entries():
            for text, style in narrator.hear(entry.event):
                if steps or style != "action":
                    typer.echo(indented_line(text, 2000))
    print_result(run, summary, as_json=as_json)


@app.command()
def stop(name: RunName) -> None:
    """Stop a run. `resume` goes on with it."""
    from longdesk.agent import api
    from longdesk.agent.runs import RunStore

    run = RunStore().open(name)
    if not api.stop(run, STOP_WAIT_S):
        raise LongdeskError(f"Run {run.id} was asked to stop, and has not ended yet.")
    typer.echo(f"Run {run.id} is {run.summary().status}.")


@app.command()
def rm(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="RUN", help="Name runs, or machines such as sandbox:NAME."),
    ] = None,
    older_than: Annotated[
        float | None,
        typer.Option(metavar="DAYS", min=0, help="Delete all ended runs that are this old."),
    ] = None,
    yes: YesDelete = False,
) -> None:
    """Delete runs or named machines.

    A run's outputs, its machine's disk and the undo of its apply go with it. A folder that you
    gave as --output stays.
    """
    from rich.filesize import decimal

    from longdesk.agent.delivery.applications import applications
    from longdesk.agent.runs import RunStore

    if not names and older_than is None:
        raise UsageError("Name the runs to delete, or give --older-than DAYS.")
    store = RunStore()
    machines = [name for name in names or () if ":" in name]
    chosen = {run.id: run for run in (store.open(n) for n in names or () if n not in machines)}
    for name in machines:
        _delete_machine(name, yes)
    if machines and not chosen and older_than is None:
        return
    for run in store.all() if older_than is not None else ():
        with _unless_damaged(), closing(run):
            is_old = time.time() - run.journal.latest()[0].time >= (older_than or 0) * DAY_S
            if is_old and not (run.live or run.summary().status in ("queued", "waiting")):
                chosen[run.id] = run
    what = f"{counted(len(chosen), 'run')} ({decimal(sum(run.size() for run in chosen.values()))})"
    for run in chosen.values():
        if applications(run.folder):
            typer.echo(f"Deleting {run.id} takes away the undo of what it applied.", err=True)
    if chosen and not yes:
        typer.confirm(f"Delete {what} with their outputs?", abort=True, err=True)
    for run in chosen.values():
        run.delete()
    typer.echo(f"Deleted {what}.")


def _delete_machine(name: str, agreed: bool) -> None:
    from longdesk.agent.settings import state_home
    from longdesk.vm.machines import open_machine
    from longdesk.vm.machines.machine import MachineSettings

    machine = open_machine(name, MachineSettings(state_home() / ".no-run", state_home()))
    if not agreed:
        typer.confirm(f"Delete {name} with its files and logins?", abort=True, err=True)
    machine.delete_named()
    typer.echo(f"Deleted {name}.")
