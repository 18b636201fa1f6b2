"""Starting, bounding and ending processes, which each system does in its own way."""

import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from subprocess import PIPE
from typing import Any

from longdesk.core.text import one_line

Process = subprocess.Popen[bytes]
PR_SET_CHILD_SUBREAPER = 36
STOP_SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    if hasattr(signal, name)
]

if sys.platform == "win32":

    def detached() -> dict[str, Any]:
        """With a hidden console of its own. With none, each of its children would open a window."""
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}

    def start_with(given: socket.socket, command: list[str], **options: Any) -> Process:
        """It must say its id, since the Python that we start may be only a launcher."""
        process = subprocess.Popen(command, 0, stdin=PIPE, stdout=PIPE, **options, **detached())
        assert process.stdin and process.stdout
        process.stdin.write(given.share(int(process.stdout.readline())).hex().encode() + b"\n")
        return process

    def given_socket() -> socket.socket:
        print(os.getpid(), flush=True)
        return socket.fromshare(bytes.fromhex(input()))

    def start_on(connection: socket.socket, command: str) -> Process:
        """A socket cannot be a standard stream here, so threads carry its bytes."""
        process = subprocess.Popen(command, 0, stdin=PIPE, stdout=PIPE)
        assert process.stdin and process.stdout

        def carry(read: Any, write: Any) -> None:
            with suppress(OSError):
                while data := read(2**16):
                    write(data)
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

        ways = (connection.recv, process.stdin.write), (process.stdout.read, connection.sendall)
        for way in ways:
            threading.Thread(target=carry, args=way, daemon=True).start()
        return process

    def cap_resources(cpu_s: int, memory: int) -> None:
        _enter_job("PROCESS_TIME", "JOB_MEMORY", cpu_s=cpu_s, memory=memory)

    def own_descendants() -> None:
        _enter_job("KILL_ON_JOB_CLOSE")

    def _enter_job(*limits: str, cpu_s: int = 0, memory: int = 0) -> None:
        import win32api
        import win32job

        job, kind = win32job.CreateJobObject(None, ""), win32job.JobObjectExtendedLimitInformation
        wanted = win32job.QueryInformationJobObject(job, kind) | {"JobMemoryLimit": memory}
        wanted["BasicLimitInformation"] |= {
            "LimitFlags": sum(getattr(win32job, f"JOB_OBJECT_LIMIT_{name}") for name in limits),
            "PerProcessUserTimeLimit": cpu_s * 10**7,
        }
        win32job.SetInformationJobObject(job, kind, wanted)
        win32job.AssignProcessToJobObject(job, win32api.GetCurrentProcess())
        job.Detach()  # It stays open until this process ends.

else:

    def detached() -> dict[str, Any]:
        """For `Popen`: no Ctrl-C or closed terminal reaches it."""
        return {"start_new_session": True}

    def start_with(given: socket.socket, command: list[str], **options: Any) -> Process:
        """A detached process that calls `given_socket`. Its standard input is a pipe."""
        options |= {"pass_fds": [given.fileno()], "stdout": subprocess.DEVNULL, **detached()}
        return subprocess.Popen([*command, str(given.fileno())], stdin=PIPE, **options)

    def given_socket() -> socket.socket:
        return socket.socket(fileno=int(sys.argv.pop()))

    def start_on(connection: socket.socket, command: str) -> Process:
        """A command line, which takes over the connection as its standard input and output."""
        with connection:
            stream = connection.fileno()
            return subprocess.Popen(f"exec {command}", shell=True, stdin=stream, stdout=stream)

    def cap_resources(cpu_s: int, memory: int) -> None:
        """Of this process. macOS does not keep to the cap on memory."""
        import resource

        for kind, caps in (
            (resource.RLIMIT_CPU, (cpu_s, cpu_s + 2)),
            (resource.RLIMIT_AS, (memory, memory)),
            (resource.RLIMIT_CORE, (0, 0)),
        ):
            with suppress(ValueError):  # The host's own cap is lower.
                resource.setrlimit(kind, caps)

    def own_descendants() -> None:
        """Even one whose parent has ended can then be ended, if this process is `detached`."""
        if sys.platform == "linux":
            import ctypes

            ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def last_words(said: str | bytes, lines: int = 1, width: int = 400) -> str:
    """The end of what a program printed, where it says why it failed."""
    text = said[-8000:] if isinstance(said, str) else said[-8000:].decode(errors="replace")
    last = list(filter(str.strip, text.splitlines()))[-lines:]
    return one_line(" ".join(last), width) or "no message"


def kill_descendants(patience_s: float) -> None:
    import psutil

    def is_orphan(pid: int) -> bool:
        """Only macOS loses track of these, which are still of our session."""
        with suppress(OSError):
            return sys.platform == "darwin" and pid != os.getpid() == os.getsid(pid)
        return False

    for orphan in filter(is_orphan, psutil.pids()):
        with suppress(psutil.Error):
            psutil.Process(orphan).kill()
    while left := psutil.Process().children(recursive=True):
        for process in left:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(left, patience_s)


if __name__ == "__main__":  # Starts a command in the background, for a script that cannot.
    nowhere = subprocess.DEVNULL
    subprocess.Popen(sys.argv[1:], stdin=nowhere, stdout=nowhere, stderr=nowhere, **detached())
