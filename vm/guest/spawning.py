"""Starts programs that outlive this one."""

from __future__ import annotations

import os
import subprocess
import threading
from typing import Any


def home() -> str:
    folder = os.path.expanduser("~")
    return folder if os.path.isdir(folder) else "/"


def spawn(command: str | list[str], **options: Any) -> subprocess.Popen[bytes]:
    """In a session of its own, and tied to no pipe. `options` are those of `Popen`."""
    options = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL) | options
    process = subprocess.Popen(command, cwd=home(), start_new_session=True, **options)
    threading.Thread(target=process.wait, daemon=True).start()
    return process
