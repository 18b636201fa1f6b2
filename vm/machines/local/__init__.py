"""The user's own desktop."""

from longdesk.vm.machines.spec import MachineSpec


class LocalSpec(MachineSpec):
    machine_class = f"{__name__}.machine:LocalMachine"
    usage = "local"
    accepts_yes_flag = True
