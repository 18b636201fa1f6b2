"""What `--machine` says, and what can be known of that machine without opening it."""

import re
from dataclasses import dataclass
from typing import ClassVar, Self

from longdesk.core.errors import UsageError

GIB = 2**30


def check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise UsageError(f"{name!r} cannot name a machine. Use letters, digits, '.', '-' and '_'.")
    return name


@dataclass(frozen=True)
class MachineSpec:
    """Each kind's folder has a subclass. These defaults trust a machine with nothing."""

    text: str

    machine_class: ClassVar[str] = ""
    """Its `Machine`, as `module:Class`, so that it is imported only to be opened."""
    usage: ClassVar[str] = ""
    """How it is written in help, with what is optional in brackets."""
    hosts: ClassVar[tuple[str, ...]] = ()
    """The systems that can run it, as `sys.platform` names them, if not all can."""
    confined: ClassVar[bool] = False
    own_kernel: ClassVar[bool] = False
    can_root: ClassVar[bool] = False
    uses_host_apps: ClassVar[bool] = False
    accepts_yes_flag: ClassVar[bool] = False
    """Whether `--yes` may answer what it asks before it starts."""
    has_windows: ClassVar[bool] = True
    """Whether its windows, controls and pages are reached, and not only their picture."""
    cores: ClassVar[int] = 1
    memory: ClassVar[int] = 2 * GIB

    @property
    def kind(self) -> str:
        return self.text.partition(":")[0]

    @property
    def argument(self) -> str:
        return self.text.partition(":")[2]

    @property
    def has_shell(self) -> bool:
        """And files. Raises `UsageError` if the text does not tell."""
        return True

    @property
    def plain(self) -> bool:
        """A confined kind with nothing after it, of which every run gets a new one."""
        return self.confined and self.text == self.kind

    @property
    def stock(self) -> bool:
        """New for each run, and holding nothing of the user's, such as a login."""
        return self.plain

    def throwaway_twin(self) -> Self | None:
        """The same machine, made for one job and gone after it, if there can be one."""
        return self if self.plain else None

    def check(self) -> None:
        """Raise `UsageError` if what follows the kind is badly written."""
        if self.text != self.kind:
            check_name(self.argument)
