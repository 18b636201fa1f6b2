"""The operations. Each imports what it needs late, so that a bare desktop starts and stops fast."""

from __future__ import annotations

import importlib
import os
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .. import process_table
from ..operations import Call, operation
from .copies import Copy, folder

READING_S = 3.0
MODULES = {"document": "documents", "tab": "tabs", "text": "fields"}


def _module(kind: str) -> Any:
    return importlib.import_module(f"{__package__}.{MODULES[kind]}")


def _kind(app: str) -> str:
    if app.startswith("libreoffice") or app.lower() == "soffice":
        return "document"
    return "tab" if app.lower().endswith("mousepad") else "text"


@operation(repeatable=True)
def keep(call: Call) -> dict[str, Any]:
    """Asks all apps at once, so that a hung one costs the others nothing."""
    from ..desktop.session import desktop

    apps: dict[int, list[Any]] = {}
    with desktop() as session:
        for window in session.windows.all():
            if window.pid:
                apps.setdefault(window.pid, []).append(window)
    copies: list[Copy] = []
    unread = {pid: _kind(windows[-1].app) for pid, windows in apps.items()}

    def read(pid: int, module: Any) -> None:
        with suppress(Exception):  # Whatever went wrong, the app is reported as unread.
            copies.extend(module.keep(apps[pid], call.pace))
            del unread[pid]

    readers = [
        (kind, threading.Thread(target=read, args=(pid, _module(kind)), daemon=True))
        for pid, kind in unread.items()
    ]
    deadline = time.monotonic() + READING_S * call.slowness
    for _, reader in readers:
        reader.start()
    for kind, reader in readers:
        # LibreOffice has limits of its own, since a large document takes long to write.
        reader.join(None if kind == "document" else max(0, deadline - time.monotonic()))
    missed = [{"kind": kind, "title": apps[pid][-1].title} for pid, kind in list(unread.items())]
    return {"copies": [asdict(copy) for copy in copies], "missed": missed}


@operation(repeatable=True)
def place(call: Call) -> tuple[str, bool]:
    """Where copies go, and whether this desktop has had some and so still has their windows."""
    return str(folder()), folder().exists()


@operation()
def reopen(call: Call, copy: dict[str, Any]) -> Any:
    return _module(copy["kind"]).reopen(Copy(**copy), call)


@operation(repeatable=True)
def forget_session(call: Call) -> None:
    """Mousepad takes the end of a desktop for a crash, and would ask about it when next opened."""
    with suppress(OSError):
        settings = Path(os.path.expanduser("~/.config/dconf/user")).read_bytes()
        running = any(process.name == "mousepad" for process in process_table.table())
        if b"mousepad" in settings and not running:
            reset = ["gsettings", "reset", "org.xfce.mousepad.state.application", "session"]
            subprocess.run(reset, stdin=subprocess.DEVNULL, capture_output=True)
