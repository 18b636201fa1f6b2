"""In a container, the engine starts us as root, and the host has only our standard streams.

The first process lends the host a doorway over its own. Each `attach` carries the guest program's.
"""

from __future__ import annotations

import json
import os
import resource
import subprocess
import sys
import traceback
from functools import partial
from pathlib import Path
from typing import Any

from .. import protocol, shield
from ..warden import caps, watch
from . import USER, become_user, run

SETTINGS, LOG = Path("/run/longdesk.json"), Path("/run/longdesk.log")
PR_CAPBSET_DROP, PR_SET_NO_NEW_PRIVS = 24, 38
CAP_NET_ADMIN, CAP_NET_RAW = 12, 13
# The kernel counts the tasks of user 1000 in all containers together, and maybe the host's too.
OTHERS_TASKS = 8192


def main() -> None:
    if sys.argv[1] == "attach":
        attach(sys.argv[2:])
    source, output, errors = map(os.dup, range(3))
    log = os.open(LOG, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
    for number, file in enumerate([os.open(os.devnull, os.O_RDONLY), log, log]):
        os.dup2(file, number)
    try:
        start(source, output)
    except BaseException:  # noqa: BLE001  (the host is to hear why)
        os.write(errors, LOG.read_bytes()[-2000:] + traceback.format_exc(0).encode())
        os._exit(1)


def start(source: int, output: int) -> None:
    from ..doorway import Doorway, remote
    from ..server import Server

    header, archive = protocol.unpack(partial(os.read, source))
    settings = json.loads(header)
    os.umask(0o022)
    for script, *arguments in settings["scripts"]:
        if subprocess.run(["sh", "-ec", script, "sh", *arguments], input=archive).returncode:
            sys.exit("it could not be set up")
    # The engine fills these from the host's own.
    Path("/etc/hosts").write_text("127.0.0.1 localhost longdesk\n::1 localhost\n")
    Path("/etc/resolv.conf").write_text("nameserver 10.0.2.3\n")
    for folder in settings["writable"]:
        os.chown(folder, USER, USER)
    os.chown("/disk", 0, 0)  # It is for the container that takes checkpoints.
    os.chmod("/disk", 0o700)
    for folder in caps.SMALL_FOLDERS:
        os.chmod(folder, 0o1777)
    limits = caps.Caps(settings["writable"][0], settings["wanted"], settings["hosts_free"])
    settings["caps"] = limits.for_warden(settings["writable"])
    settings["caps"]["foreign_tasks"] = OTHERS_TASKS + caps.foreign_tasks()
    SETTINGS.write_text(json.dumps({key: settings[key] for key in ("caps", "root", "environment")}))
    remote.lend(doorway := Doorway(catch_all=settings["network"]))
    doorway.look_online()
    confine(settings)
    run(settings, partial(Server().serve, source, output))


def attach(command: list[str]) -> None:
    settings = json.loads(SETTINGS.read_text())
    os.umask(0o022)
    confine(settings)
    watch.set_backstops(settings["caps"])
    become_user()
    shield.pass_on(shield.HARNESS)
    os.execv(sys.executable, [sys.executable, *command[1:]])


def confine(settings: dict[str, Any]) -> None:
    os.environ.update(settings["environment"])
    # Docker can allow a billion open files, and some programs try to close each.
    most = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 2**16)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4096), most))
    if settings["root"]:
        for capability in (CAP_NET_ADMIN, CAP_NET_RAW):
            shield.prctl(PR_CAPBSET_DROP, capability)
    else:
        shield.prctl(PR_SET_NO_NEW_PRIVS, 1)
