"""`longdesk setup`."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def setup(
    package: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A further system package to install.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Install without asking.")] = False,
    quiet: Annotated[bool, typer.Option(help="Say nothing if nothing is missing.")] = False,
) -> None:
    """Install the system packages that the sandbox desktop needs."""
    from longdesk.agent.cli.install import install_packages
    from longdesk.vm.isolation.packages import missing_packages

    if missing := missing_packages(package or ()):
        install_packages(missing, agreed=yes)
    if not quiet:
        typer.echo("The system packages are in place. Next: longdesk doctor, or longdesk demo.")
