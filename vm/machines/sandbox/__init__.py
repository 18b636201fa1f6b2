"""A private desktop in bubblewrap namespaces, made of the host's installed programs."""

from typing import Self

from longdesk.vm.machines.profiles import PROFILES
from longdesk.vm.machines.spec import MachineSpec


class SandboxSpec(MachineSpec):
    """`sandbox`, `sandbox:@PROFILE`, or the lasting `sandbox:NAME`."""

    machine_class = f"{__name__}.machine:Sandbox"
    usage = "sandbox[:NAME]"
    hosts = ("linux",)
    confined = uses_host_apps = accepts_yes_flag = True

    @property
    def stock(self) -> bool:
        return self.plain or self.argument in (f"@{profile}" for profile in PROFILES)

    def throwaway_twin(self) -> Self | None:
        return self if self.stock else None

    def check(self) -> None:
        if not self.stock:
            super().check()
