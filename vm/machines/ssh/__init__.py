"""An existing Linux machine, reached over SSH."""

from longdesk.vm.machines.spec import MachineSpec


class SshSpec(MachineSpec):
    machine_class = f"{__name__}.machine:SshMachine"
    usage = "ssh://user@host[:port]"
    accepts_yes_flag = False  # Whether to trust a host's key is never answered in advance.

    @property
    def argument(self) -> str:
        return self.text

    def check(self) -> None:
        """The address is read, and refused, when the machine is opened."""
