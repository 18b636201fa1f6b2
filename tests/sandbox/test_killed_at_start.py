"""A harness that is killed while bubblewrap is starting leaves no process behind."""

import subprocess
import sys

import psutil

HARNESS = """
import os, subprocess, sys
from pathlib import Path
from longdesk.vm.isolation import jail

def start_late_and_die(arguments, start=subprocess.Popen, **more):
    start(["/bin/sh", "-c", 'read until_the_harness_is_gone; exec "$@"', "-", *arguments], **more)
    os.kill(os.getpid(), 9)

subprocess.Popen = start_late_and_die
jail.Jail(jail.system_mounts(), ["/bin/true", sys.argv[1]], {}, Path(sys.argv[1]), keep=[os.dup(1)])
"""


def test_bubblewrap_does_not_wait_for_ever(tmp_path):
    """Every process of the jail holds the harness's output open."""
    command = [sys.executable, "-P", "-c", HARNESS, log := str(tmp_path / "log")]
    try:
        assert subprocess.run(command, stdout=subprocess.PIPE, timeout=30).returncode == -9
    finally:
        for process in psutil.process_iter(["cmdline"]):
            if log in (process.info["cmdline"] or ()):
                process.kill()
