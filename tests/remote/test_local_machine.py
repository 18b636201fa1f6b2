import subprocess
import sys
import threading
from contextlib import closing

import psutil
import pytest
from Xlib import XK, X
from Xlib.display import Display
from Xlib.ext.xtest import fake_input

from longdesk.core.errors import UsageError
from tests.support.hosts import local_machine, opened, own_desktop
from tests.support.shell import Executor
from tests.support.stage import eventually

pytestmark = pytest.mark.slow


def agreeing(folder, **settings):
    return opened("local", folder, confirm=lambda question: True, **settings)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_nothing_starts_without_a_yes(tmp_path):
    questions = []
    with own_desktop(tmp_path), opened("local", tmp_path, confirm=questions.append) as machine:
        with pytest.raises(UsageError, match="--machine local"):
            machine.start()
        assert not (tmp_path / "machine").exists()
    assert all(word in questions[0] for word in ("mouse", "keyboard", "Shift"))


def test_the_guest_gets_none_of_our_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_SERVICE", "a-token")
    with local_machine(tmp_path) as machine:
        variables = Executor(machine.start()).output("env")
    assert "DISPLAY=" in variables
    assert "dummy-key" not in variables
    assert "a-token" not in variables


def test_holding_both_shift_keys_stops_it_even_under_a_grab(tmp_path):
    stopped = threading.Event()
    with local_machine(tmp_path, request_stop=stopped.set) as machine, closing(Display()) as user:
        machine.start().desktop().hold("shift", 0.6)
        assert not stopped.is_set()
        user.screen().root.grab_keyboard(False, X.GrabModeAsync, X.GrabModeAsync, X.CurrentTime)
        for key in (XK.XK_Shift_L, XK.XK_Shift_R):
            fake_input(user, X.KeyPress, user.keysym_to_keycode(key))
        user.sync()
        assert stopped.wait(60)


def test_an_action_does_not_let_go_of_the_users_shift_keys(tmp_path):
    stopped = threading.Event()
    with local_machine(tmp_path, request_stop=stopped.set) as machine, closing(Display()) as user:
        desktop = machine.start().desktop()
        desktop.press("F5")
        for key in (XK.XK_Shift_L, XK.XK_Shift_R):
            fake_input(user, X.KeyPress, user.keysym_to_keycode(key))
        user.sync()
        desktop.press("F5")
        assert stopped.wait(60)


def test_points_are_true_across_monitors_and_with_scaled_apps(tmp_path, monkeypatch):
    monkeypatch.setenv("GDK_SCALE", "2")
    with own_desktop(tmp_path, "3200x1200"), agreeing(tmp_path) as machine:
        for name, area in (
            ("left", "1280/340x800/210+0+400"),
            ("*right", "1920/250x1200/160+1280+0"),
        ):
            subprocess.run(["xrandr", "--setmonitor", name, area, "none"], check=True)
        computer = machine.start()
        desktop, executor = computer.desktop(), Executor(computer)
        executor.output("xterm -T red -bg red -geometry 20x5+2500+100 >/dev/null 2>&1 &")
        eventually(lambda: desktop.shot().picture.getpixel((2560, 160))[:3] == (255, 0, 0))
        assert desktop.shot().size == (3200, 1200)
        with closing(Display()) as user:
            for point in ((0, 1199), (1279, 400), (1280, 0), (3199, 1199)):
                desktop.move(*point)
                pointer = user.screen().root.query_pointer()
                assert (pointer.root_x, pointer.root_y) == point


KILLED_HOST = """
import os, pathlib
from tests.remote.test_local_machine import *
with agreeing(pathlib.Path.home()) as machine:
    computer = machine.start()
    computer.desktop().key("ctrl", down=True)
    print(Executor(computer).output("setsid sleep 900 & echo $! $PPID").splitlines()[0], flush=True)
    os.kill(os.getpid(), 9)
"""


def test_a_killed_host_leaves_no_process_and_no_held_key(tmp_path):
    with own_desktop(tmp_path), closing(Display()) as user:
        printed = subprocess.run([sys.executable, "-c", KILLED_HOST], stdout=subprocess.PIPE).stdout
        job, keeper = map(int, printed.split()[-2:])
        eventually(lambda: is_gone(job) and is_gone(keeper) and not any(user.query_keymap()))


def test_stopping_leaves_the_users_own_programs_and_files(tmp_path):
    with local_machine(tmp_path) as machine, subprocess.Popen("cat", stdin=subprocess.PIPE) as own:
        computer = machine.start()
        job = int(Executor(computer).output("touch made; sleep 900 & echo $!").split()[0])
        machine.discard()
        eventually(lambda: is_gone(job))
        assert own.poll() is None
        assert (tmp_path / "home/made").exists()


@pytest.mark.parametrize(
    ("variables", "notice"), [({}, "X display"), ({"XDG_SESSION_TYPE": "wayland"}, "Wayland")]
)
def test_without_a_screen_it_says_why_and_has_a_shell(home, monkeypatch, variables, notice):
    monkeypatch.delenv("XDG_SESSION_TYPE", raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    notices = []
    with agreeing(home, notify=notices.append) as machine:
        computer = machine.start()
        assert not computer.has_screen
        assert computer.shell.run("pwd", timeout=60).stdout == f"{home}\n"
        assert notice in machine.description
    assert notice in notices[0]
