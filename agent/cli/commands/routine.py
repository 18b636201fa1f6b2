"""`longdesk routine`."""

import shlex
from typing import Annotated, Any

import typer

from longdesk.agent.cli.commands.run import start
from longdesk.agent.cli.flags import (
    DELIVERY,
    Detach,
    Inputs,
    Json,
    NoDashboard,
    RoutineName,
    RunName,
    Values,
    Yes,
    YesDelete,
    values_of,
    with_run_flags,
)
from longdesk.core.text import counted, one_line, printable

app = typer.Typer()
group = typer.Typer(help="Save a run, and replay it on new inputs.", no_args_is_help=True)
app.add_typer(group, name="routine")


@group.command()
def save(
    run: RunName,
    name: RoutineName,
    replace: Annotated[
        bool, typer.Option("--replace", help="Make it that routine's next version.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Make a routine of a run that is done. No model is called.

    Calls that only looked, dead ends and rounds that were undone are left out. A round in which you
    took over the screen goes to a model. A password that the task spells out becomes a value that
    each run must --set. Names of months are known only in English.
    """
    from longdesk.agent.cli.results import print_json
    from longdesk.agent.routines import api

    saved = api.save_routine(run, name, replace=replace)
    if as_json:
        print_json(saved.model_dump())
        return
    steps = f"{counted(saved.steps, 'step')}, {saved.judged or 'none'} by a model"
    typer.echo(printable(f"Saved version {saved.version} as {saved.path}: {steps}."))
    typer.echo(
        printable(f"To see what it needs and does: longdesk routine show {shlex.quote(name)}")
    )
    typer.echo(printable(f"To replay it: longdesk routine run {shlex.quote(name)}"))


@group.command("list")
def list_routines(as_json: Json = False) -> None:
    """List your routines."""
    from longdesk.agent.cli.results import print_json
    from longdesk.agent.routines import api

    found = api.list_routines()
    if as_json:
        print_json([each.model_dump() for each in found])
    elif not found:
        typer.echo("There are no routines yet. `longdesk routine save RUN NAME` makes one.")
    else:
        width = max(len("ROUTINE"), *(len(each.name) for each in found))
        typer.echo(f"{'ROUTINE':{width}}  VERSION  STEPS  BY A MODEL  TASK")
        for each in found:
            row = f"{each.version:7}  {each.steps:5}  {each.judged:10}  {one_line(each.task, 60)}"
            typer.echo(f"{each.name:{width}}  {one_line(each.problem, 300) or row}")


@group.command()
def show(name: RoutineName, as_json: Json = False) -> None:
    """Say in plain words what a routine will do."""
    from longdesk.agent.cli.results import print_json
    from longdesk.agent.routines import api

    found = api.show_routine(name)
    if as_json:
        print_json(found.model_dump())
    else:
        typer.echo(printable(found.description))


@group.command()
def rm(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Name the routine.")],
    yes: YesDelete = False,
) -> None:
    """Delete a routine. Its earlier versions and its record of sent rows go with it."""
    from longdesk.agent.routines import api

    if not yes:
        question = f"Delete the routine {name}, with its record of what it has sent?"
        typer.confirm(printable(question), abort=True, err=True)
    api.remove_routine(name)
    typer.echo(f"Deleted the routine {name}. Its runs stay.")


@group.command()
@with_run_flags(also=DELIVERY)
def run(
    name: RoutineName,
    inputs: Inputs = None,
    values: Values = None,
    resend: Annotated[
        str,
        typer.Option(metavar="all|4,7-9", help="Send these rows although they were sent before."),
    ] = "",
    no_dashboard: NoDashboard = False,
    detach: Detach = False,
    as_json: Json = False,
    yes: Yes = False,
    **flags: Any,
) -> None:
    """Replay a routine, and say what was verified.

    A row is known by its cells, whatever its file's name or the order of its columns. Rows that go
    into a document, or into an app on a throwaway machine, are not remembered. The review before
    the first replay is made again when the steps, your locale, your instructions or the auditor's
    model change.
    """
    from longdesk.agent.routines import api
    from longdesk.agent.routines.store import RoutineStore
    from longdesk.agent.settings import load_options

    given = RoutineStore().load(name), load_options(**flags), inputs or (), values_of(values)
    with api.new_routine_run(*given, resend=resend) as created:
        start(created, detach=detach, dashboard=not no_dashboard, as_json=as_json, yes=yes)
