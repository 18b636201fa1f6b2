"""The guest program on a bare machine: only Python and X, and either Xlib."""

import io
import os
import shutil
import signal
import socket
import subprocess
import sys
import tarfile
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

from longdesk.agent.jobs.osworld.actions import GuestActions
from longdesk.core.errors import MachineLost, ToolError
from longdesk.vm.computer import Computer
from longdesk.vm.link import Link, bundle
from tests.support.desk import eventually

pytestmark = pytest.mark.slow

XLIBS = {"0.15": "python3-Xlib==0.15", "0.33": "python-xlib==0.33"}
ON_THE_HOST = """
import os, sys, threading
sys.path.insert(0, sys.argv[1])
import Xlib
from longdesk.vm.guest.discovery import examine
from longdesk.vm.machines.local.stop_keys import StopKeys
state, stop = examine(os.environ["DISPLAY"]), threading.Event()
StopKeys(stop.set)
print("%d.%d" % Xlib.__version__, state, stop.wait(30))
"""


def unpack(folder, xlib):
    with tarfile.open(fileobj=io.BytesIO(bundle.archive())) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)
        tar.extractall(folder)
    installed = Path(__file__).parents[2] / ".cache" / f"xlib-{xlib}"
    if not (installed / "Xlib").exists():
        install = [Path(sys.executable).with_name("uv"), "pip", "install", "--quiet", "--no-deps"]
        environment = {**os.environ, "HOME": os.environ["LONGDESK_TEST_REAL_HOME"]}
        where = ["--python", sys.executable, "--target", installed]
        subprocess.run([*install, *where, XLIBS[xlib]], env=environment, check=True)
    shutil.copytree(installed / "Xlib", folder / "Xlib", dirs_exist_ok=True)
    (folder / "tkinter.py").write_text("raise ImportError('no tkinter')")


class Bare:
    """An X server and a guest program that has an empty home and finds no other program."""

    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.display = ""

    def run(self, *command, **options):
        environment = {"PATH": os.defpath, "LANG": "C.UTF-8", "HOME": str(self.folder)}
        options.setdefault("env", {**environment, "DISPLAY": self.display})
        process = subprocess.Popen(command, cwd=self.folder, **options)
        self.stack.callback(process.wait)
        self.stack.callback(process.terminate)
        return process

    def start_x(self, depth=24, manager=True):
        options = ["-displayfd", "1", "-noreset", "-nolisten", "tcp"]
        screen = f"800x600x{depth}"
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.server = self.run("Xvfb", "-screen", "0", screen, *options, **streams)
        with self.server.stdout as told:
            self.display = f":{int(told.readline())}"
        if manager:
            mark = self.folder / f"managed{self.display}"
            self.run("openbox", "--startup", f"touch {mark}", stderr=subprocess.DEVNULL)
            eventually(mark.exists)

    def guest(self, xlib="0.33"):
        unpack(self.folder / "bundle", xlib)
        self.ours, theirs = socket.socketpair()
        _, *arguments = bundle.command(str(self.folder / "bundle"), "stdio")
        environment = {"PATH": "/nowhere", "HOME": str(self.folder), "DISPLAY": self.display}
        with theirs:
            streams = {"stdin": theirs, "stdout": theirs}
            self.run(sys.executable, "-S", *arguments, env=environment, **streams)
        self.link = Link(lambda: self.ours)
        self.stack.callback(self.link.close)
        return Computer(self.link).desktop()

    def terminal(self, desktop, title):
        typed = self.folder / f"{title}.txt"
        self.run("xterm", "-T", title, "-bg", "#00ff00", "-e", "sh", "-c", f"cat >{typed}")
        eventually(lambda: [one.title for one in desktop.windows() if one.active], [title])
        eventually(typed.exists)
        return typed

    def output(self, *command):
        return self.run(*command, stdout=subprocess.PIPE, text=True).communicate()[0]


@pytest.fixture
def bare(tmp_path):
    with ExitStack() as stack:
        yield Bare(tmp_path, stack)


@pytest.mark.parametrize(("xlib", "depth"), [("0.15", 24), ("0.33", 24), ("0.15", 16)])
def test_everything_works_with_either_xlib_and_nothing_else(bare, xlib, depth):
    bare.start_x(depth)
    desktop = bare.guest(xlib)
    typed = bare.terminal(desktop, "café")
    bare.run("sh", "-c", "printf 'kept é' | xclip -quiet -selection clipboard >/dev/null 2>&1")
    eventually(lambda: bare.output("xclip", "-o", "-selection", "clipboard"), "kept é")
    bare.terminal(desktop, "日本語")
    desktop.focus("café")
    left, top, *_ = desktop.window("café").box
    desktop.click((left + 50, top + 50))
    desktop.press("Caps_Lock")
    desktop.type("Hello <a>\n日本語 é\n")
    eventually(typed.read_text, "Hello <a>\n日本語 é\n")
    assert bare.output("xclip", "-o", "-selection", "clipboard") == "kept é"
    assert desktop.shot(settled=True).picture.getpixel((left + 90, top + 90)) == (0, 255, 0)
    assert desktop.next_shot(0.1) is None
    threading.Timer(0.3, bare.run, ["xsetroot", "-solid", "blue"]).start()
    assert desktop.next_shot(60).changed
    assert desktop.window_picture("日本語").getpixel((90, 90)) == (0, 255, 0)
    with pytest.raises(ToolError, match="no accessibility bus"):
        desktop.view("café")


@pytest.mark.parametrize("xlib", XLIBS)
def test_the_display_is_found_and_the_stop_keys_work_with_either_xlib(bare, xlib):
    bare.start_x()
    desktop = bare.guest(xlib)
    desktop.key("Shift_L", down=True)
    desktop.key("Shift_R", down=True)
    found = bare.output(sys.executable, "-c", ON_THE_HOST, str(bare.folder / "bundle"))
    assert found == f"{xlib} managed True\n"


@pytest.mark.parametrize("xlib", XLIBS)
def test_xwayland_is_recognised_with_either_xlib(bare, xlib):
    unpack(bare.folder / "bundle", xlib)
    (runtime := bare.folder / "run").mkdir(mode=0o700)
    session = {"PATH": os.defpath, "XDG_RUNTIME_DIR": str(runtime), "WAYLAND_DISPLAY": "w"}
    bare.run("weston", "--backend=headless-backend.so", "--socket=w", "--no-config", env=session)
    eventually((runtime / "w").exists)
    with bare.run(
        "Xwayland", "-displayfd", "1", env=session, stdout=subprocess.PIPE
    ).stdout as told:
        display = f":{int(told.readline())}"
    ask = f"from longdesk_guest.discovery import examine; print(examine({display!r}))"
    ask = f"import sys; sys.path.insert(0, 'bundle'); {ask}"
    assert bare.output(sys.executable, "-Sc", ask) == "wayland\n"


@pytest.mark.parametrize("xlib", XLIBS)
def test_an_osworld_command_has_pyautogui_with_either_xlib(bare, xlib):
    bare.start_x(manager=False)
    bare.guest(xlib)
    guest = GuestActions(Computer(bare.link))
    guest.settle = lambda: None  # On the host's own process table it would wait for other tests.
    done = guest.execute(["python", "-Sc", "import pyautogui; print(*pyautogui.size())"])
    assert (done.stdout, done.stderr) == ("800 600\n", "")


def test_no_display_is_a_clear_message(bare):
    with pytest.raises(ToolError, match="no screen"):
        bare.guest().screenshot()


def test_no_window_manager_is_an_error_and_not_an_empty_list(bare):
    bare.start_x(manager=False)
    desktop = bare.guest()
    with pytest.raises(ToolError, match="No window manager"):
        desktop.windows()
    assert desktop.screenshot().width == 800


def test_only_our_own_display_is_touched(bare):
    bare.start_x()
    other, other_server = bare.display, bare.server
    bare.start_x()
    other_server.send_signal(signal.SIGSTOP)  # whoever connects to it now hangs
    bare.stack.callback(other_server.send_signal, signal.SIGCONT)
    desktop = bare.guest()
    bare.terminal(desktop, "ours")
    desktop.move(12, 34)
    assert bare.display != other
    assert bare.output("xdotool", "getmouselocation").startswith("x:12 y:34")


@pytest.mark.parametrize("xlib", XLIBS)
@pytest.mark.parametrize("action", ["screenshot", "windows", "click"])
def test_a_dead_x_server_is_a_lost_machine(bare, xlib, action):
    bare.start_x(manager=False)
    desktop = bare.guest(xlib)
    desktop.click((5, 5))
    bare.server.terminate()
    bare.server.wait()
    for _ in range(2):
        with pytest.raises(MachineLost, match="display"):
            getattr(desktop, action)()


def test_keys_and_buttons_are_released_when_the_host_goes_away(bare):
    bare.start_x(manager=False)
    desktop = bare.guest()
    desktop.key("Shift", down=True)
    desktop.button("left", down=True)
    ask = "from Xlib.display import Display; print(Display().screen().root.query_pointer().mask)"
    (bare.folder / ".Xauthority").touch()

    def held():
        return int(bare.output(sys.executable, "-c", ask).split()[-1])

    assert held() == 0x101
    bare.ours.shutdown(socket.SHUT_RDWR)
    eventually(held, 0)
