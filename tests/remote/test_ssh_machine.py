import os
import subprocess
import sys

import pytest

from longdesk.core.errors import MachineError, UsageError
from tests.support.hosts import far_side, opened
from tests.support.shell import Executor
from tests.support.stage import eventually
from tests.support.watching import running

pytestmark = pytest.mark.slow


def output(computer, command):
    done = computer.shell.run(command, timeout=60)
    assert done.exit_code == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture
def far(home, tmp_path):
    with far_side(tmp_path) as far:
        far.befriend(home)
        yield far


def test_it_finds_the_display_and_drives_it_with_nothing_installed(far, home):
    with opened(far.address, home) as machine:
        computer = machine.start()
        assert output(computer, "echo $DISPLAY") == far.displays[0]
        assert output(computer, "echo $DBUS_SESSION_BUS_ADDRESS").startswith("unix:")
        computer.shell.launch("xterm -T far -e sh -c 'head -1 > typed'")
        desktop = computer.desktop()
        eventually(desktop.windows)
        desktop.focus("far")
        desktop.type("café <ok>\n")
        eventually(lambda: not desktop.windows())
        assert (far.home / "typed").read_text() == "café <ok>\n"
        assert desktop.shot().size == (1280, 800)
    assert [path.name[:6] for path in (far.home / ".local/share/longdesk").iterdir()] == ["guest-"]


def test_stopping_ends_only_an_unfinished_episode(far, home):
    with opened(far.address, home) as machine:
        computer = machine.start()
        finished = Executor(computer)
        finished.output("sleep 9001 &")
        finished.toolbox.close(finished=True)
        Executor(computer).output("setsid sleep 9002 &")
        with opened(far.address, home / "another run") as neighbour:
            Executor(neighbour.start()).output("sleep 9003 &")
            machine.stop()
            computer = neighbour.start()
            eventually(lambda: not running(computer, "sleep 9002"))
            assert running(computer, "sleep 9001")
            assert running(computer, "sleep 9003")
            assert output(computer, "ps -eo comm= | grep -cx -e Xvfb -e openbox") == "2"


KILLED_HOST = """
import os, pathlib, sys
from tests.support.hosts import opened
from tests.support.shell import Executor
with opened(sys.argv[1], pathlib.Path.home()) as machine:
    executor = Executor(machine.start())
    executor.output("(trap '' TERM; env -i setsid sleep 9004 &)")
    print(executor.tag, flush=True)
    os.kill(os.getpid(), 9)
"""


@pytest.mark.parametrize("resumed", [True, False])
def test_a_killed_host_leaves_no_orphan(headless, home, resumed):
    headless.befriend(home)
    killed = [sys.executable, "-c", KILLED_HOST, headless.address]
    tag = subprocess.run(killed, stdout=subprocess.PIPE, text=True).stdout.strip()
    assert tag
    with opened(headless.address, home if resumed else home / "onlooker") as machine:
        computer = machine.start()
        if resumed:
            computer.shell.end_processes(tag)
            assert not running(computer, "sleep 9004")
        eventually(lambda: not running(computer, "sleep 9004"))


def test_without_a_display_it_says_so_and_has_a_shell(headless, home):
    headless.befriend(home)
    notices = []
    with opened(headless.address, home, notify=notices.append) as machine:
        computer = machine.start()
        assert not computer.has_screen
        assert "cli" in machine.description
        assert Executor(computer).output("whoami") == "user"
    assert "X display" in notices[0]


def test_a_display_is_never_guessed(home, tmp_path):
    with far_side(tmp_path, desktops=2) as far:
        far.befriend(home)
        with opened(far.address, home) as machine, pytest.raises(UsageError, match="several"):
            machine.check()
        for display in far.displays:
            with opened(f"{far.address}?display={display}", home) as machine:
                assert output(machine.start(), "xrandr >/dev/null && echo $DISPLAY") == display
        with opened(f"{far.address}?display=none", home) as machine:
            assert not machine.start().has_screen


def test_a_closed_compositor_is_named_and_its_x_server_is_not_taken_for_the_desktop(home, tmp_path):
    with far_side(tmp_path, desktops=0) as far:
        far.befriend(home)
        with opened(far.address, home) as machine:
            machine.start().shell.launch(
                "mkdir -m 700 /tmp/run; export XDG_RUNTIME_DIR=/tmp/run WAYLAND_DISPLAY=w\n"
                "weston --backend=headless-backend.so --socket=w --no-config &\n"
                "until test -S /tmp/run/w; do sleep 0.05; done\n"
                "Xwayland -noreset -displayfd 3 3>~/.displays &\n"
                "until test -s ~/.displays; do sleep 0.05; done\n"
                "unset WAYLAND_DISPLAY; DISPLAY=:$(cat ~/.displays) openbox --startup 'touch up'",
            )
            eventually((far.home / "up").exists)
        notices = []
        with opened(far.address, home, notify=notices.append) as machine:
            assert not machine.start().has_screen
        assert "Wayland" in notices[0]
        with (
            opened(f"{far.address}?display={far.displays[0]}", home) as machine,
            pytest.raises(UsageError, match="Wayland"),
        ):
            machine.check()


def test_a_machine_without_python_is_one_clear_line(home, tmp_path):
    with far_side(tmp_path, desktops=0) as far:
        far.befriend(home)
        (far.home / ".bashrc").write_text("PATH=/nowhere\n")
        with opened(far.address, home) as machine, pytest.raises(MachineError, match="no python3"):
            machine.check()


def test_a_folder_that_cannot_be_written_is_one_clear_line(home, tmp_path):
    with far_side(tmp_path, desktops=0) as far:
        far.befriend(home)
        (far.home / ".local").touch()
        with opened(far.address, home) as machine, pytest.raises(MachineError) as failure:
            machine.check()
        assert "Not a directory" in str(failure.value)
        assert os.linesep not in str(failure.value)
