"""Checkpoints of the writable folders.

They are taken in a second jail or container that holds only the disk and the store, so that the
guest cannot touch them and a link that it plants leads nowhere.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from longdesk.core.errors import GuestFault, MachineError
from longdesk.vm.computer import Computer
from longdesk.vm.link import Link, Reply, Stream

CAPABILITIES = ("CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_CHOWN", "CAP_FSETID")


class Checkpoints:
    def __init__(self, start: Callable[[], Stream]) -> None:
        """`start` runs the guest program with /disk and /store, until its stream is closed."""
        self._start, self._stream, self._unused = start, start(), True
        self.link = Link(self._dial)
        self._is_watching = False

    def take(self, name: str, desktop: Computer | None) -> None:
        """Only the desktop can see which files its programs have open."""
        held = None
        if desktop and self._is_watching:
            with suppress(MachineError):
                held = desktop.files.held_open()
        taken = self.call(f"take the checkpoint {name}", "snapshots.take", name=name, held=held)
        self._is_watching = bool(taken.value)

    def end(self) -> None:
        self.link.close()
        self._stream.close()

    def call(self, purpose: str, operation: str, **arguments: Any) -> Reply:
        try:
            return self.link.call(operation, timeout=3600, **arguments)
        except GuestFault as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise MachineError(f"Could not {purpose}: {cause}") from error

    def _dial(self) -> Stream:
        if not self._unused:
            self._stream.close()
            self._stream = self._start()
        self._unused = False
        return self._stream
