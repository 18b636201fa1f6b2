"""In the sandbox, the host passes connections for sshd over standard input."""

from __future__ import annotations

import json
import os
import socket
import sys
import threading
import time
from contextlib import suppress

from .. import shield
from . import run, spawn


def note_the_time() -> None:
    """If the run is killed, this tells its own changes to the disk from later ones."""
    with suppress(OSError):
        os.pwrite(int(sys.argv[1]), b"%-24f" % time.time(), 0)


def keep_time() -> None:
    while True:
        note_the_time()
        time.sleep(1)


def accept_connections(control: socket.socket) -> None:
    threading.Thread(target=keep_time, daemon=True).start()
    shield.pass_on(shield.HARNESS)
    with suppress(OSError):
        control.sendall(b".")
        while descriptors := socket.recv_fds(control, 1, 1)[1]:
            os.set_inheritable(descriptors[0], False)
            with suppress(BlockingIOError):  # No process can start just now, and the host retries.
                spawn(["/usr/sbin/sshd", "-i", "-e", "-f", "/etc/sshd_config"], descriptors[0])
            os.close(descriptors[0])


def main() -> None:
    os.set_inheritable(int(sys.argv[1]), False)  # The disk's lock, held for as long as we live.
    control = socket.socket(fileno=0)
    settings = json.loads(control.makefile("rb").readline())
    run(settings, lambda: accept_connections(control), note_the_time)
