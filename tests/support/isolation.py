"""Runs a program where the only network is its own loopback, and where nothing outlives it."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NAMESPACES = ("--net", "--pid", "--fork", "--kill-child", "--mount-proc")
AS_ROOT = ("--map-root-user",) if os.geteuid() else ()
WITH_LOOPBACK = ("sh", "-c", 'PATH=$PATH:/usr/sbin ip link set lo up && "$@"; exit', "sh")


def findings_of(command, folder, environment):
    """What the program wrote to findings.json in `folder`."""
    done = subprocess.run(
        ["unshare", *AS_ROOT, *NAMESPACES, *WITH_LOOPBACK, *command, folder],
        cwd=ROOT,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, (done.stdout + done.stderr)[-6000:]
    return json.loads((folder / "findings.json").read_text())
