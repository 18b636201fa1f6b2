"""Reaches the guest program over one SSH connection."""

import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress

import paramiko

from longdesk.core.errors import MachineError
from longdesk.vm.link import bundle

# Not in ~/.cache, which a task may well be asked to empty.
FAR_FOLDER = "~/.local/share/longdesk"
WINDOW = 2**26
# paramiko copies all that is left for each packet, so it is given a little at a time.
PIECE = 2**17
# The user's login scripts may print anything before our command gets its turn.
START_MARK = "longdesk-starts-here"
MOST_OUTPUT = 2**20
INSTALL = """
import os, shutil, sys, tarfile, tempfile
folder = os.path.expanduser(sys.argv[1])
if sys.version_info < (3, 9):
    sys.exit("it has Python %d.%d, and 3.9 or newer is needed" % sys.version_info[:2])
if not os.path.isdir(folder):
    print("\\nlongdesk-send", flush=True)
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
        self._channel.exec_command(f"echo {START_MARK}; {command}")
        self._started = False

    def recv(self, size: int) -> bytes:
        if not self._started:
            mark, last = f"{START_MARK}\n".encode(), b""
            while last != mark and (byte := self._channel.recv(1)):
                last = (last + byte)[-len(mark) :]
            self._started = True
        return self._channel.recv(size)

    def sendall(self, data: bytes) -> None:
        _send(self._channel, data)

    def close(self) -> None:
        self._transport.close()


def dialler(
    connect: Callable[[], paramiko.Transport],
    bundle_folder: str,
    socket_path: str,
    environment: Mapping[str, str],
    slowness: float = 1.0,
) -> Callable[[], GuestStream]:
    """For a `Link`. `connect` gives a new authenticated connection."""
    variables = [f"{name}={value}" for name, value in environment.items()]
    words = ["exec", "env", *variables, *bundle.command(bundle_folder, "attach", socket_path)]

    def dial() -> GuestStream:
        transport = None
        try:
            transport = connect()
            return GuestStream(transport, shlex.join(words), 30 * slowness)
        except BaseException as error:
            if transport:
                transport.close()
            if isinstance(error, paramiko.SSHException):
                raise ConnectionError(str(error)) from error
            raise

    return dial


def install_bundle(transport: paramiko.Transport, timeout: float) -> str:
    """Uploads the guest program unless this version is there already. Returns its folder."""
    folder = f"{FAR_FOLDER}/guest-{bundle.version()}"
    with _start_python(transport, timeout, INSTALL, folder) as channel:
        if b"longdesk-send\n" in channel.makefile("rb"):
            with suppress(OSError):  # It has failed, and says why below.
                _send(channel, bundle.archive())
        _finish(channel)
    return folder


def run_python(transport: paramiko.Transport, timeout: float, code: str, *arguments: str) -> str:
    """Runs a short program on the far side, and returns what it printed."""
    with _start_python(transport, timeout, code, *arguments) as channel:
        return _finish(channel)


def _start_python(
    transport: paramiko.Transport, timeout: float, code: str, *arguments: str
) -> paramiko.Channel:
    channel = transport.open_session(timeout=timeout)
    channel.settimeout(timeout)
    channel.exec_command(shlex.join(["python3", "-I", "-c", code, *arguments]))
    return channel


def _finish(channel: paramiko.Channel) -> str:
    channel.shutdown_write()
    output = channel.makefile("rb").read(MOST_OUTPUT).decode(errors="replace")
    errors = channel.makefile_stderr("rb").read(MOST_OUTPUT).decode(errors="replace")
    if status := channel.recv_exit_status():
        last_line = (errors.strip() or output.strip()).rpartition("\n")[2]
        cause = "".join(filter(str.isprintable, last_line))[:300] or f"exit code {status}"
        cause = "it has no python3, and 3.9 or newer is needed" if status == 127 else cause
        raise MachineError(f"The guest program cannot run on the machine: {cause}.")
    return output


def _send(channel: paramiko.Channel, data: bytes) -> None:
    for start in range(0, len(data), PIECE):
        channel.sendall(data[start : start + PIECE])
