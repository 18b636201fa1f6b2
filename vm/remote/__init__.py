"""An existing Linux machine, reached over SSH."""

from longdesk.vm.remote.machine import SshMachine

__all__ = ["SshMachine"]
