"""`longdesk vm`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()
vm = typer.Typer(help="Build, start and look after local QEMU machines.", no_args_is_help=True)
app.add_typer(vm, name="vm")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The VM's name.")]
Profile = Annotated[str, typer.Option(metavar="IMAGE", help="The image: desktop or osworld.")]
Memory = Annotated[str | None, typer.Option(metavar="SIZE", help="Such as 4G.")]
Cores = Annotated[int | None, typer.Option(min=1, max=64, metavar="N", help="Processor cores.")]
Screen = Annotated[str | None, typer.Option(metavar="WxH", help="Such as 1920x1080.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go ahead without asking.")]


@vm.command()
def build(
    profile: Profile = "desktop",
    package: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A further Debian package.")
    ] = None,
    memory: Memory = None,
    cores: Cores = None,
    screen: Screen = None,
    mirror: Annotated[
        str, typer.Option(metavar="URL", help="A Debian mirror, in place of the host's.")
    ] = "",
    force: Annotated[bool, typer.Option(help="Build it again, with today's packages.")] = False,
    yes: Yes = False,
) -> None:
    """Build the Debian desktop image that runs and new VMs start from."""
    from longdesk.agent.cli.vms import Console, Sizes

    Console().build(profile, package or [], Sizes(memory, cores, screen), mirror, force, yes)


@vm.command()
def create(
    name: Name,
    profile: Annotated[
        str | None, typer.Option(metavar="IMAGE", help="The image: desktop or osworld.")
    ] = None,
    disk: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="Your own disk image. It is never written to."),
    ] = None,
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --from: whom to log in as.")
    ] = None,
    password: Annotated[
        bool, typer.Option("--password", help="With --from: ask for the password, or read stdin.")
    ] = False,
    firmware: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --from: UEFI firmware.")
    ] = None,
    memory: Memory = None,
    cores: Cores = None,
    screen: Screen = None,
) -> None:
    """Make a VM that keeps its disk between runs."""
    from longdesk.agent.cli.vms import Console, Sizes
    from longdesk.core.errors import UsageError

    sizes = Sizes(memory, cores, screen)
    if disk and profile:
        raise UsageError("Give --profile or --from, not both.")
    if disk:
        Console().create_from(name, disk, sizes, user or "user", password, firmware)
    elif user or password or firmware:
        raise UsageError("--user, --password and --firmware go with --from.")
    else:
        Console().create(name, profile or "desktop", sizes)


@vm.command()
def start(
    name: Name,
    network: Annotated[bool, typer.Option(help="Allow outbound connections.")] = False,
    forward: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST_PORT:GUEST_PORT", help="On the host's loopback."),
    ] = None,
) -> None:
    """Start a VM, and leave it running."""
    from longdesk.agent.cli.vms import Console

    Console().start(name, network, forward or [])


@vm.command()
def stop(
    name: Name,
    force: Annotated[bool, typer.Option(help="Do not wait for the guest to shut down.")] = False,
) -> None:
    """Shut a VM down. Its disk stays."""
    from longdesk.agent.cli.vms import Console

    Console().stop(name, force)


@vm.command("list")
def list_vms(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """List the VMs and their snapshots."""
    from longdesk.agent.cli.vms import Console

    Console().show(as_json)


@vm.command()
def snapshot(
    name: Name,
    label: Annotated[str, typer.Argument(metavar="LABEL", help="The snapshot's name.")],
    replace: Annotated[bool, typer.Option(help="Replace a snapshot of that name.")] = False,
    delete: Annotated[bool, typer.Option(help="Delete the snapshot instead.")] = False,
) -> None:
    """Keep a VM's disk, and its memory if it is running."""
    from longdesk.agent.cli.vms import Console

    if delete:
        Console().delete_snapshot(name, label)
    else:
        Console().snapshot(name, label, replace)


@vm.command()
def restore(
    name: Name, label: Annotated[str, typer.Argument(metavar="LABEL", help="The snapshot's name.")]
) -> None:
    """Go back to a snapshot. What has changed since is lost."""
    from longdesk.agent.cli.vms import Console

    Console().restore(name, label)


@vm.command(context_settings={"allow_interspersed_args": False})
def ssh(
    name: Name,
    command: Annotated[
        list[str] | None, typer.Argument(metavar="COMMAND", help="A command for its shell.")
    ] = None,
) -> None:
    """Open a shell on a running VM, or run one command."""
    from longdesk.agent.cli.vms import Console

    Console().ssh(name, command or [])


@vm.command()
def screenshot(
    name: Name,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="A .png or .jpg file.")
    ] = None,
) -> None:
    """Save a picture of a running VM's screen."""
    from longdesk.agent.cli.vms import Console

    Console().screenshot(name, output)


@vm.command("rm")
def remove(name: Name, yes: Yes = False) -> None:
    """Delete a VM, with its disk and snapshots."""
    from longdesk.agent.cli.vms import Console

    Console().remove(name, yes)
