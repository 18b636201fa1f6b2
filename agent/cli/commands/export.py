"""`longdesk export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from longdesk.agent.cli.flags import RunName
from longdesk.core.errors import UsageError
from longdesk.core.text import printable

app = typer.Typer()


class Format(StrEnum):
    html = "html"
    atif = "atif"


@app.command()
def export(
    run: RunName,
    format: Annotated[
        Format,
        typer.Option(
            metavar="html|atif", help="html is a report to read; atif is a trajectory for tools."
        ),
    ] = Format.html,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="PATH", help="By default, longdesk-RUN.html or .json."
        ),
    ] = None,
) -> None:
    """Write a run as one self-contained report, or as a trajectory."""
    from longdesk.agent.runs import RunStore

    opened = RunStore().open(run)
    name = f"longdesk-{opened.id}.{'html' if format is Format.html else 'json'}"
    output = (output or Path()).expanduser()
    if output.is_dir():
        output /= name
    if not output.parent.is_dir():
        raise UsageError(f"The folder {output.parent} does not exist. Choose another --output.")
    if format is Format.html:
        from longdesk.agent.daemon.report import render_report

        output.write_text(render_report(opened), encoding="utf-8")
    else:
        from longdesk.agent.views.atif import export_atif

        export_atif(opened, output)
    typer.echo(printable(str(output)))
