"""`longdesk doctor`."""

from typing import Annotated, Any

import typer

from longdesk.agent.cli.flags import with_run_flags
from longdesk.core.text import one_line

app = typer.Typer()
Try = Annotated[
    bool, typer.Option("--try", help="Spend a few cents on trying each model's calls and sight.")
]


@app.command()
@with_run_flags()
def doctor(try_models: Try = False, **flags: Any) -> None:
    """Check the machine and each model, and name what is missing.

    The exit code is 1 if any line says FAIL. With --try, a model must click four of five large
    buttons, which shows how it points and says little of its aim on a crowded screen.
    """
    from longdesk.agent.cli.doctor.diagnosis import diagnose
    from longdesk.agent.settings import load_options

    options, healthy = load_options(**flags), True
    if try_models:
        typer.echo("This will spend a few cents on each model that is paid for. Ctrl-C stops it.")
    for subject, works, text in diagnose(options, bool(flags["notify"]), try_models):
        mark = typer.style("ok  ", fg="green") if works else typer.style("FAIL", fg="red")
        typer.echo(f"{mark} {one_line(f'{subject}: {text}', 1000)}")
        healthy &= works
    raise typer.Exit(0 if healthy else 1)
