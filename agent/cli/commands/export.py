"""`longdesk export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from longdesk.agent.cli.flags import RunName
from longdesk.core.errors import UsageError
from longdesk.core.text import printable

app = typer.Typer()


@app.command()
def export(
    run: RunName,
    format: Annotated[
        Literal["html", "atif"],
        typer.Option(
            metavar="html|atif",
            help="Write a report to read (html), or a trajectory for other tools (atif).",
        ),
    ] = "html",
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="Write to this file.  [default: longdesk-RUN.html or .json]",
        ),
    ] = None,
) -> None:
    """Write a run as one self-contained report, or as a trajectory.

    The report has no script and fetches nothing. A trajectory's screenshots go in a folder beside
    it, so move the two together.
    """
    from longdesk.agent.runs import RunStore

    opened = RunStore().open(run)
    name = f"longdesk-{opened.id}.{'html' if format == 'html' else 'json'}"
    output = (output or Path()).expanduser()
    if output.is_dir():
        output /= name
    if not output.parent.is_dir():
        raise UsageError(f"The folder {output.parent} does not exist. Choose another --output.")
    if format == "html":
        from longdesk.agent.daemon.report import render_report

        output.write_text(render_report(opened), encoding="utf-8")
    else:
        from longdesk.agent.views.atif import write_atif

        write_atif(opened.journal, opened.summary(), output)
    typer.echo(printable(str(output)))
