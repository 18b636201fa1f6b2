"""What every kind of machine must do, as far as its abilities say that it can."""

import select
import socket
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from longdesk.core.errors import MachineError, MachineLost, ToolError
from longdesk.vm.machines.container.volumes import Owner
from longdesk.vm.machines.machine import Abilities
from tests.support.containers import use_engine
from tests.support.hosts import local_machine, ssh_machine
from tests.support.stage import all_gone, eventually
from tests.support.vms import REPOSITORY, clock_error, ensure_image, machine_in, opened, sh

pytestmark = pytest.mark.slow

ABILITIES = {
    "sandbox": Abilities(confined=True, checkpoints=True, root=False),
    "container": Abilities(confined=True, checkpoints=True, root=False),
    "qemu": Abilities(confined=True, checkpoints=True, root=True),
    "ssh": Abilities(confined=False, checkpoints=False, root=False),
    "local": Abilities(confined=False, checkpoints=False, root=False),
}
CONFINED = [kind for kind, can in ABILITIES.items() if can.confined]
UNCONFINED = [kind for kind in ABILITIES if kind not in CONFINED]
# Like an editor with unsaved work, it saves all the time, and also when it is told to end.
EAGER_SAVER = "trap 'echo late > draft' TERM HUP; while :; do echo late > draft; sleep 0.2; done"
OWNER = """
import sys, time
from pathlib import Path
from tests.support.vms import machine_in

machine = machine_in(Path(sys.argv[1]), sys.argv[2])
machine.start().files.write("last-words", b"kept")
print("started", flush=True)
time.sleep(3600)
"""


@pytest.fixture(autouse=True)
def engine(request, monkeypatch):
    if "container" in request.node.name:
        use_engine(monkeypatch)


@contextmanager
def machine_of(kind, folder):
    if kind == "qemu":
        ensure_image()
    hosts = {"ssh": ssh_machine, "local": local_machine}
    with hosts[kind](folder) if kind in hosts else opened(folder, kind) as machine:
        machine.check()
        yield machine


def check_files(computer):
    name, data = "Desktop/naïve 'name'/日本語.bin", bytes(range(256)) * 1200
    computer.files.write(name, data)
    assert computer.files.read(f"~/{name}") == data
    assert computer.files.stat(name).size == len(data)
    assert sh(computer, "cat Desktop/na*/*.bin | wc -c") == str(len(data))
    with pytest.raises(ToolError):
        computer.files.read("no such file")


def check_shell(computer):
    done = computer.shell.run("cat; pwd; echo é >&2; exit 3", stdin=b"in\n", timeout=60)
    assert (done.exit_code, done.stdout, done.stderr) == (3, f"in\n{computer.home}\n", "é\n")
    assert computer.shell.run("sleep 999", timeout=0.1).timed_out
    assert clock_error(lambda: sh(computer, "date +%s.%N")) < 5


def check_screen(computer):
    assert computer.has_screen
    desktop = computer.desktop()
    before = desktop.shot().picture
    assert before.size == (1280, 800)
    computer.shell.launch("cd; xterm -T contract -e sh -c 'head -n 1 > typed'")
    eventually(lambda: "contract" in [window.title for window in desktop.windows()], 600)
    left, top, width, height = desktop.window("contract").box
    desktop.click((left + width // 2, top + height // 2))
    eventually(lambda: desktop.shot().picture.tobytes() != before.tobytes())
    eventually(lambda: computer.files.stat("typed").kind == "file")
    desktop.type("Hello <b> 42\n")
    assert eventually(lambda: computer.files.read("typed")) == b"Hello <b> 42\n"


def check_confinement(computer, secret_file):
    assert computer.files.stat(str(secret_file)).kind == "missing"
    assert "PRIVATE" not in sh(computer, "env")
    cards = psutil.net_if_addrs().values()
    hosts_own = {it.address for card in cards for it in card if it.family == socket.AF_INET}
    with socket.create_server(("0.0.0.0", 0)) as service:
        for address in hosts_own:
            computer.shell.run(f": > /dev/tcp/{address}/{service.getsockname()[1]}", timeout=10)
        assert select.select([service], [], [], 0)[0] == [], "it reached its host"


# One test for each kind, since a VM is too dear to start for every check.
@pytest.mark.parametrize("kind", ABILITIES)
def test_files_shell_and_screen_work_until_it_is_stopped(kind, tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_ONLY", "PRIVATE")
    (tmp_path / "secret").touch()
    with machine_of(kind, tmp_path) as machine:
        assert machine.abilities == ABILITIES[kind]
        computer = machine.start()
        assert machine.start() is computer and machine.description
        check_files(computer)
        check_shell(computer)
        check_screen(computer)
        if machine.abilities.confined:
            check_confinement(computer, tmp_path / "secret")
            root = computer.shell.run("sudo -n id -u", timeout=60).stdout == "0\n"
            assert root == machine.abilities.root
        machine.stop()
        machine.stop()
        with pytest.raises(MachineLost):
            computer.files.stat("~")


@pytest.mark.parametrize("kind", CONFINED)
def test_going_back_restores_the_disk_and_no_open_app_saves_over_it(kind, tmp_path):
    with machine_of(kind, tmp_path) as machine:
        computer = machine.start()
        computer.files.write("draft", b"replaced by the next checkpoint of this name")
        machine.checkpoint("after-1")
        sh(computer, "echo early > draft; echo kept > /tmp/kept; ln -s draft link")
        machine.checkpoint("after-1")
        sh(computer, "rm /tmp/kept link; mkdir new")
        computer.shell.launch(f"cd; {EAGER_SAVER}")
        eventually(lambda: computer.files.read("draft") == b"late\n")
        machine.checkpoint("after-2")
        then = [
            machine.read_checkpoint(name, path, 99)
            for name in ("after-1", "after-2")
            for path in ("/home/user/link", "/tmp/kept")
        ]
        assert then == [b"early\n", b"kept\n", None, None]
        with pytest.raises(ToolError, match="limit"):
            machine.read_checkpoint("after-1", "/home/user/draft", 3)
        assert "echo late" in sh(computer, "ps -eww -o args")
        with pytest.raises(MachineError, match="after-9"):
            machine.restore("after-9")

        computer = machine.restore("after-1")
        assert "echo late" not in sh(computer, "ps -eww -o args")
        assert sh(computer, "cat draft /tmp/kept; readlink link") == "early\nkept\ndraft"
        assert computer.files.stat("new").kind == "missing"
        assert clock_error(lambda: sh(computer, "date +%s.%N")) < 5
        assert computer.desktop().windows() == []
    assert not (tmp_path / "machine").exists()


@pytest.mark.parametrize("kind", CONFINED)
def test_a_killed_owner_leaves_no_process_and_loses_no_file(kind, tmp_path):
    if kind == "qemu":
        ensure_image()
    command = [sys.executable, "-c", OWNER, tmp_path, kind]
    with subprocess.Popen(command, cwd=REPOSITORY, stdout=subprocess.PIPE) as owner:
        try:
            assert owner.stdout.readline() == b"started\n"
            family = psutil.Process(owner.pid).children(recursive=True)
        finally:
            owner.kill()
    assert len(family) >= 2
    eventually(lambda: all_gone(family))
    if kind == "container":
        eventually(lambda: not Owner.of(tmp_path / "machine").containers("--all"))
    resumed, others = machine_in(tmp_path, kind), set(psutil.Process().children(recursive=True))
    try:
        assert resumed.start().files.read("last-words") == b"kept"
        family = set(psutil.Process().children(recursive=True)) - others
    finally:
        resumed.discard()
    assert family and all_gone(family) and not (tmp_path / "machine").exists()


@pytest.mark.parametrize("kind", UNCONFINED)
def test_someone_elses_computer_is_never_rolled_back_or_emptied(kind, tmp_path):
    with machine_of(kind, tmp_path) as machine:
        machine.start().files.write("mine", b"kept")
        for action in (machine.checkpoint, machine.restore):
            with pytest.raises(MachineError, match="no checkpoints"):
                action("after-1")
        machine.discard()
        assert machine.start().files.read("mine") == b"kept"


def test_the_table_in_the_docs_says_the_same():
    lines = (REPOSITORY / "docs/machines.md").read_text().splitlines()
    rows = {cells[1].strip(): cells[2:-2] for line in lines if len(cells := line.split("|")) == 9}
    for title, field in {
        "Confined": "confined",
        "Checkpoints": "checkpoints",
        "Root": "root",
    }.items():
        said = [cell.strip().startswith("yes") for cell in rows[title]]
        assert said == [getattr(can, field) for can in ABILITIES.values()], title
