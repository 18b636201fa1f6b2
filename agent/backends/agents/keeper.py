"""Runs a program, and ends everything it started once longdesk lets go or dies.

Usage: keeper.py LIFELINE_PORT PROGRAM [ARGUMENT]...

longdesk never accepts the connection to that port. It reads as ended when the port is closed,
which the system does even if longdesk is killed.
"""

import os
import select
import socket
import subprocess
import sys
from contextlib import suppress

from longdesk.core.processes import kill_descendants, own_descendants

GRACE_S = 2.0
POLL_S = 0.05


def main(lifeline: socket.socket, command: list[str]) -> int:
    own_descendants()
    program = subprocess.Popen(command, stdin=0, stdout=1, stderr=2)
    os.close(0)
    import psutil  # noqa: F401  (while the program is starting, not when it is to end)

    while program.poll() is None and not select.select([lifeline], [], [], POLL_S)[0]:
        pass
    # Asked first, because a program killed while it renews a login could lose it.
    program.terminate()
    with suppress(subprocess.TimeoutExpired):
        program.wait(GRACE_S)
    program.kill()
    program.wait()
    kill_descendants(GRACE_S)
    return program.returncode


if __name__ == "__main__":
    sys.exit(main(socket.create_connection(("127.0.0.1", int(sys.argv[1]))), sys.argv[2:]))
