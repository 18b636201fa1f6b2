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
    """`container`, the lasting `container:NAME`, `container:@osworld` or `container:@IMAGE`.

    It has no folder or variable of yours and no network of the engine's, so the engine may live in
    a VM. Your own computer makes each connection, so your VPN applies, and `host.docker.internal`
    does not lead to your loopback.

    Your own image is never changed. Its variables apply, but its entry point is not run, and its
    user 1000 is replaced. Packages that `setup --package` adds are listed in
    `container-packages.txt` under `LONGDESK_HOME`.

    What root changes outside the writable folders lasts as long as the disk, and a run without
    `--root` never sees it. `longdesk runs` does not count the size of the engine's volumes. If you
    delete a run's folder yourself, they are freed when a container is next used.
    """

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
