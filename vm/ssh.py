"""Reaches the guest program over one SSH connection."""

import shlex
from collections.abc import Callable, Mapping

import paramiko

from longdesk.core.errors import MachineError
from longdesk.vm import bundle
from longdesk.vm.link import Link

WINDOW = 2**26
INSTALL = """
import os, shutil, sys, tarfile, tempfile
folder = os.path.expanduser(sys.argv[1])
if sys.version_info < (3, 9):
    sys.exit("it has Python %d.%d, and 3.9 or newer is needed" % sys.version_info[:2])
if not os.path.isdir(folder):
    print("send", flush=True)
    os.makedirs(os.path.dirname(folder), exist_ok=True)
    part = tempfile.mkdtemp(dir=os.path.dirname(folder))
    tarfile.open(fileobj=sys.stdin.buffer, mode="r|").extractall(part)
    sys.stdin.buffer.read()
    shutil.rmtree(part) if os.path.isdir(folder) else os.rename(part, folder)
"""


class GuestStream:
    """The guest program's channel. Closing it closes the connection."""

    def __init__(self, transport: paramiko.Transport, command: str, timeout: float) -> None:
        self._transport = transport
        self._channel = transport.open_session(WINDOW, timeout=timeout)
        self._channel.exec_command(command)

    def recv(self, size: int) -> bytes:
        return self._channel.recv(size)

    def sendall(self, data: bytes) -> None:
        # paramiko copies all that is left for each packet, so it is given a little at a time.
        for start in range(0, len(data), 2**17):
            self._channel.sendall(data[start : start + 2**17])

    def close(self) -> None:
        self._transport.close()


def attach(
    connect: Callable[[], paramiko.Transport],
    *,
    socket_path: str,
    environment: Mapping[str, str] | None = None,
    bundle_folder: str | None = None,
    slowness: float = 1.0,
) -> Link:
    """`connect` gives a new authenticated connection. Without `bundle_folder` one is uploaded."""
    variables = [f"{name}={value}" for name, value in (environment or {}).items()]
    timeout = 30 * slowness

    def dial() -> GuestStream:
        transport = None
        try:
            transport = connect()
            folder = bundle_folder or install_bundle(transport, timeout)
            words = ["exec", "env", *variables, *bundle.command(folder, "attach", socket_path)]
            return GuestStream(transport, shlex.join(words), timeout)
        except BaseException as error:
            if transport:
                transport.close()
            if isinstance(error, paramiko.SSHException):
                raise ConnectionError(str(error)) from error
            raise

    return Link(dial, slowness)


def install_bundle(transport: paramiko.Transport, timeout: float) -> str:
    folder = f"~/.cache/longdesk/guest-{bundle.version()}"
    with transport.open_session(timeout=timeout) as channel:
        channel.settimeout(timeout)
        channel.exec_command(shlex.join(["python3", "-I", "-c", INSTALL, folder]))
        if b"send\n" in channel.makefile("rb"):
            archive = bundle.archive()
            for start in range(0, len(archive), 2**17):
                channel.sendall(archive[start : start + 2**17])
        channel.shutdown_write()
        errors = channel.makefile_stderr("rb").read(4000).decode(errors="replace")
        if channel.recv_exit_status():
            cause = errors.strip().rpartition("\n")[2]
            raise MachineError(f"The guest program needs python3 on the machine: {cause}")
    return folder
