"""`longdesk vm`."""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from longdesk.agent.cli.flags import Json, YesDelete
from longdesk.agent.cli.install import install_packages
from longdesk.core.errors import UsageError
from longdesk.vm.machines.qemu.recipe import DEFAULT_PROFILE, Recipe

if TYPE_CHECKING:
    from longdesk.agent.cli.vms import VmConsole

app = typer.Typer()
group = typer.Typer(help="Build, start and look after local QEMU machines.", no_args_is_help=True)
app.add_typer(group, name="vm")

Name = Annotated[str, typer.Argument(metavar="NAME", help="Name the VM.")]
Label = Annotated[str, typer.Argument(metavar="LABEL", help="Name the snapshot.")]
PROFILE = typer.Option(metavar="IMAGE", help="Use the image desktop or osworld.")
Memory = Annotated[
    str | None, typer.Option(metavar="SIZE", help="Give it this much memory, such as 4G.")
]
Cores = Annotated[
    int | None, typer.Option(min=1, max=64, metavar="N", help="Give it this many processor cores.")
]
Screen = Annotated[str | None, typer.Option(metavar="WxH", help="Give its screen this size.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go ahead without asking.")]


def _console() -> "VmConsole":
    """Imported late, since every command would pay for SSH and pydantic."""
    from longdesk.agent.cli.vms import VmConsole

    return VmConsole()


@group.callback()
def _where_they_run() -> None:
    if sys.platform == "win32":
        raise UsageError("VMs cannot run on Windows. Use --machine container, or longdesk in WSL.")


@group.command()
def build(
    profile: Annotated[str, PROFILE] = DEFAULT_PROFILE,
    package: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also install this Debian package.")
    ] = None,
    memory: Memory = None,
    cores: Cores = None,
    screen: Screen = None,
    mirror: Annotated[
        str, typer.Option(metavar="URL", help="Use this Debian mirror in place of the host's.")
    ] = "",
    force: Annotated[bool, typer.Option(help="Build it again, with today's packages.")] = False,
    yes: Yes = False,
) -> None:
    """Build the Debian image that runs and new VMs start from.

    It needs no root. The packages, memory and cores apply to all later runs of that profile, and
    a build without --package goes back to the plain image. Images are kept in your cache folder.
    """
    from longdesk.vm.machines.qemu import accelerator, creation, images
    from longdesk.vm.machines.qemu.config import KERNEL

    console = _console()
    names = {name for text in package or () for name in text.replace(",", " ").split()}
    recipe = Recipe(profile, tuple(sorted(names)))
    hardware = images.LastBuild.load(console.home, profile).hardware.changed(memory, cores, screen)
    to_build = force or not recipe.is_built
    if sys.platform == "linux" and (missing := images.missing_packages(to_build=to_build)):
        install_packages(missing, agreed=yes)
    with console.spinner:
        images.build(recipe, console.progress, force=force, mirror=mirror)
        images.verify(recipe)
        if force:
            accelerator.forget()
        console.mention(accelerator.choose(recipe.folder / KERNEL))
        creation.warm_state(recipe, hardware, console.progress, refresh=True)
    images.LastBuild(further=recipe.further, hardware=hardware).save(console.home, profile)
    machine = "qemu" if profile == DEFAULT_PROFILE else f"qemu:@{profile}"
    typer.echo(f"The image is in {recipe.folder}. Use it with --machine {machine}")


@group.command()
def create(
    name: Name,
    profile: Annotated[str | None, PROFILE] = None,
    disk: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="FILE",
            help="Start from your own disk image, which is never written to.",
        ),
    ] = None,
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --from, log in as this user.")
    ] = None,
    password: Annotated[
        bool,
        typer.Option(
            "--password", help="With --from, ask for the password, or read it from stdin."
        ),
    ] = False,
    firmware: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --from, boot with this UEFI firmware.")
    ] = None,
    memory: Memory = None,
    cores: Cores = None,
    screen: Screen = None,
) -> None:
    """Make a VM that keeps its disk between runs.

    Your own disk must be a self-contained qcow2 or raw image that boots from virtio, uses DHCP,
    and has sshd and Python 3.9. It is booted once to leave a key. A cloud image takes that
    through cloud-init. Any other needs --password, which is not stored.

    Runs use its X11 desktop if it has one. Setting its locale and clock needs sudo without a
    password. Its clones share its keys.
    """
    from longdesk.vm.machines.qemu import creation, images
    from longdesk.vm.machines.qemu.config import Hardware, VmConfig

    console = _console()
    if disk and profile:
        raise UsageError("Give --profile or --from, not both.")
    if disk:
        config = VmConfig(
            hardware=Hardware(memory_mib=4096).changed(memory, cores, screen),
            origin=str(disk.expanduser().resolve()),
            user=user or "user",
            firmware=str(firmware.expanduser().resolve()) if firmware else "",
        )
        with console.new(name) as vm:
            secret = console.read_password(config.user) if password else None
            with console.spinner:
                creation.from_disk(vm.folder, config, secret, console.progress)
    elif user or password or firmware:
        raise UsageError("--user, --password and --firmware go with --from.")
    else:
        recipe = images.recipe_of(console.home, profile := profile or DEFAULT_PROFILE)
        hardware = images.LastBuild.load(console.home, profile).hardware.changed(
            memory, cores, screen
        )
        with console.new(name) as vm:
            if not recipe.is_built:
                raise UsageError(f"First run `longdesk vm build --profile {profile}`.")
            with console.spinner:
                creation.from_image(vm.folder, recipe, hardware, console.progress, lasting=True)


@group.command()
def start(
    name: Name,
    network: Annotated[bool, typer.Option(help="Allow outbound connections.")] = False,
    forward: Annotated[
        list[str] | None,
        typer.Option(
            metavar="HOST_PORT:GUEST_PORT", help="Forward a port of the host's loopback to the VM."
        ),
    ] = None,
) -> None:
    """Start a VM, and leave it running.

    A run leaves it running too, and is refused if the two differ in --network.
    """
    from longdesk.vm.machines.qemu.config import parse_forward
    from longdesk.vm.machines.qemu.process import StartOptions

    forwards = dict(map(parse_forward, forward or ()))
    if len(forwards) < len(forward or ()):
        raise UsageError("One port of the host cannot be forwarded twice.")
    with (console := _console()).claim(name) as vm:
        vm.checkpoints.used()
        if not (running := vm.process.running):
            vm.start(StartOptions(network=network, owned=False, forwards=forwards))
            console.mention(vm.guest.running.accelerator)
        elif network != running.network or forwards.items() - running.forwards.items():
            raise UsageError(f"{name} is running with other settings. Stop it first.")
    typer.echo(f"{name} is running. Reach it with: longdesk vm ssh {name}")


@group.command()
def stop(
    name: Name,
    force: Annotated[bool, typer.Option(help="Do not wait for the guest to shut down.")] = False,
) -> None:
    """Shut a VM down. Its disk stays."""
    with _console().claim(name) as vm:
        if vm.process.alive:  # A run that was killed on it could not note this.
            vm.checkpoints.used()
        if force:
            vm.stop()
        else:
            vm.shut_down()
    typer.echo(f"{name} is stopped.")


@group.command("list")
def list_vms(as_json: Json = False) -> None:
    """List the VMs and their snapshots."""
    console = _console()
    if as_json:
        typer.echo(json.dumps(console.rows(), indent=2))
    else:
        console.print_table()


@group.command()
def snapshot(
    name: Name,
    label: Label,
    replace: Annotated[bool, typer.Option(help="Replace a snapshot of that name.")] = False,
    delete: Annotated[bool, typer.Option(help="Delete the snapshot instead.")] = False,
) -> None:
    """Keep a VM's disk, and its memory if it is running."""
    from longdesk.vm.machines.qemu.config import parse_label

    if delete:
        with _console().claim(name) as vm:
            vm.delete_snapshot(vm.find_snapshot(label).name)
        return
    label = parse_label(label)
    with _console().claim(name) as vm:
        if label in vm.snapshots() and not replace:
            raise UsageError(f"{name} has a snapshot {label}. Add --replace to overwrite it.")
        vm.take_snapshot(label, memory=True)
    typer.echo(f"Saved. Go back with: longdesk vm restore {name} {label}")


@group.command()
def restore(name: Name, label: Label) -> None:
    """Go back to a snapshot. What has changed since is lost."""
    with _console().claim(name) as vm:
        snapshot = vm.find_snapshot(label)
        vm.checkpoints.used()
        vm.restore(snapshot, owned=False)
        state = "running" if vm.process.alive else "stopped"
    typer.echo(f"{name} is back at {label}, and {state}.")


@group.command(context_settings={"allow_interspersed_args": False})
def ssh(
    name: Name,
    command: Annotated[
        list[str] | None, typer.Argument(metavar="COMMAND", help="Run this command in its shell.")
    ] = None,
) -> None:
    """Open a shell on a running VM, or run one command."""
    from longdesk.vm.machines.qemu.keys import ssh_command

    vm = _console().running(name)
    if not shutil.which("ssh"):
        raise UsageError("There is no ssh. Run `longdesk setup --package openssh-client`.")
    words = ssh_command(vm.guest.running.ssh_port, vm.config.user)
    vm.checkpoints.used()
    os.chdir(vm.folder)
    remote = command[1:] if command and command[0] == "--" else command or []
    os.execvp("ssh", [*words, "--", "127.0.0.1", *remote])


@group.command()
def screenshot(
    name: Name,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write to this .png or .jpg file."),
    ] = None,
) -> None:
    """Save a picture of a running VM's screen."""
    vm, file = _console().running(name), output or Path(f"{name}.png")
    if file.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise UsageError(f"{file} must end in .png or .jpg.")
    vm.guest.screenshot(file)
    typer.echo(file)


@group.command("rm")
def remove(name: Name, yes: YesDelete = False) -> None:
    """Delete a VM, with its disk and snapshots."""
    (console := _console()).named.find(name)
    question = f"Delete {name}, with its disk and snapshots?"
    if not (yes or (sys.stdin.isatty() and typer.confirm(question, err=True))):
        raise UsageError(f"{name} was not deleted. To delete it without asking, add --yes.")
    with console.claim(name) as vm:
        vm.remove()
