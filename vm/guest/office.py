"""Reaches the LibreOffice on this desktop by UNO."""

from __future__ import annotations

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

from . import process_table
from .spawning import spawn
from .urp import Bridge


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
            spawn(
                ["soffice", *profile, "--nologo", "--nodefault", f"--accept=pipe,name={pipe};urp;"]
            )
            while connection.connect_ex(path):
                if time.monotonic() > deadline:
                    raise TimeoutError("LibreOffice does not answer.")
                time.sleep(0.01)
        yield Bridge(connection)
