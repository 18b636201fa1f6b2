"""Real Wayland desktops: a headless sway, here or on the far side of SSH."""

import os
import re
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.desk import eventually
from tests.support.hosts import _running, far_side, opened

HEADLESS = {"WLR_BACKENDS": "headless", "WLR_RENDERER": "pixman", "WLR_LIBINPUT_NO_DEVICES": "1"}
SWAY_CONFIG = """
xwayland disable
swaybg_command -
default_border none
focus_follows_mouse no
output * resolution 1280x800
input * xkb_layout ru,de
exec touch "$XDG_RUNTIME_DIR/up"
exec sh -c 'exec tail -f --pid="$(basename "$SWAYSOCK" | cut -d. -f3)" /dev/null'
"""
NOT_ROOT = ("unshare", "--map-user=1000", "--map-group=1000")
CHROMIUM = ["--ro-bind-try", "/etc/chromium.d", "/etc/chromium.d"]
SESSION = "export XDG_RUNTIME_DIR=/tmp/run DBUS_SESSION_BUS_ADDRESS=unix:path=/tmp/run/bus"
SWAYMSG = 'swaymsg -s "$XDG_RUNTIME_DIR"/sway-ipc.*'


@contextmanager
def own_sway(folder):
    """Makes a new compositor and home folder this process's own. Yields the compositor."""
    (folder / "home/Desktop").mkdir(parents=True)
    (folder / "sway").write_text(SWAY_CONFIG)
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("XDG_", "DISPLAY"))]:
            patch.delenv(name)
        patch.setenv("HOME", str(folder / "home"))
        patch.setenv("XDG_RUNTIME_DIR", str(folder))
        patch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={folder}/bus")
        bus = ["dbus-daemon", "--session", "--nofork", f"--address=unix:path={folder}/bus"]
        quiet = {"stdout": subprocess.DEVNULL}
        sway = [*NOT_ROOT, "sway", "--config", folder / "sway"]
        with _running(bus, **quiet), _running(sway, env=os.environ | HEADLESS, **quiet) as process:
            eventually(lambda: (folder / "up").exists() and (folder / "bus").exists())
            patch.setenv("WAYLAND_DISPLAY", "wayland-1")
            yield process


@contextmanager
def logged_in(far, folder, script, limit=60):
    """`script` starts a desktop there, and makes `up` in its runtime folder."""
    with opened(f"{far.address}?display=none", folder / "user") as machine:
        user = far.user = machine.start()
        user.files.write(".sway", SWAY_CONFIG.encode())
        user.files.write(".session", script.encode())
        user.shell.launch(
            f"mkdir -m 700 /tmp/run; {SESSION} LANG=C.UTF-8; unset DISPLAY SSH_CONNECTION\n"
            "exec sh ~/.session >~/.session.log 2>&1"
        )
        eventually(lambda: user.shell.run("ls /tmp/run/up", timeout=60).exit_code, 0, limit)
        yield far


@contextmanager
def far_desktop(folder, script, mounts):
    with far_side(folder, desktops=0, mounts=mounts) as far, pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(folder / "home"))
        far.befriend(folder / "home")
        with logged_in(far, folder, script):
            yield far


def far_sway(folder):
    variables = " ".join(f"{name}={value}" for name, value in HEADLESS.items())
    bus = "dbus-daemon --session --fork --address=$DBUS_SESSION_BUS_ADDRESS"
    return far_desktop(folder, f"{bus}\n{variables} exec sway --config ~/.sway", CHROMIUM)


class Events:
    """What wev is sent."""

    def __init__(self, desk):
        self.desk = desk
        desk.sh("rm -f ~/.events")
        desk.computer.shell.launch("echo $$ >~/.wev; exec stdbuf -oL wev >>~/.events")
        eventually(lambda: "wl_keyboard] enter" in desk.sh("cat ~/.events || true"))
        desk.desktop.settle()
        self.clear()

    def clear(self):
        self.desk.sh(": >~/.events")

    def find(self, pattern):
        return re.findall(pattern, self.desk.sh("cat ~/.events"))

    def buttons(self):
        """Each as its name, whether it went down, and where the pointer was in the window."""
        found, place = [], None
        pattern = r"x, y: ([-\d.]+), ([-\d.]+)|button: \d+ \((\w+)\), state: (\d)"
        for x, y, button, state in self.find(pattern):
            if button:
                found.append((button, state == "1", place))
            else:
                place = float(x), float(y)
        return found

    def symbols(self):
        return self.find(r"state: 1 \(pressed\)\s+sym: (\S+)")
