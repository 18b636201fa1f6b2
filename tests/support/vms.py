import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from longdesk.vm.machines import open_machine
from longdesk.vm.machines.machine import MachineSettings
from longdesk.vm.machines.qemu import creation, images
from longdesk.vm.machines.qemu.config import Hardware
from longdesk.vm.machines.qemu.recipe import Recipe

REPOSITORY = Path(__file__).parents[2]


def ensure_image():
    """Built on a new computer, and from then on found in the user's cache."""
    images.build(Recipe(), images.Progress())
    creation.warm_state(Recipe(), Hardware(), images.Progress(), refresh=True)


def machine_in(folder, spec, run="machine", **settings):
    return open_machine(spec, MachineSettings(folder / run, folder, **settings))


@contextmanager
def opened(folder, spec, **settings):
    machine = machine_in(folder, spec, **settings)
    try:
        yield machine
    finally:
        machine.discard()


def sh(computer, command):
    done = computer.shell.run(command, timeout=120)
    assert done.exit_code == 0, done
    return done.stdout.strip()


def clock_error(guest_seconds):
    """How far the guest's clock is outside the time that it took to ask for it."""
    before, told, after = time.time(), float(guest_seconds()), time.time()
    return max(before - told, told - after, 0)


def processes_in(folder):
    """QEMU, its keeper and its network all work in the VM's folder."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd().startswith(f"{folder}/"):
                found.append(process)
    return found


def qemu_in(folder):
    (qemu,) = [each for each in processes_in(folder) if each.name().startswith("qemu-system")]
    return qemu


class Vm:
    """`longdesk vm`, as a user runs it."""

    def __init__(self, home):
        self.home = home

    def attempt(self, *arguments, stdin="", **variables):
        return subprocess.run(
            [sys.executable, "-P", "-m", "longdesk.agent.cli", "vm", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            text=True,
            env=os.environ | {"LONGDESK_HOME": str(self.home)} | variables,
        )

    def __call__(self, *arguments, **options):
        done = self.attempt(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def refusal(self, *arguments, code=2, **options):
        done = self.attempt(*arguments, **options)
        assert done.returncode == code and "Traceback" not in done.stderr, done.stderr
        return done.stderr.splitlines()[-1]

    def listed(self):
        return {row["name"]: row for row in json.loads(self("list", "--json"))}
