"""`longdesk demo`."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import nullcontext, redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from longdesk.agent.cli.flags import Json, NoDashboard, Yes
from longdesk.core.errors import UsageError
from longdesk.vm.machines import KINDS, default_machine, parse_machine

if TYPE_CHECKING:
    from longdesk.agent.runs import Run
    from longdesk.agent.settings import RunOptions

app = typer.Typer()
LABEL = "[Demo: scripted replies, no model, nothing spent]"
KEY_VARIABLE = "LONGDESK_DEMO_KEY"
MACHINES = " or ".join(name for name, kind in KINDS.items() if kind.confined)


@app.command()
def demo(
    machine: Annotated[
        str | None, typer.Option(metavar="M", help="Work on this kind of machine.")
    ] = None,
    pace: Annotated[
        float, typer.Option(metavar="S", min=0, help="Wait this many seconds before each reply.")
    ] = 0.5,
    replay: Annotated[
        bool, typer.Option("--replay", help="Save a run as a routine, and replay it on new data.")
    ] = False,
    no_dashboard: NoDashboard = False,
    as_json: Json = False,
    yes: Yes = False,
) -> None:
    """Watch an audit catch a false claim, on a real desktop. Needs no key."""
    from longdesk.agent import api
    from longdesk.agent.cli.terminal import Terminal
    from longdesk.agent.daemon.client import live_view
    from longdesk.agent.demo import routine, sales, script
    from longdesk.agent.scripted import Reply, ScriptedRequest, ScriptedServer
    from longdesk.agent.settings import RunOptions
    from longdesk.vm.isolation.packages import APPS, lacking

    if not (spec := parse_machine(machine := machine or default_machine())).plain:
        raise UsageError(f"The demo needs a fresh desktop: use --machine {MACHINES}.")
    if spec.uses_host_apps and (missing := lacking({n: APPS[n] for n in ("localc", "mousepad")})):
        raise UsageError(f"The demo needs {', '.join(missing)}. Run `longdesk setup`.")
    typer.echo(
        "This is a demo. The model's replies are scripted, and the cost shown is what they would\n"
        "have cost. The loop, the desktop, the apps and the evidence are real.\n",
        err=True,
    )
    playbook = routine.playbook() if replay else script.playbook()

    def reply(request: ScriptedRequest) -> Reply:
        try:
            return replace(playbook(request), delay=pace)
        except (LookupError, StopIteration):
            return Reply(status=400, text="The desktop did not do what the demo's script expects.")

    def show(run: Run) -> None:
        with run.owned(), nullcontext() if no_dashboard else live_view(run, lasting=True) as link:
            if link:
                typer.echo(f"Watch it live: {link}", err=True)
            Terminal(run, yes=yes).work(dashboard=False, as_json=as_json)

    server = ScriptedServer(reply, keep_requests=False)
    with server, TemporaryDirectory() as folder:
        os.environ[KEY_VARIABLE] = server.key
        options = RunOptions(machine=machine, base_url=server.url, key_variable=KEY_VARIABLE)
        if replay:
            _save_and_replay(Path(folder), options, show)
            return
        with api.new_run(
            f"{LABEL} {sales.TASK}", options, [sales.write_inputs(Path(folder))]
        ) as run:
            show(run)


def _save_and_replay(folder: Path, options: RunOptions, show: Callable[[Run], None]) -> None:
    """The routine is not kept. Only the replay's result goes to stdout."""
    from longdesk.agent import api
    from longdesk.agent.demo import routine
    from longdesk.agent.journal.reviews import review_path
    from longdesk.agent.routines import binding, saving, showing
    from longdesk.agent.routines.replaying import new_replay
    from longdesk.agent.routines.store import RoutineStore
    from longdesk.agent.settings import state_home

    first, new = (routine.write_input(folder, name) for name in routine.WEEKS)
    with api.new_run(f"{LABEL} {routine.TASK}", options, [first]) as run:
        try:
            with redirect_stdout(sys.stderr):
                show(run)
        except typer.Exit as ended:
            if ended.exit_code:
                raise
        stored = RoutineStore(folder).save("demo-sales", saving.routine_from(run))
    typer.echo(f"\nThat run is now a routine.\n\n{showing.describe(stored)}\n", err=True)
    typer.echo(f"Here it is again on {new.name}, with a model only to check.\n", err=True)
    review_path(state_home(), stored.name).unlink(missing_ok=True)  # An earlier demo's.
    with new_replay(binding.bind(stored, [new], {}), options, [new]) as run:
        show(run)
