"""What OSWorld's guest server does beyond files and windows: plain commands, with no profile."""

from __future__ import annotations

import functools
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import Any

from .operations import Call, Refusal, operation
from .resting import rest
from .spawning import spawn

MAX_OUTPUT = 4 * 2**20
BUNDLE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
PATIENT = (
    "import sys; sys.path.append({!r}); import longdesk_guest.resting; "
    "longdesk_guest.resting.stretch_sleeps({})\n"
)
# Xlib 0.15 needs an authority file, and would print about an empty one into a getter's result.
UNUSED_AUTHORITY = b"\1\0" + b"\0\1x" * 4
PYTHON = """#!/bin/sh
[ -e "${{XAUTHORITY:-$HOME/.Xauthority}}" ] || export XAUTHORITY={}
PYTHONPATH={} exec {} "$@"
"""


@operation()
def execute(call: Call, command: str | list[str], shell: bool, seconds: float) -> dict[str, Any]:
    """Replies with standard output, then standard error, as its payload."""
    if isinstance(command, list) and re.match(r"python3? -c .*pyautogui.*sleep", " ".join(command)):
        command = [*command[:2], PATIENT.format(BUNDLE, call.slowness) + command[2], *command[3:]]
    # Files rather than pipes, so that a child left in the background holds nothing up.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        process = _start(command, shell, stdout=output, stderr=errors)
        deadline, timed_out = time.monotonic() + seconds, False
        while process.poll() is None:
            if call.cancelled.wait(0.01) or time.monotonic() > deadline:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
                timed_out = True
                break
        streams = [os.pread(file.fileno(), MAX_OUTPUT, 0) for file in (output, errors)]
    call.reply_payload = b"".join(streams)
    return {"exit_code": process.poll() or 0, "split": len(streams[0]), "timed_out": timed_out}


@operation()
def launch(call: Call, command: str | list[str], shell: bool) -> None:
    _start(command, shell)


@operation(repeatable=True)
def expand(call: Call, path: str) -> str:
    return os.path.expandvars(os.path.expanduser(path))


@operation(repeatable=True)
def directory_tree(call: Call, path: str) -> dict[str, Any]:
    children = []
    try:
        with os.scandir(path) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    children.append(directory_tree(call, entry.path))
                else:
                    children.append({"type": "file", "name": entry.name})
    except OSError as error:
        return {"error": str(error)}
    return {"type": "directory", "name": os.path.basename(path), "children": children}


@operation(repeatable=True)
def settle(call: Call, seconds: float) -> bool:
    return rest(seconds, call.slowness, call.cancelled.wait)


def _start(command: str | list[str], shell: bool, **streams: Any) -> subprocess.Popen[bytes]:
    try:
        if isinstance(command, str) and not shell:
            command = shlex.split(command)
        if isinstance(command, list):
            command = [os.path.expanduser(w) if w.startswith("~/") else w for w in command]
        variables = dict(os.environ)
        if variables.get("LANG", "").startswith("en_US"):
            variables.pop("LC_COLLATE", None)  # Scoring compares what `ls` prints.
        path = variables.get("PATH", os.defpath) + ":/usr/sbin:/sbin"
        if "python" in str(command):
            path = _python_folder() + os.pathsep + path
        return spawn(command, shell=shell, env={**variables, "PATH": path}, **streams)
    except (OSError, ValueError, IndexError) as error:
        raise Refusal(f"The command could not be started: {error}") from error


@functools.cache
def _python_folder() -> str:
    """Holds the `python` with pyautogui that tasks expect, unless the guest has its own."""
    folder = tempfile.mkdtemp(prefix="longdesk-python-", dir=os.environ.get("XDG_RUNTIME_DIR"))
    authority = os.path.join(folder, "authority")
    with open(authority, "wb") as entries:
        entries.write(UNUSED_AUTHORITY)
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('pyautogui'))"
    for name in ("python", "python3"):
        if subprocess.run(
            f"{name} -c {shlex.quote(probe)}", shell=True, capture_output=True
        ).returncode:
            script = os.path.join(folder, name)
            with open(script, "w", encoding="utf-8") as file:
                file.write(PYTHON.format(*map(shlex.quote, (authority, BUNDLE, sys.executable))))
            os.chmod(script, 0o755)
    return folder
