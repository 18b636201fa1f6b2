from contextlib import contextmanager

from longdesk.vm.machines.machine import MachineSettings
from longdesk.vm.machines.sandbox.machine import Sandbox


@contextmanager
def started_sandbox(folder, name="", **settings):
    machine = Sandbox(name, MachineSettings(folder / "machine", folder, **settings))
    try:
        machine.start()
        yield machine
    finally:
        machine.discard()
