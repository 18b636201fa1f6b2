"""Where the desktop's terminals stand."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from . import process_table
from .operations import Call, DisplayLost, operation


@operation(repeatable=True)
def listing(call: Call) -> list[dict[str, Any]]:
    """A program with several windows or tabs does not say which shell is in which."""
    from .desktop.session import desktop

    if not process_table.HAS_PROC:
        return []
    windows = []
    with suppress(DisplayLost), desktop() as session:
        windows = session.windows.all()
    everyone, found = process_table.table(), []
    for window in windows:
        children = [process.pid for process in everyone if process.parent == window.pid]
        if folders := sorted(set(_folders(children))):
            found.append({"title": window.title, "folders": folders})
    return found


def _folders(pids: list[int]) -> Iterator[str]:
    """Of what is in the foreground of each terminal that one of these leads."""
    for pid in pids:
        fields = process_table.read_proc(pid, "stat").rpartition(b") ")[2].split()
        session, terminal, foreground = map(int, fields[3:6] or (0, 0, 0))
        for each in (foreground, pid) if terminal and session == pid else ():
            with suppress(OSError):
                yield os.readlink(f"/proc/{each}/cwd")
                break
