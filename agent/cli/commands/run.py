"""`longdesk run` and `longdesk resume`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from longdesk.agent.cli.flags import (
    DELIVERY,
    Detach,
    Inputs,
    Json,
    NoDashboard,
    RunName,
    Yes,
    with_run_flags,
)

if TYPE_CHECKING:
    from longdesk.agent.runs import Run

app = typer.Typer()


@app.command()
@with_run_flags(also=DELIVERY)
def run(
    task: Annotated[
        str, typer.Argument(metavar="TASK|@FILE", help="Say what should be true at the end.")
    ],
    inputs: Inputs = None,
    no_dashboard: NoDashboard = False,
    detach: Detach = False,
    as_json: Json = False,
    yes: Yes = False,
    **flags: Any,
) -> None:
    """Carry out a task, and say what was verified.

    @FILE reads the task from a file in UTF-8, UTF-16 or Windows-1252.
    """
    from longdesk.agent import api
    from longdesk.agent.settings import load_options
    from longdesk.agent.settings.files import text_of

    with api.new_run(text_of(task), load_options(**flags), inputs or ()) as created:
        start(created, detach=detach, dashboard=not no_dashboard, as_json=as_json, yes=yes)


def start(run: "Run", *, detach: bool, dashboard: bool, as_json: bool, yes: bool) -> None:
    if detach:
        _detach(run, as_json)
        return
    with run.owned():
        from longdesk.agent.cli.terminal import Terminal

        Terminal(run, yes=yes).work(dashboard=dashboard, as_json=as_json)


@app.command()
@with_run_flags(also=["apply"], without=("machine", "protect"))
def resume(
    name: RunName,
    message: Annotated[
        str | None,
        typer.Option(metavar="TEXT|@FILE", help="Answer its question, or add to its task."),
    ] = None,
    inputs: Inputs = None,
    no_dashboard: NoDashboard = False,
    detach: Detach = False,
    wait: Annotated[
        bool, typer.Option("--wait", help="At a question, wait for an answer from elsewhere.")
    ] = False,
    question: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Send the message only if the question with this number in --json still waits.",
        ),
    ] = None,
    as_json: Json = False,
    yes: Yes = False,
    **flags: Any,
) -> None:
    """Go on with a run, or send a message to one that is running.

    Interrupted work is audited first. --check, --secret and --allow add to those that the run has.
    """
    from longdesk.agent import api
    from longdesk.agent.cli.results import print_result
    from longdesk.agent.runs import RunStore
    from longdesk.agent.runs.run import checked_text
    from longdesk.agent.settings.files import text_of

    found = RunStore().open(name)
    text = "" if message is None else checked_text(text_of(message), "message")
    if found.live and text and not inputs and all(value is None for value in flags.values()):
        from longdesk.agent.daemon.client import wake_daemon

        api.send(found, "message", text, hand_over=wake_daemon, question=question)
        typer.echo(f"Run {found.id} is running, and will read your message.", err=True)
        if as_json:
            print_result(found, found.summary(), as_json=True)
        return
    found.check_question(question)
    with api.resumed(found, text, inputs or (), flags):
        if not detach:
            from longdesk.agent.cli.terminal import Terminal

            Terminal(found, yes=yes, wait=wait).work(dashboard=not no_dashboard, as_json=as_json)
    _detach(found, as_json)


def _detach(run: "Run", as_json: bool) -> None:
    from longdesk.agent import api
    from longdesk.agent.cli.results import print_result
    from longdesk.agent.daemon.client import run_link, wake_daemon

    link = run_link(api.detach(run, wake_daemon), run)
    typer.echo(f"Run {run.id} is with the daemon. Watch it live: {link}", err=as_json)
    if as_json:
        print_result(run, run.summary(), as_json=True)
