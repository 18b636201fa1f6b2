"""Going back to a checkpoint on a VM with no boot, and knowing when that will not do."""

from functools import partial

import pytest

from longdesk.vm.machines.qemu import rewinding
from tests.support.stage import eventually
from tests.support.vms import opened, sh

FILES = r"""
mkdir -p tree/empty 'tree/a b' kind; echo one > 'tree/a b/grün'
echo two > "$(printf 'tree/\377\nx')"
echo run > tree/script; chmod 4750 tree/script; touch -d '2001-02-03 04:05:06.789' tree/script
ln -s /etc tree/link; echo inner > kind/inner; echo plain > plain; echo same > same
sudo install -m 600 -g 4 plain /opt/roots
"""
DAMAGE = """
mv tree moved; rm -r kind plain; ln -s /etc kind; mkdir -p plain/deep; mkfifo pipe
chmod 700 Desktop
touch -r same /tmp/when; echo SAME > same; touch -r /tmp/when same; sudo rm /opt/roots
sudo setsid sh -c 'while :; do echo late > /opt/roots; sleep 0.1; done' >/dev/null 2>&1 &
"""
STATE = """
sudo find /home /opt /tmp /etc/passwd -printf '%p %y %m %U:%G %T@ %l\\n' -type f -exec md5sum {} + |
    LC_ALL=C sort | cat -v
"""
optional = partial(pytest.param, marks=pytest.mark.optional)


@pytest.fixture(scope="module")
def machine(image, tmp_path_factory):
    with opened(tmp_path_factory.mktemp("rewinding"), "qemu") as machine:
        yield machine


def test_every_kind_of_change_is_undone_with_no_boot(machine):
    computer = machine.start()
    sh(computer, FILES)
    before = sh(computer, f"cat /proc/sys/kernel/random/boot_id; {STATE}")
    machine.checkpoint("early")
    sh(computer, DAMAGE)
    eventually(lambda: computer.files.stat("/opt/roots").kind == "file")
    machine.checkpoint("late")
    computer = machine.restore("early")
    assert sh(computer, f"cat /proc/sys/kernel/random/boot_id; {STATE}") == before
    assert "echo late" not in sh(computer, "ps -eww -o args")
    assert len(machine._vm.snapshots()) == 2


@pytest.mark.parametrize(
    ("change", "undo"),
    [
        ("echo '# more' | sudo tee -a /etc/hosts", "true"),
        optional("sudo rm /usr/bin/zcmp", "true"),
        optional("ln same twin", "rm twin"),
        optional("sudo mount -t tmpfs none Downloads", "sudo umount Downloads"),
        ("sudo systemd-run -q --unit saver sleep 999", "sudo systemctl stop saver"),
    ],
)
def test_what_only_a_boot_undoes_is_left_to_it(machine, change, undo):
    computer = machine.start()
    sh(computer, "touch same")
    machine.checkpoint("before")
    sh(computer, change)
    assert not rewinding.rewind(machine._vm, f"{machine._prefix}before", "scratch")
    sh(computer, undo)
