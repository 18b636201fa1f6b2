"""An existing Linux machine, reached over SSH."""

from longdesk.vm.machines.ssh.machine import SshMachine

__all__ = ["SshMachine"]
