"""Temporary machines and homes, and a scripted provider in place of a real model."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from unittest.mock import patch

from longdesk.agent.scripted import Script, ScriptedServer
from longdesk.vm.isolation.disks import remove_tree
from longdesk.vm.machines import open_machine
from longdesk.vm.machines.machine import Machine, MachineSettings


@contextmanager
def new_machine(spec: str = "sandbox") -> Iterator[Machine]:
    """Not yet started."""
    with TemporaryDirectory() as folder:
        settings = MachineSettings(Path(folder, "machine"), Path(folder), confirm=lambda _: True)
        machine = open_machine(spec, settings)
        try:
            yield machine
        finally:
            machine.discard()


@contextmanager
def scripted_home(script: Script) -> Iterator[Path]:
    home = Path(mkdtemp(prefix="longdesk-"))
    try:
        with ScriptedServer(script, keep_requests=False) as server:
            own = {"PATH": os.environ["PATH"], "HOME": str(home), "LONGDESK_HOME": str(home)}
            with patch.dict(os.environ, own | server.environment(), clear=True):
                yield home
    finally:
        remove_tree(home)
