"""`longdesk serve`."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, max=65535, help="On 127.0.0.1. By default 8470, or any free one."
        ),
    ] = None,
    parallel: Annotated[
        int,
        typer.Option(
            metavar="N", min=1, envvar="LONGDESK_PARALLEL", help="How many runs work at once."
        ),
    ] = 2,
    stop: Annotated[
        bool, typer.Option("--stop", help="Stop the daemon. Its runs go on at its next start.")
    ] = False,
    quiet: Annotated[bool, typer.Option("--quiet", hidden=True)] = False,
) -> None:
    """Queue and run tasks in the background, and serve the dashboard."""
    from longdesk.agent.daemon.client import Order, stop_daemon, tell_daemon
    from longdesk.agent.runs import RunStore

    def announce(link: str, state: str = "Serving until Ctrl-C or `longdesk serve --stop`") -> None:
        if not quiet:
            typer.echo(f"Dashboard: {link}\n{state}.")

    store = RunStore()
    if stop:
        typer.echo(
            "The daemon has stopped." if stop_daemon(store.home) else "No daemon is running."
        )
    elif link := tell_daemon(store.home, Order()):
        announce(link, "The daemon is already running. `longdesk serve --stop` stops it")
    else:
        from longdesk.agent.daemon import server

        server.serve(store, port, parallel, announce)
