"""A private desktop in a container of Docker's or Podman's, whose engine may live in a VM."""

import re
from typing import Self

from longdesk.core.errors import UsageError
from longdesk.vm.machines.profiles import PLAIN, PROFILES
from longdesk.vm.machines.spec import MachineSpec

OUR_IMAGES = {"desktop": PLAIN, **PROFILES}


def check_image(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_./:@-]{0,300}", name):
        raise UsageError(f"{name!r} is not the name of an image.")
    return name


class ContainerSpec(MachineSpec):
    """`container`, `container:@PROFILE`, `container:@IMAGE`, or the lasting `container:NAME`."""

    machine_class = f"{__name__}.machine:Container"
    usage = "container[:NAME|:@IMAGE]"
    confined = can_root = accepts_yes_flag = True

    @property
    def stock(self) -> bool:
        return self.plain or self.argument in (f"@{name}" for name in OUR_IMAGES)

    def throwaway_twin(self) -> Self | None:
        return self if self.plain or self.argument.startswith("@") else None

    def check(self) -> None:
        if self.argument.startswith("@"):
            check_image(self.argument[1:])
        else:
            super().check()
