"""Which machines something else may use between a run's processes."""

import pytest

from longdesk.agent.runs import RunStore
from longdesk.agent.settings import load_options
from longdesk.core.errors import MachineError
from longdesk.vm.machines.qemu import disks, named
from tests.support.stage import longdesk
from tests.support.vms import machine_in, opened


@pytest.mark.parametrize("spec", ["sandbox", "qemu", "qemu:osworld", "qemu:@desktop", "qemu:@work"])
def test_a_throwaway_machine_is_the_runs_alone(spec, tmp_path):
    assert not machine_in(tmp_path, spec).shared


@pytest.mark.parametrize("spec", ["sandbox:work", "qemu:work", "ssh://user@127.0.0.1", "local"])
def test_a_named_or_real_machine_is_shared(spec, tmp_path):
    assert machine_in(tmp_path, spec).shared


def checkpointed(home, run):
    """As a run leaves it on stopping. A stopped VM takes a checkpoint without a boot."""
    machine = machine_in(home, "qemu:work", run=run)
    machine.checkpoint("after-0")
    machine.stop()
    return machine_in(home, "qemu:work", run=run)


def snapshots(home):
    return list(disks.snapshots(home / "vms/work/disk.qcow2"))


def test_a_named_vm_goes_back_only_over_the_runs_own_work(image, vm, state_home):
    vm("create", "work")
    ours = checkpointed(state_home, "ours")
    ours.start()
    assert ours.can_restore("after-0")
    ours.stop()
    with opened(state_home, "qemu:work", run="theirs") as theirs:
        theirs.start().files.write("theirs", b"kept")
    with opened(state_home, "qemu:work", run="ours") as ours:
        computer = ours.start()
        assert not ours.can_restore("after-0")
        with pytest.raises(MachineError, match=r"work.*after-0"):
            ours.restore("after-0")
        assert computer.files.stat("theirs").size == 4

        ours.checkpoint("after-1")
        assert ours.can_restore("after-1")
        vm("ssh", "work", "touch", "mine")
        assert not ours.can_restore("after-1")


def test_the_users_commands_end_the_way_back_and_keep_their_snapshots(image, vm, state_home):
    vm("create", "work")
    ours = checkpointed(state_home, "ours")
    vm("snapshot", "work", "mine")
    assert ours.can_restore("after-0")
    vm("start", "work")
    assert not ours.can_restore("after-0")
    ours.discard()
    assert vm.listed()["work"]["state"] == "running"
    vm("stop", "work", "--force")
    assert snapshots(state_home) == ["mine"]

    ours = checkpointed(state_home, "ours")
    vm("restore", "work", "mine")
    assert not ours.can_restore("after-0")


def test_a_busy_vm_loses_a_discarded_runs_checkpoints_later(image, vm, state_home, monkeypatch):
    monkeypatch.setattr(named, "CLAIM_WAIT_S", 0)
    vm("create", "work")
    ours, theirs = checkpointed(state_home, "ours"), machine_in(state_home, "qemu:work", run="b")
    theirs.checkpoint("after-7")
    ours.discard()
    theirs.stop()
    (left,) = snapshots(state_home)
    assert left.endswith("after-7")

    vm("rm", "work", "--yes")
    theirs.discard()
    assert not (state_home / "vms/work").exists()


def test_deleting_a_run_deletes_its_checkpoints_from_a_named_vm(image, vm, state_home):
    vm("create", "work")
    run = RunStore().create("Work", load_options(machine="qemu:work"))
    checkpointed(state_home, run.folder / "machine")
    assert snapshots(state_home)
    assert longdesk("rm", run.id, "--yes").returncode == 0
    assert snapshots(state_home) == [] and not run.folder.exists()
