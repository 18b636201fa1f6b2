"""The sandbox's first process: starts the desktop and the warden, and gives connections to sshd.

Runs inside, on the system's Python. It exits when the host's end of its standard input closes or
the X server dies, and the kernel then ends everything else in the sandbox.
"""

import importlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

USER = 1000
PR_SET_DUMPABLE, PR_SET_KEEPCAPS = 4, 8
RUNTIME = "/run/user/1000"
SERVICES = (
    ["dbus-daemon", "--session", "--nofork", f"--address=unix:path={RUNTIME}/bus"],
    ["openbox", "--sm-disable", "--startup", f"touch {RUNTIME}/managed"],
)


def guest_module(name: str) -> Any:
    return importlib.import_module(f"longdesk_guest.{name}")


def become_user() -> None:
    shield = guest_module("shield")
    for folder in (RUNTIME, "/run/longdesk"):
        os.chmod(folder, 0o700)
        os.chown(folder, USER, USER)
    if os.getuid() != USER:
        shield.prctl(PR_SET_KEEPCAPS, 1)
        os.setgroups([])
        os.setgid(USER)
        os.setuid(USER)
    # No guest program may trace this process, or it could keep the sandbox alive.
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


def note_the_time() -> None:
    """If the run is killed, this tells its own changes to the disk from later ones."""
    with suppress(OSError):
        os.pwrite(int(sys.argv[1]), b"%-24f" % time.time(), 0)


def keep_time() -> None:
    while True:
        note_the_time()
        time.sleep(1)


def leave() -> None:
    with suppress(OSError):
        os.kill(-1, signal.SIGKILL)
    time.sleep(0.02)  # A write that was under way ends first.
    note_the_time()
    os._exit(0)


def accept_connections(control: socket.socket) -> None:
    shield = guest_module("shield")
    shield.pass_on(shield.HARNESS)
    with suppress(OSError):
        while descriptors := socket.recv_fds(control, 1, 1)[1]:
            os.set_inheritable(descriptors[0], False)
            with suppress(BlockingIOError):  # No process can start just now, and the host retries.
                spawn(["/usr/sbin/sshd", "-i", "-e", "-f", "/etc/sshd_config"], descriptors[0])
            os.close(descriptors[0])
    leave()


def main() -> None:
    os.set_inheritable(int(sys.argv[1]), False)  # The disk's lock, held for as long as we live.
    os.umask(0o022)
    sys.path.insert(0, sys.argv[2])
    control = socket.socket(fileno=0)
    settings = json.loads(control.makefile("rb").readline())
    watch = guest_module("warden.watch")
    watch.set_backstops(settings["caps"])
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
    threading.Thread(target=keep_time, daemon=True).start()
    control.sendall(b".")
    threading.Thread(target=accept_connections, args=(control,), daemon=True).start()
    while (ended := os.wait()[0]) != display:
        if command := services.pop(ended, None):
            time.sleep(0.5)
            services[spawn(command)] = command
    leave()


if __name__ == "__main__":
    main()
