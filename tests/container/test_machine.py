"""What a container promises beyond the contract. `test_engines.py` runs this on other engines."""

import shutil

import pytest

from longdesk.core.errors import MachineLost, UsageError
from longdesk.vm.machines.container.volumes import Owner, sweep
from longdesk.vm.machines.namespaced import lease
from longdesk.vm.machines.namespaced.machine import WRITABLE
from tests.sandbox import test_caps, test_shield
from tests.support.shell import Executor
from tests.support.stage import eventually, longdesk
from tests.support.vms import machine_in, opened, sh

pytestmark = pytest.mark.usefixtures("podman")


@pytest.fixture(scope="module")
def machine(podman, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ftp_proxy", "http://ann:PRIVATE@127.0.0.1:9")  # Podman would pass it on.
        for name, value in test_caps.SMALL.items():
            patch.setenv(f"LONGDESK_SANDBOX_{name}", value)
        with opened(tmp_path_factory.mktemp("container"), "container") as machine:
            yield machine


@pytest.fixture
def computer(machine):
    return machine.start()


def test_it_has_nothing_of_the_hosts_and_writes_only_to_its_own_folders(computer):
    assert "PRIVATE" not in sh(computer, "env; cat /proc/[0-9]*/environ 2> /dev/null; ps axww")
    assert sh(computer, "cat /etc/resolv.conf") == "nameserver 10.0.2.3"
    own = [f"/{name}" for name in WRITABLE] + ["/dev/shm", "/run/user/1000", "/run/longdesk"]
    kernels = ("/proc", "/sys", "/dev/fd", "/dev/pts", "/dev/mqueue")
    passed = " -o ".join(f"-path {path}" for path in (*own, *kernels))
    search = (
        f"find / \\( {passed} \\) -prune -o \\( -writable -o -user user \\) ! -xtype c ! -type l"
    )
    assert sh(computer, f"{search} -print 2> /dev/null || true") == ""
    sh(computer, f"touch {' '.join(f'{path}/mine' for path in own)}")


def test_a_check_cannot_be_faked(computer):
    test_shield.test_a_command_cannot_reach_into_the_harness_or_a_check(computer)
    test_shield.test_a_program_on_the_guest_programs_socket_is_not_believed(computer)
    assert (
        "sitecustomize.py" in computer.shell.run('ls "$PYTHONPATH"', timeout=60, clean=True).stdout
    )
    assert computer.shell.run("sudo -n true || cat /proc/1/environ", timeout=60).exit_code
    assert "--machine container --package gimp" in Executor(computer).bash("gimp").text


@pytest.mark.parametrize("hog", ["forks", "one process", "one file", "shared memory"])
def test_the_caps_hold(computer, hog):
    command, cap = test_caps.HOGS[hog]
    cli = Executor(computer)
    assert cap in cli.bash(command).text
    assert cli.output("rm -f ~/junk /dev/shm/junk; echo works") == "works"


def test_an_engines_keys_for_detaching_are_only_bytes(computer):
    for data in (b"\x10\x11" * 9, b"ends in \x10"):
        computer.files.write("keys", data)
        assert computer.files.read("keys") == data


def test_it_starts_again_on_its_disk_after_its_display_has_died(machine, computer):
    sh(computer, "echo kept > /srv/note; chmod 0 /srv/note")
    machine.checkpoint("one")
    with pytest.raises(MachineLost):
        computer.shell.run("pkill Xvfb; sleep 60", timeout=90)
        eventually(lambda: not computer.files.stat("~"))
    machine.stop()
    assert sh(machine.start(), "ls /srv/note") and machine.read_checkpoint("one", "/srv/note", 9)


def test_roots_changes_last_but_reach_no_run_without_root(tmp_path):
    with opened(tmp_path, "container:work", root=True) as machine:
        assert machine.abilities.root
        computer = machine.start()
        sh(computer, "sudo sh -c 'echo root > /usr/local/bin/planted; echo old > /opt/roots'")
        sh(computer, "sudo sh -c 'echo broken > /var/lib/longdesk/guest/longdesk_guest/shell.py'")
        sh(computer, "sudo install -m 4755 /usr/bin/id /opt/id")
        assert computer.shell.run("sudo nft add table ip mine", timeout=60).exit_code
        machine.checkpoint("one")
        sh(computer, "sudo rm /opt/roots /opt/id")
        found = sh(machine.restore("one"), "cat /usr/local/bin/planted; stat -c %U:%a /opt/*")
        assert found.split() == ["root", "root:4755", "root:644"]
    with opened(tmp_path, "container:work") as machine:
        assert sh(machine.start(), "ls /usr/local/bin; cat /opt/roots; /opt/id -u") == "old\n1000"
    owner = Owner.of(tmp_path / "containers/work")
    assert owner.containers("--all") and len(owner.volumes()) == len(WRITABLE)
    done = longdesk("rm", "container:work", "--yes", environment={"LONGDESK_HOME": str(tmp_path)})
    assert done.returncode == 0, done.stderr
    assert owner.containers("--all") == owner.volumes() == []


def test_runs_take_turns_at_a_named_one_and_undo_only_their_own_work(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "LOCK_WAIT_S", 0.1)
    a, b = (machine_in(tmp_path, "container:work", run) for run in "ab")
    try:
        a.start()
        a.checkpoint("start")
        sh(a.start(), "echo a > by-a")
        for refused in (b.start, b.delete_named):
            with pytest.raises(UsageError, match="using"):
                refused()
        a.stop()
        sh(b.start(), "cat by-a > by-b")
        b.discard()
        assert sh(a.restore("start"), "ls by-*") == "by-b"
    finally:
        a.discard()
        b.discard()
        a.delete_named()


def test_volumes_follow_their_folder_and_go_with_it(tmp_path):
    with opened(tmp_path, "container") as machine:
        machine.start().files.write("big", bytes(range(256)) * 8192)
        machine.stop()
        owner = Owner.of(machine.settings.folder)
        assert 2 * 2**20 < machine.before_move(tmp_path / "moved") < 9 * 2**20
        machine.settings.folder.rename(tmp_path / "moved")
    assert len(volumes := owner.volumes()) == len(WRITABLE) + 1

    machine.engine.run("volume", "rm", owner.volume("home/user"))
    with pytest.raises(UsageError, match="no longer has"):
        machine_in(tmp_path, "container", "moved").start()
    assert len(owner.volumes()) == len(volumes) - 1

    shutil.rmtree(tmp_path / "moved")
    sweep(tmp_path)
    assert owner.volumes() == []
