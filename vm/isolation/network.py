"""Outbound network for a sandbox, with the host's loopback closed."""

import os
import subprocess
from collections.abc import Sequence

from longdesk.core.errors import MachineError
from longdesk.vm.isolation.packages import find_program

NS_GET_USERNS = 0xB701


class Network:
    def __init__(self, pid: int, options: Sequence[str] = ()) -> None:
        import fcntl  # Late, so that Windows can import what names this class.

        network = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
        # bubblewrap may nest user namespaces, and only the outer one owns the network.
        owner = fcntl.ioctl(network, NS_GET_USERNS)
        ready, told = os.pipe()
        leash, self._leash = os.pipe()
        theirs = (network, owner, told, leash)
        self._process = subprocess.Popen(
            [
                find_program("slirp4netns") or "slirp4netns",
                *("--configure", "--mtu=65520", "--disable-host-loopback", "--netns-type=path"),
                *(f"--ready-fd={told}", f"--exit-fd={leash}", *options),
                *(f"--userns-path=/proc/self/fd/{owner}", f"/proc/self/fd/{network}", "tap0"),
            ],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            pass_fds=theirs,
            env={},
            start_new_session=True,
        )
        for descriptor in theirs:
            os.close(descriptor)
        with open(ready, "rb") as answer:
            if not answer.read(1):
                os.close(self._leash)
                cause = " ".join(self._process.communicate()[1].decode(errors="replace").split())
                raise MachineError(f"The sandbox's network did not start: {cause}")

    def end(self) -> None:
        os.close(self._leash)
        self._process.kill()
        self._process.communicate()
