"""`longdesk mcp`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from longdesk.agent.cli.flags import with_run_flags
from longdesk.core.errors import UsageError

app = typer.Typer()


@app.command()
@with_run_flags()
def mcp(
    input_folders: Annotated[
        list[Path] | None,
        typer.Option(
            "--input-folder",
            metavar="DIR",
            help="Let inputs come from this folder.  [default: the current folder, unless it "
            "holds your home]",
        ),
    ] = None,
    **flags: Any,
) -> None:
    """Let another agent hand over tasks. This is an MCP server on standard input and output.

    Its runs belong to the daemon, so they go on when the client exits. The calling agent cannot
    send a message to a run whose machine, network, secrets, notices or --apply differ from the
    server's.
    """
    from longdesk.agent.mcp_server import build_server
    from longdesk.agent.notices import receivers
    from longdesk.agent.settings import load_options

    # Some clients start their servers in / or in the home, which is where keys are kept.
    usual = [] if Path.home().resolve().is_relative_to(Path.cwd()) else [Path.cwd()]
    folders = [folder.expanduser() for folder in input_folders or usual]
    if missing := [folder for folder in folders if not folder.is_dir()]:
        raise UsageError(f"The input folder {missing[0]} is not a folder. Check its path.")
    options = load_options(**flags)
    receivers.check(options.notify)
    build_server(options, folders).run()
