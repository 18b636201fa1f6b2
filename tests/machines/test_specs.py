"""What a spec says of its machine before anything is opened."""

import subprocess
import sys

import pytest

from longdesk.core.errors import UsageError
from longdesk.vm.machines import EXAMPLES, open_machine, parse_machine
from longdesk.vm.machines.machine import MachineSettings


@pytest.mark.parametrize(
    ("text", "plain", "stock", "twin"),
    [
        ("sandbox", True, True, "sandbox"),
        ("sandbox:work", False, False, None),
        ("sandbox:@osworld", False, True, "sandbox:@osworld"),
        ("container", True, True, "container"),
        ("container:work", False, False, None),
        ("container:@osworld", False, True, "container:@osworld"),
        ("container:@ubuntu:24.04", False, False, "container:@ubuntu:24.04"),
        ("qemu", True, True, "qemu"),
        ("qemu:@osworld", False, True, "qemu:@osworld"),
        ("qemu:@work", False, False, "qemu:@work"),
        ("qemu:work", False, False, "qemu:@work"),
        ("ssh://me@box", False, False, None),
        ("local", False, False, None),
        ("sandboxed", False, False, None),
    ],
)
def test_what_lasts_and_what_is_thrown_away(text, plain, stock, twin):
    spec = parse_machine(text)
    assert (spec.plain, spec.stock) == (plain, stock)
    assert spec.throwaway_twin() == (twin and parse_machine(twin))


@pytest.mark.parametrize("text", EXAMPLES)
def test_a_spec_and_its_machine_agree_on_confinement(text, tmp_path):
    machine = open_machine(text, MachineSettings(tmp_path / "machine", tmp_path))
    assert machine.abilities.confined == parse_machine(text).confined


@pytest.mark.parametrize(
    "text",
    [
        *("toaster", "local:me", "sandbox:", "sandbox:@a", "qemu:@../a"),
        *("container:", "container:@", "container:a@b", "container:@-v", "container:@a\nRUN b"),
    ],
)
def test_a_bad_spec_is_refused_when_opened(text, tmp_path):
    with pytest.raises(UsageError):
        open_machine(text, MachineSettings(tmp_path / "machine", tmp_path))


def test_reading_a_spec_imports_no_machine():
    code = "import sys, longdesk.vm.machines; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"paramiko", "pydantic", "longdesk.vm.computer"} & set(loaded)
