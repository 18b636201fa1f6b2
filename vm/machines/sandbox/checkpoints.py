"""Checkpoints of a sandbox's disk.

They are taken in a second jail that holds only the disk and the store, so that the guest cannot
touch them and a link that it plants leads nowhere.
"""

import socket
from pathlib import Path
from typing import Any

from longdesk.core.errors import GuestFault, MachineError
from longdesk.vm.isolation.jail import BUNDLE, Jail, bind, bundle_mounts, system_mounts
from longdesk.vm.link import Link, bundle

CAPABILITIES = ("CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_CHOWN", "CAP_FSETID")


class Checkpoints:
    def __init__(self, disk: Path, store: Path) -> None:
        store.mkdir(exist_ok=True)
        self.store = store
        self._options = [*system_mounts(), *bundle_mounts()]
        self._options += [*bind(disk, "/disk", "--bind"), *bind(store, "/store", "--bind")]
        self._options += [word for name in CAPABILITIES for word in ("--cap-add", name)]
        self._log = store / "log"
        self._jail = self._start()
        self._unused = True
        self.link = Link(self._dial)

    def end(self) -> None:
        self.link.close()
        self._jail.end()

    def call(self, purpose: str, operation: str, **arguments: Any) -> None:
        try:
            self.link.call(operation, timeout=3600, **arguments)
        except GuestFault as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise MachineError(f"Could not {purpose}: {cause}") from error

    def _start(self) -> Jail:
        command, environment = bundle.command(BUNDLE, "stdio"), {"PATH": "/usr/bin:/bin"}
        return Jail(self._options, command, environment, self._log, talks=True)

    def _dial(self) -> socket.socket:
        if not self._unused:
            self._jail.end()
            self._jail = self._start()
        self._unused = False
        return self._jail.control
