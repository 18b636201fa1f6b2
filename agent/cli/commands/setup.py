"""`longdesk setup`."""

import sys
from functools import partial
from typing import Annotated

import typer

from longdesk.core.errors import UsageError
from longdesk.vm.machines import default_machine, open_machine, parse_machine

app = typer.Typer()


@app.command()
def setup(
    machine: Annotated[
        str | None, typer.Option(metavar="M", help="Set up sandbox, or container[:@IMAGE].")
    ] = None,
    package: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also install this system package.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Install without asking.")] = False,
    quiet: Annotated[bool, typer.Option(help="Say nothing if nothing is missing.")] = False,
) -> None:
    """Install the sandbox's packages, or build a container's image."""
    if quiet and not (machine or package) and default_machine() == "container":
        return  # A run offers to build its image.
    spec = parse_machine(machine or ("sandbox" if sys.platform == "linux" else "container"))
    if spec.kind == "container":
        _build_image(spec.text, package or [])
    elif spec.uses_host_apps and sys.platform == "linux":
        from longdesk.agent.cli.install import install_packages
        from longdesk.vm.isolation.packages import missing_packages

        if missing := missing_packages(package or ()):
            install_packages(missing, agreed=yes)
    else:
        raise UsageError("This sets up a container, or on Linux the sandbox. See also `vm build`.")
    if not quiet:
        ready = "The image is built" if spec.kind == "container" else "The packages are in place"
        typer.echo(f"{ready}. Next: longdesk doctor, or longdesk demo.")


def _build_image(spec: str, packages: list[str]) -> None:
    from longdesk.agent.settings import state_home
    from longdesk.vm.machines.container.machine import Container
    from longdesk.vm.machines.machine import MachineSettings

    say = partial(typer.echo, err=True)
    container = open_machine(spec, MachineSettings(state_home(), state_home(), notify=say))
    assert isinstance(container, Container)
    container.image.add_packages(container.engine, packages)
