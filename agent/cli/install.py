"""Installs system packages, with the user's consent."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence

import typer

from longdesk.core.errors import LongdeskError, UsageError


def install_packages(packages: Sequence[str], *, agreed: bool = False) -> None:
    names = " ".join(packages)
    if not shutil.which("apt-get"):
        raise UsageError(f"Install your system's equivalents of these Debian packages: {names}")
    root = os.geteuid() == 0
    apt = [*([] if root else ["sudo"]), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
    install = [*apt, "install", "-y", "--no-install-recommends", "--", *packages]
    typer.echo(f"System packages are missing. To install them:\n  {shlex.join(install)}", err=True)
    if not (
        agreed
        or root
        or os.environ.get("CI")
        or (sys.stdin.isatty() and typer.confirm("Run it now?", err=True))
    ):
        raise UsageError("Nothing was installed. Run that command, or `longdesk setup --yes`.")
    if not root and not shutil.which("sudo"):
        raise UsageError("There is no sudo here. Run that command as root, without `sudo`.")
    # One unreachable source fails the update, yet the packages may come from the others.
    subprocess.run([*apt, "update", "-qq"], stdout=sys.stderr, stdin=subprocess.DEVNULL)
    if subprocess.run(install, stdout=sys.stderr, stdin=subprocess.DEVNULL).returncode:
        raise LongdeskError(f"apt-get could not install: {names}. Its messages are above.")
