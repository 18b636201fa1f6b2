"""Local virtual machines under QEMU."""

from typing import Self

from longdesk.vm.machines.qemu.recipe import PROFILES
from longdesk.vm.machines.spec import GIB, MachineSpec, check_name

CLONE = "@"


class QemuSpec(MachineSpec):
    """`qemu`, `qemu:@PROFILE`, a clone `qemu:@NAME`, or the lasting `qemu:NAME` itself."""

    machine_class = f"{__name__}.machine:QemuMachine"
    usage = "qemu[:NAME]"
    hosts = ("linux", "darwin")
    confined = own_kernel = can_root = accepts_yes_flag = True
    cores, memory = 2, 4 * GIB

    @property
    def stock(self) -> bool:
        return self.plain or self.argument in (CLONE + profile for profile in PROFILES)

    def throwaway_twin(self) -> Self:
        clone = f"{self.kind}:{CLONE}{self.argument.removeprefix(CLONE)}"
        return self if self.plain else type(self)(clone)

    def check(self) -> None:
        if not self.plain:
            check_name(self.argument.removeprefix(CLONE))
