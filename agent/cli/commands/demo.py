"""`longdesk demo`."""

import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from longdesk.agent.cli.flags import Json, NoDashboard, Yes
from longdesk.core.errors import UsageError
from longdesk.vm.machines import KINDS, parse_machine

app = typer.Typer()
LABEL = "[Demo: scripted replies, no model, nothing spent]"
KEY_VARIABLE = "LONGDESK_DEMO_KEY"
MACHINES = " or ".join(name for name, kind in KINDS.items() if kind.confined)


@app.command()
def demo(
    machine: Annotated[str, typer.Option(metavar="M", help=f"{MACHINES}.")] = "sandbox",
    pace: Annotated[
        float, typer.Option(metavar="S", min=0, help="Seconds before each reply, to watch by.")
    ] = 0.5,
    no_dashboard: NoDashboard = False,
    as_json: Json = False,
    yes: Yes = False,
) -> None:
    """Watch an audit catch a false claim, on a real desktop. Needs no key."""
    from longdesk.agent import api
    from longdesk.agent.cli.terminal import Terminal
    from longdesk.agent.demo import sales, script
    from longdesk.agent.scripted import Reply, ScriptedRequest, ScriptedServer
    from longdesk.agent.settings import RunOptions
    from longdesk.vm.isolation.packages import APPS, lacking

    if not (spec := parse_machine(machine)).plain:
        raise UsageError(f"The demo needs a fresh desktop: use --machine {MACHINES}.")
    if spec.uses_host_apps and (missing := lacking({n: APPS[n] for n in ("localc", "mousepad")})):
        raise UsageError(f"The demo needs {', '.join(missing)}. Run `longdesk setup`.")
    typer.echo(
        "This is a demo. The model's replies are scripted, and the cost shown is what they would\n"
        "have cost. The loop, the desktop, the apps and the evidence are real.\n",
        err=True,
    )
    playbook = script.playbook()

    def reply(request: ScriptedRequest) -> Reply:
        try:
            return replace(playbook(request), delay=pace)
        except (LookupError, StopIteration):
            return Reply(status=400, text="The desktop did not do what the demo's script expects.")

    server = ScriptedServer(reply, keep_requests=False)
    with server, TemporaryDirectory() as folder:
        os.environ[KEY_VARIABLE] = server.key
        options = RunOptions(machine=machine, base_url=server.url, key_variable=KEY_VARIABLE)
        inputs = [sales.write_inputs(Path(folder))]
        with api.new_run(f"{LABEL} {sales.TASK}", options, inputs) as run, run.owned():
            Terminal(run, yes=yes).work(dashboard=not no_dashboard, as_json=as_json)
