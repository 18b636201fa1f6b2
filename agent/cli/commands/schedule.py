"""`longdesk routine schedule`, which makes a schedule, and `longdesk schedule`, for the rest."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from longdesk.agent.cli.commands import routine
from longdesk.agent.cli.flags import (
    DELIVERY,
    Inputs,
    Json,
    RoutineName,
    Values,
    values_of,
    with_run_flags,
)

app = typer.Typer()
group = typer.Typer(
    help="Look after the schedules that `routine schedule` has made.", no_args_is_help=True
)
app.add_typer(group, name="schedule")

KEYED = ("model", "base_url", "key_variable", "secrets", "machine")
Name = Annotated[str, Argument(metavar="NAME", help="Name the schedule.")]
When = Annotated[
    str | None,
    Argument(
        metavar="[WHEN]",
        help='Say when, as in "daily 6pm", "mon,thu 09:00", "mon-fri 7:30", "weekends 10:00", '
        '"hourly", "monthly 1 7am", "monthly last 17:00" or "0 9 * * 1-5".',
    ),
]
Zone = Annotated[
    str | None,
    Option("--zone", metavar="ZONE", help="Read WHEN in this time zone.  [default: yours]"),
]
Watch = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="Run when files arrive here. They stand for the inputs that no --input gives. If that "
        "is one file, each gets its own run. If it is a folder, the run gets a copy of the new "
        "files, to which nothing is applied.",
    ),
]
Quiet = Annotated[
    float | None,
    Option(
        metavar="S", help="Wait until a file has not changed for this many seconds.  [default: 30]"
    ),
]
Cap = Annotated[
    float | None,
    Option(metavar="USD", help="Spend at most this on all of its runs.  [default: 50]"),
]
Keep = Annotated[int | None, Option(metavar="N", help="Keep this many of its runs.  [default: 20]")]


@routine.group.command()
@with_run_flags(also=DELIVERY)
def schedule(
    routine: RoutineName,
    when: When = None,
    zone: Zone = None,
    watch: Watch = None,
    quiet_seconds: Quiet = None,
    inputs: Inputs = None,
    values: Values = None,
    max_total_cost: Cap = None,
    keep: Keep = None,
    name: Annotated[
        str | None,
        Option(
            "--name", metavar="NAME", help="Give the schedule this name.  [default: the routine's]"
        ),
    ] = None,
    replace: Annotated[bool, Option("--replace", help="Replace a schedule of that name.")] = False,
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Run a routine on a calendar, or when files arrive.

    A run that cannot start is tried again after 1, 10 and 60 minutes. If an input is missing or
    does not fit, that time is recorded as `refused`, and you get a notice.

    The schedule stops if the routine's file comes to ask for a machine, a host or a secret that you
    did not grant. A run that is unfinished, or has undelivered files, is never deleted. --machine
    local cannot be scheduled. A time that summer time skips comes right after the gap, and one that
    it doubles comes once.

    A watched file arrives again when its content changes, but not when it is only renamed. Hidden
    files, empty files and links never arrive. A format that the routine does not take, or a copy of
    a file that has had its run, is recorded as `skipped`.
    """
    from longdesk.agent.cli.schedules import hand_to_daemon
    from longdesk.agent.routines.schedules import api

    flags |= {"zone": zone, "watch": watch, "quiet_seconds": quiet_seconds, "inputs": inputs}
    flags |= {"values": values_of(values), "max_total_cost": max_total_cost, "keep": keep}
    flags |= {"name": name, "replace": replace}
    hand_to_daemon(api.schedule_routine(routine, when, check=api.try_keys, **flags), as_json)


@group.command("list")
def list_schedules(as_json: Json = False) -> None:
    """List the schedules, and when each is due."""
    from longdesk.agent.cli.results import print_json
    from longdesk.agent.cli.schedules import print_list
    from longdesk.agent.routines.schedules import api

    found = api.list_schedules(lambda error: typer.echo(f"longdesk: {error}", err=True))
    if as_json:
        print_json([each.model_dump(mode="json") for each in found])
    else:
        print_list(found)


@group.command()
def show(name: Name, as_json: Json = False) -> None:
    """Show a schedule's terms, its spending and its history."""
    from longdesk.agent.cli.schedules import print_schedule
    from longdesk.agent.routines.schedules import api

    print_schedule(api.show_schedule(name), as_json)


@group.command()
@with_run_flags(also=DELIVERY)
def change(
    name: Name,
    when: When = None,
    zone: Zone = None,
    watch: Watch = None,
    quiet_seconds: Quiet = None,
    inputs: Inputs = None,
    values: Values = None,
    max_total_cost: Cap = None,
    keep: Keep = None,
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Change some of a schedule's terms. One that has stopped tries again."""
    from longdesk.agent.cli.schedules import hand_to_daemon, print_schedule
    from longdesk.agent.routines.schedules import api

    # Another time or cap may come from a shell that has no keys.
    needs_keys = any(value and each.endswith(KEYED) for each, value in flags.items())
    flags |= {"zone": zone, "watch": watch, "quiet_seconds": quiet_seconds, "inputs": inputs}
    flags |= {"values": values_of(values), "max_total_cost": max_total_cost, "keep": keep}
    if needs_keys:
        hand_to_daemon(api.change_schedule(name, when, check=api.try_keys, **flags), as_json)
    else:
        print_schedule(api.change_schedule(name, when, **flags), as_json)


@group.command()
def pause(name: Name) -> None:
    """Start no more runs. One that is under way goes on.

    Times that pass in a pause give no run. Files that arrive in it do, afterwards.
    """
    from longdesk.agent.routines.schedules import api

    typer.echo(f"The schedule {api.pause_schedule(name).name} is paused.")


@group.command()
def resume(name: Name, as_json: Json = False) -> None:
    """Go on with a schedule that is paused, or has stopped by itself."""
    from longdesk.agent.cli.schedules import print_schedule
    from longdesk.agent.routines.schedules import api

    print_schedule(api.pause_schedule(name, paused=False), as_json)


@group.command()
def rm(name: Name) -> None:
    """Remove a schedule. Its runs and their results stay."""
    from longdesk.agent.routines.schedules import api

    api.remove_schedule(name)
    typer.echo(f"Removed the schedule {name}.")
