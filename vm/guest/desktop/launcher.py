"""Opens an app, a file or an address, and waits for its window."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from typing import Any

from ..browser.starting import with_pipes
from ..operations import Call, Pace, Refusal, operation
from ..spawning import spawn
from . import apps
from .activity import ACTIVITY
from .hands import acting
from .portable import Window
from .session import Session

ADDRESS = re.compile(r"[a-z][a-z0-9+.-]+://|(about|mailto|data):", re.I)
PAGE = re.compile(r"^https?://|^/.*\.html?$", re.I)
START_ON_WINDOWS = """
import os, sys
try:
    os.startfile(sys.argv[1], arguments=sys.argv[2])
except OSError as error:
    sys.exit(str(error))
"""
WINDOW_S = 60.0
IDLE_S = 5.0 if sys.platform == "linux" else 15.0  # Elsewhere none is ever seen at work.
"""With no program at work for this long, no window is coming."""


def _document(target: str) -> str | None:
    if ADDRESS.match(target):
        return target
    home, expanded = os.path.expanduser("~"), os.path.expanduser(target)
    for folder in (home, os.path.join(home, "Desktop")):
        if os.path.exists(os.path.join(folder, expanded)):
            return os.path.join(folder, expanded)
    return None


def _command(target: str, app: str | None) -> list[str]:
    document = _document(target)
    if document is None and (app or "/" in target or os.sep in target):
        raise Refusal(f"There is no file or folder {target}.")
    if document is None:
        app = target
    given = [document] if document else []
    if sys.platform == "darwin":
        return ["open", *(["-a", apps.of_the_system(app)] if app else []), *given]
    if sys.platform == "win32":
        given = [each if ADDRESS.match(each) else os.path.normpath(each) for each in given]
        arguments = subprocess.list2cmdline(given if app else [])
        opened = apps.of_the_system(app) if app else given[0]
        return [sys.executable, "-I", "-X", "utf8", "-c", START_ON_WINDOWS, opened, arguments]
    if app:
        return with_pipes(apps.find(app).command(document))
    kind = "text/html" if given[0].startswith("/") else "x-scheme-handler/http"
    if PAGE.search(given[0]) and (browser := apps.default_for(kind)):
        command = browser.command(document)
        if (piped := with_pipes(command)) != command:
            return piped
    for opener in (["gio", "open"], ["xdg-open"]):
        if shutil.which(opener[0]):
            return [*opener, *given]
    raise Refusal("This machine has no default apps. Name the app to open it with.")


def _await_window(
    session: Session, before: list[Window], process: subprocess.Popen[bytes], pace: Pace
) -> Window | None:
    """A new window, or an old one that came forward or took a new title, as with a new tab."""
    known = {(window.id, window.title, window.active) for window in before}
    started = worked = time.monotonic()
    while not process.poll() and time.monotonic() - started < WINDOW_S * pace.slowness:
        pace.pause(0.03)
        for window in session.windows.all():
            is_new = all(window.id != old.id for old in before)
            if is_new or (window.active and (window.id, window.title, True) not in known):
                return window
        if ACTIVITY.working():
            worked = time.monotonic()
        elif time.monotonic() - worked > IDLE_S * pace.slowness:
            break
    return None


@operation()
def launch(call: Call, target: str, app: str | None) -> dict[str, Any] | None:
    # Loaded only where it is in use, since it brings the whole debugging protocol along.
    kept = sys.modules.get(f"{__name__.rsplit('.', 2)[0]}.browser.kept")
    if kept and (pid := kept.show(target)):
        with acting(call) as (session, _):
            for shown in (it for it in session.windows.all() if it.pid == pid):
                session.windows.focus(shown.id)
                return asdict(shown)
    command = _command(target, app)
    with acting(call) as (session, pace), tempfile.TemporaryFile() as complaints:
        before = session.windows.all()
        process = spawn(command, stderr=complaints)
        window = _await_window(session, before, process, pace)
        if window is None and process.returncode:
            complaints.seek(0)
            said = complaints.read(100_000).decode(errors="replace").strip()[-400:]
            raise Refusal(f"It did not open: {said or f'exit code {process.returncode}'}")
        if window is None:
            return None
        ACTIVITY.wait_for_rest(pace, limit=8)
        now = [other for other in session.windows.all() if other.active]
        if not any(other.pid == window.pid for other in now):
            session.windows.focus(window.id)
            now = []
        return asdict(now[0] if now else window)
