"""`longdesk serve`."""

from pathlib import Path
from typing import Annotated

import typer

from longdesk.core.errors import UsageError

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            max=65535,
            help="Listen on this port of 127.0.0.1.  [default: 8470, or a free one]",
        ),
    ] = None,
    parallel: Annotated[
        int,
        typer.Option(
            metavar="N", min=1, envvar="LONGDESK_PARALLEL", help="Let this many runs work at once."
        ),
    ] = 2,
    stop: Annotated[
        bool, typer.Option("--stop", help="Stop the daemon. Its runs go on at its next start.")
    ] = False,
    install: Annotated[
        bool, typer.Option("--install", help="Make it a service that starts when you log in.")
    ] = False,
    uninstall: Annotated[
        bool, typer.Option("--uninstall", help="Remove that service, and the keys that it holds.")
    ] = False,
    service_home: Annotated[Path | None, typer.Option("--service", hidden=True)] = None,
    quiet: Annotated[bool, typer.Option("--quiet", hidden=True)] = False,
) -> None:
    """Serve the dashboard, and run queued tasks and schedules.

    There is one daemon for each LONGDESK_HOME. One that --detach started writes its log to
    daemon.log there. Runs on the same named machine take turns, and a run that waits for an answer
    gives up its place. A pause or a stop holds across restarts.
    """
    from longdesk.agent.daemon import service
    from longdesk.agent.daemon.client import Order, stop_daemon, tell_daemon
    from longdesk.agent.runs import RunStore

    def announce(link: str, state: str = "Serving until Ctrl-C or `longdesk serve --stop`") -> None:
        if not quiet:
            typer.echo(f"Dashboard: {link}\n{state}.")

    if stop + install + uninstall > 1:
        raise UsageError("Give only one of --stop, --install and --uninstall.")
    if service_home:
        service.enter(service_home)
    store = RunStore()
    if install:
        _install(store.home, ["--parallel", str(parallel), *["--port", str(port)] * bool(port)])
    elif uninstall:
        removed = service.uninstall(store.home)
        typer.echo("The service and its keys are removed." if removed else "There is no service.")
    elif stop:
        typer.echo(
            "The daemon has stopped." if stop_daemon(store.home) else "No daemon is running."
        )
    elif link := tell_daemon(store.home, Order()):
        announce(link, "The daemon is already running. `longdesk serve --stop` stops it")
    else:
        from longdesk.agent.daemon import server

        server.serve(store, port, parallel, announce)


def _install(home: Path, flags: list[str]) -> None:
    from longdesk.agent.daemon import service
    from longdesk.agent.routines.schedules.store import ScheduleStore
    from longdesk.agent.settings import load_options

    schedules = ScheduleStore(home)
    granted = [load_options(), *(schedules.load(name).terms.granted for name in schedules.names())]
    needed = [name for options in granted for name in service.variables_named(options)]
    stored, manager = service.install(home, flags, needed), service.manager()
    typer.echo(
        f"The daemon runs now and whenever you log in, by {manager.file}.\n"
        f"Only you can read {home / service.VARIABLES_FILE}, which holds {', '.join(stored)}.\n"
        f"Install it again when one of those changes. {manager.advice}"
    )
