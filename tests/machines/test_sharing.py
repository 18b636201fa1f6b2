"""Which machines something else may use between a run's processes."""

import pytest

from tests.machines.support import machine_in


@pytest.mark.parametrize("spec", ["sandbox", "qemu", "qemu:osworld", "qemu:@desktop", "qemu:@work"])
def test_a_throwaway_machine_is_the_runs_alone(spec, tmp_path):
    assert not machine_in(tmp_path, spec).shared


@pytest.mark.parametrize("spec", ["sandbox:work", "qemu:work", "ssh://user@127.0.0.1", "local"])
def test_a_named_or_real_machine_is_shared(spec, tmp_path):
    assert machine_in(tmp_path, spec).shared
