"""The user's own desktop."""

from longdesk.vm.machines.spec import MachineSpec


class LocalSpec(MachineSpec):
    """`local`. It asks before it starts, and `--yes` answers for a script.

    Commands get only the session's ordinary variables, such as `HOME`, `PATH`, the language,
    proxies and the SSH agent. All monitors form one screenshot. With no display, the run has only
    the shell.

    GNOME and KDE on Wayland need their desktop portal and PipeWire. Portals before 1.18, as on
    Ubuntu 22.04 and Debian 12, ask for your consent at every run.

    On Windows the shell is PowerShell 7 if `pwsh` is on the path, and otherwise 5.1. On macOS,
    minimised windows and those of other spaces are not listed.
    """

    machine_class = f"{__name__}.machine:LocalMachine"
    usage = "local"
    accepts_yes_flag = True
