"""Runs a program, and ends everything it started once longdesk lets go or dies.

Usage: keeper.py LIFELINE_FD PROGRAM [ARGUMENT]...

Nothing is ever written to the lifeline. It reads as ended when longdesk's end is closed, which
the system does even if longdesk is killed.
"""

import ctypes
import os
import select
import subprocess
import sys
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36
GRACE_S = 2.0
POLL_S = 0.05


def main(lifeline: int, command: list[str]) -> int:
    if sys.platform == "linux":  # a process that leaves its parent comes to us, not to init
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    program = subprocess.Popen(command)
    os.close(0)
    import psutil  # while the program is starting, not before

    while program.poll() is None and not select.select([lifeline], [], [], POLL_S)[0]:
        pass
    # Asked first, because a program killed while it renews a login could lose it.
    program.terminate()
    with suppress(subprocess.TimeoutExpired):
        program.wait(GRACE_S)
    while left := psutil.Process().children(recursive=True):
        for process in left:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        program.wait()
        psutil.wait_procs(left, GRACE_S)
    return program.returncode


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
