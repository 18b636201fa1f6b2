"""The first process of a sandbox or container: starts the desktop and the warden.

It exits when the host's end of its standard input closes or the X server dies, and the kernel then
ends everything else in there.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable

from .. import shield

USER = 1000
PR_SET_DUMPABLE, PR_SET_KEEPCAPS = 4, 8
RUNTIME = "/run/user/1000"
SERVICES = (
    ["dbus-daemon", "--session", "--nofork", f"--address=unix:path={RUNTIME}/bus"],
    ["openbox", "--sm-disable", "--startup", f"touch {RUNTIME}/managed"],
)


def become_user() -> None:
    if os.getuid() != USER:
        shield.prctl(PR_SET_KEEPCAPS, 1)
        os.setgroups([])
        os.setgid(USER)
        os.setuid(USER)
    # No guest program may trace this process, or it could keep the machine alive.
    shield.prctl(PR_SET_DUMPABLE, 0)
    shield.raise_shield()


def lay_out(files: dict[str, str]) -> None:
    home = Path.home()
    with suppress(OSError):
        (home / "Desktop").mkdir()
    for name, text in files.items():
        # What the user or an app has put there since is theirs.
        with suppress(OSError):
            (home / os.path.dirname(name)).mkdir(parents=True, exist_ok=True)
            (home / name).touch(mode=0o600, exist_ok=False)
            (home / name).write_text(text, encoding="utf-8")


def spawn(command: list[str], stdio: int | None = None) -> int:
    actions: list[Any] = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)]
    if stdio is not None:
        actions = [(os.POSIX_SPAWN_DUP2, stdio, 0), (os.POSIX_SPAWN_DUP2, stdio, 1)]
    return os.posix_spawnp(
        command[0], command, os.environ, file_actions=actions, setsigdef=[signal.SIGPIPE]
    )


def start_display(screen: str) -> int:
    ready, told = os.pipe()
    os.set_inheritable(told, True)
    options = ["-displayfd", str(told), "-nolisten", "tcp", "-noreset", "-dpi", "96", "-s", "0"]
    pid = spawn(["Xvfb", "-screen", "0", f"{screen}x24", *options])
    os.close(told)
    if not os.read(ready, 16):
        sys.exit("Xvfb did not start")
    return pid


def run(
    settings: dict[str, Any], serve: Callable[[], None], last: Callable[[], None] = lambda: None
) -> None:
    """`serve` tells the host that the desktop is up, and returns when the host has gone."""
    from ..warden import watch

    def leave() -> None:
        with suppress(OSError):
            os.kill(-1, signal.SIGKILL)
        time.sleep(0.02)  # A write that was under way ends first.
        last()
        os._exit(0)

    def attend() -> None:
        try:
            serve()
        finally:
            leave()

    os.umask(0o022)
    watch.set_backstops(settings["caps"])
    for folder in (RUNTIME, "/run/longdesk"):
        os.chmod(folder, 0o700)
        os.chown(folder, USER, USER)
    become_user()
    lay_out(settings["files"])
    display = start_display(settings["screen"])
    services = {spawn(command): command for command in SERVICES}
    services[display] = []
    warden = watch.Warden(settings["caps"], services)
    threading.Thread(target=warden.run, daemon=True).start()
    subprocess.run(["xsetroot", "-solid", "#35485e"], stdin=subprocess.DEVNULL)
    deadline = time.monotonic() + 60
    while not all(os.path.exists(f"{RUNTIME}/{name}") for name in ("bus", "managed")):
        if time.monotonic() > deadline:
            sys.exit("the window manager or the session bus did not start")
        time.sleep(0.005)
    threading.Thread(target=attend, daemon=True).start()
    while (ended := os.wait()[0]) != display:
        if command := services.pop(ended, None):
            time.sleep(0.5)
            services[spawn(command)] = command
    leave()
