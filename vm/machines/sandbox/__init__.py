"""A private desktop in bubblewrap namespaces, made of the host's installed programs."""

from longdesk.vm.machines.spec import MachineSpec


class SandboxSpec(MachineSpec):
    machine_class = f"{__name__}.machine:Sandbox"
    usage = "sandbox[:NAME]"
    confined = uses_host_apps = accepts_yes_flag = True
