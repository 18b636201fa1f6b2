"""Installs system packages, with the user's consent."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence

import typer

from longdesk.core.errors import LongdeskError, UsageError

# Debian and Ubuntu would start the server on the user's own machine as soon as it is installed.
SSHD_SWITCH = "/etc/ssh/sshd_not_to_be_run"
KEEP_SSHD_OFF = ("install", "-D", "-m", "644", os.devnull, SSHD_SWITCH)
SSHD_STAYS_OFF = f"Only the sandbox uses sshd. While {SSHD_SWITCH} exists, this machine runs none."


def install_packages(packages: Sequence[str], *, agreed: bool = False) -> None:
    names = " ".join(packages)
    if not shutil.which("apt-get"):
        raise UsageError(f"Install your system's equivalents of these Debian packages: {names}")
    root = os.geteuid() == 0
    sudo = [] if root else ["sudo"]
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
    install = [*apt, "install", "-y", "--no-install-recommends", "--", *packages]
    first = [[*sudo, *KEEP_SSHD_OFF]] if "openssh-server" in packages else []
    shown = "".join(f"\n  {shlex.join(command)}" for command in (*first, install))
    typer.echo(f"System packages are missing. To install them:{shown}", err=True)
    if first:
        typer.echo(SSHD_STAYS_OFF, err=True)
    if not (
        agreed
        or root
        or os.environ.get("CI")
        or (sys.stdin.isatty() and typer.confirm("Run it now?", err=True))
    ):
        raise UsageError("Nothing was installed. Run what is shown, or `longdesk setup --yes`.")
    if not root and not shutil.which("sudo"):
        raise UsageError("There is no sudo here. Run what is shown as root, without `sudo`.")
    if any(subprocess.run(command).returncode for command in first):
        raise LongdeskError(f"Nothing was installed, because {SSHD_SWITCH} could not be made.")
    # One unreachable source fails the update, yet the packages may come from the others.
    subprocess.run([*apt, "update", "-qq"], stdout=sys.stderr, stdin=subprocess.DEVNULL)
    if subprocess.run(install, stdout=sys.stderr, stdin=subprocess.DEVNULL).returncode:
        raise LongdeskError(f"apt-get could not install: {names}. Its messages are above.")
