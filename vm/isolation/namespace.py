"""A guest's network namespace, as the host holds it: our sockets in there are its only way out."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from longdesk.core.errors import MachineError
from longdesk.core.processes import last_words

MAKER = Path(__file__).with_name("socket_maker.py")


class Namespace:
    def __init__(self, pid: int) -> None:
        self._control, theirs = socket.socketpair()
        self._lock = threading.Lock()
        with theirs:
            self._maker = subprocess.Popen(
                [sys.executable, "-I", "-S", MAKER, str(pid)],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )

    def close(self) -> None:
        self._control.close()
        self._maker.kill()
        self._maker.communicate()

    def open(
        self, family: int = socket.AF_INET, kind: int = socket.SOCK_STREAM, protocol: int = 0
    ) -> socket.socket:
        with self._lock:
            answer = b""
            with suppress(ConnectionError):
                self._control.sendall(bytes([family, kind, protocol]))
                answer, made, _, _ = socket.recv_fds(self._control, 1, 1)
            if not answer:
                cause = last_words(self._maker.communicate()[1] or "its helper was killed")
                raise MachineError(f"The guest's network cannot be entered: {cause}.")
        if not made:
            raise OSError(answer[0], os.strerror(answer[0]))
        os.set_inheritable(made[0], False)
        return socket.socket(fileno=made[0])
