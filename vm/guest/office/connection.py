"""Reaches the LibreOffice on this desktop by UNO."""

from __future__ import annotations

import os
import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .. import process_table, software
from ..environments import display
from ..operations import Refusal
from ..spawning import spawn
from .urp import Bridge, Remote

PROCESS_NAME = "soffice.bin"
COMPONENT = Path(__file__).parent / "inside" / "component.py"

_sessions: set[int] = set()


@contextmanager
def connect(patience: float, pid: int | None = None) -> Iterator[Bridge]:
    """To that process, or else to the user's usual LibreOffice, which is started if need be.

    `patience` is the seconds that it gets for each answer.
    """
    # A second soffice hands its arguments to the first one that has the same profile.
    words = process_table.arguments(pid) if pid else []
    profile = [word for word in words if word.startswith("-env:UserInstallation")]
    pipe = f"longdesk-{pid}" if profile else "longdesk"
    path, deadline = f"/tmp/OSL_PIPE_{os.getuid()}_{pipe}", time.monotonic() + patience
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(patience)
        if connection.connect_ex(path):
            options = ["--nologo", "--nodefault", "--norestore", f"--accept=pipe,name={pipe};urp;"]
            # With a screen, a headless one would swallow the windows of all that is opened later.
            headless = ["--headless"] * (process_table.HAS_PROC and not display())
            messenger = spawn([_program(words), *profile, *options, *headless])
            _sessions.update([] if pid else [messenger.pid])
            while connection.connect_ex(path):
                if time.monotonic() > deadline or messenger.poll():
                    if pid:
                        messenger.kill()
                    raise TimeoutError("LibreOffice does not answer.")
                time.sleep(0.01)
        if os.stat(path).st_uid != os.getuid():
            raise Refusal(f"{path} belongs to another user, so it is not our LibreOffice.")
        yield Bridge(connection)


def _program(running: list[str]) -> str:
    """The one beside a running LibreOffice, since that of another version would not talk to it."""
    beside = shutil.which("soffice", path=os.path.dirname(running[0])) if running else None
    if found := beside or shutil.which("soffice") or shutil.which("libreoffice"):
        return found
    raise Refusal(software.missing_program("LibreOffice"))


def running() -> set[int]:
    """This user's LibreOffice processes."""
    pids = set()
    for process in process_table.table():
        with suppress(OSError):
            if process.name == PROCESS_NAME:
                os.kill(process.pid, 0)
                pids.add(process.pid)
    return pids


def started_here() -> set[int]:
    pids = set()
    for pid in running() if _sessions else ():
        with suppress(OSError):
            pids.update([pid] if os.getsid(pid) in _sessions else [])
    return pids


def inside(bridge: Bridge) -> Remote | None:
    """Our code in LibreOffice's process. None if that has no Python."""
    with suppress(Refusal):
        loader = bridge.service("loader.Python")
        component: Remote = loader.activate("longdesk", "", COMPONENT.as_uri(), None)
        return component
    return None
