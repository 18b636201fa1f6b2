"""Where a browser's pipes lie, and starting a browser with them.

The browser holds both ends of each, so it outlives whoever talks to it. On our own machines its
launcher makes them, in `chromium-pipes`, however it is started.

Left alone are a headless browser, one that another program drives by a pipe, and snaps.
"""

from __future__ import annotations

import os
import re
import shutil
import stat

from ..process_table import HAS_PROC

BROWSER = re.compile(r"(google-chrome|chromium|brave|microsoft-edge)(-browser|-stable)?")
WITH_PIPES = """
folder=$1/$$; shift
rm -rf "$folder" && mkdir "$folder" && mkfifo "$folder/commands" "$folder/answers" || exec "$@"
exec "$@" --remote-debugging-pipe --disable-blink-features=AutomationControlled \\
    3<>"$folder/commands" 4<>"$folder/answers"
"""


def _place() -> str | None:
    """None unless it is this user's alone."""
    if not HAS_PROC:
        return None
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    place = f"{runtime}/longdesk-browsers" if runtime else f"/tmp/longdesk-browsers-{os.getuid()}"
    try:
        os.makedirs(place, mode=0o700, exist_ok=True)
        found = os.lstat(place)
    except OSError:
        return None
    private = found.st_uid == os.getuid() and found.st_mode == stat.S_IFDIR | 0o700
    return place if private else None


def folders() -> list[str]:
    """Each is named for its browser's process. Those of ended ones are removed."""
    place = _place()
    found = []
    for name in os.listdir(place) if place else []:
        if os.path.exists(f"/proc/{name}"):
            found.append(f"{place}/{name}")
        else:
            shutil.rmtree(f"{place}/{name}", ignore_errors=True)
    return found


def with_pipes(command: list[str]) -> list[str]:
    """A browser that is already running only gets the address, and stays out of reach."""
    place = _place() if BROWSER.fullmatch(os.path.basename(command[0])) else None
    return ["sh", "-c", WITH_PIPES, "sh", place, *command] if place else command
