"""GNOME with its own portal, from a root of its own, on the far side of SSH."""

import os
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from longdesk.vm.link.ssh import FAR_FOLDER
from tests.support.desk import eventually
from tests.support.wayland import SESSION, far_desktop

COMMON = """dbus python3 pipewire wireplumber xdg-desktop-portal at-spi2-core fonts-dejavu-core
libgl1-mesa-dri libegl-mesa0 libglib2.0-bin xwayland mousepad wev procps openssh-server"""
ROOTS = {
    "gnome": "gnome-shell xdg-desktop-portal-gnome mutter-common-bin python3-gi",
}
START = """
export XDG_SESSION_TYPE=wayland WAYLAND_DISPLAY=wayland-0 LIBGL_ALWAYS_SOFTWARE=1
export DBUS_SYSTEM_BUS_ADDRESS=unix:path=/tmp/run/system GSK_RENDERER=cairo
export XDG_CURRENT_DESKTOP={name}
for bus in $DBUS_SYSTEM_BUS_ADDRESS $DBUS_SESSION_BUS_ADDRESS; do
    dbus-daemon --session --fork --address=$bus
done
chmod 1777 /tmp/.X11-unix
pipewire &
until test -S /tmp/run/pipewire-0; do sleep 0.1; done
wireplumber &
"""
SESSIONS = {
    "gnome": START.format(name="GNOME")
    + """
gsettings set org.gnome.desktop.interface enable-animations false
gsettings set org.gnome.shell welcome-dialog-last-shown-version 999
gsettings set org.gnome.mutter experimental-features "['scale-monitor-framebuffer']"
gsettings set org.gnome.desktop.input-sources sources "[('xkb', 'de'), ('xkb', 'ru')]"
env -u WAYLAND_DISPLAY gnome-shell --headless --virtual-monitor 1280x800 $MORE &
shell="gdbus call -e -d org.gnome.Shell -o /org/gnome/Shell -m org.freedesktop.DBus.Properties"
overview() { $shell.Get org.gnome.Shell OverviewActive 2>&1 | grep -q "<$1>"; }
until overview true; do sleep 0.2; done
until overview false; do $shell.Set org.gnome.Shell OverviewActive '<false>'; sleep 0.2; done
export DISPLAY=$(grep -oP 'public X11 display \\K:\\d+' ~/.session.log)
export XAUTHORITY=$(echo /tmp/run/.mutter-Xwaylandauth.*)
touch /tmp/run/up
exec sleep infinity
""",
}


def root_of(desktop):
    """Built once, by root, into the cache."""
    root = Path(os.environ["XDG_CACHE_HOME"], "longdesk-tests", desktop)
    if not root.exists():
        packages, partial = ROOTS[desktop], root.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.parent.mkdir(parents=True, exist_ok=True)
        include = f"--include={','.join(f'{COMMON} {packages}'.split())}"
        subprocess.run(["mmdebstrap", "--variant=apt", include, "trixie", partial], check=True)
        partial.rename(root)
    return root


def far_gnome(folder, more=""):
    root = root_of("gnome")
    shared = "usr etc/alternatives etc/fonts etc/xdg etc/ld.so.cache".split()
    mounts = [word for path in shared for word in ("--ro-bind", root / path, f"/{path}")]
    mounts += ["--ro-bind", "/sys/fs/cgroup", "/sys/fs/cgroup"]  # or GNOME gives up on Xwayland
    return far_desktop(folder, f"MORE='{more}'\n{SESSIONS['gnome']}", mounts)


USER = """
import sys, time
from longdesk_guest.desktop import accessibility as a11y
from longdesk_guest.operations import Call

pressed = set()

def controls(bus, node):
    yield node, bus.one(node.get("Accessible.Name")), bus.one(node.ask("Accessible.GetRoleName"))
    for child in bus.children([node])[0]:
        yield from controls(bus, child)

def press(bus, wanted):
    for app in bus.apps():
        if "portal" in (bus.one(app.get("Accessible.Name")) or "").lower():
            for node, name, role in controls(bus, app):
                fits = f"{name}:{role}" == wanted and node not in pressed
                if fits and bus.one(node.ask("Action.DoAction", "i", 0)):
                    pressed.add(node)
                    return True

with a11y.connect(Call().pace) as bus:
    for wanted in sys.argv[1:]:
        assert Call().pace.until(lambda: press(bus, wanted), 280), wanted
        time.sleep(0.5)
"""


def as_user(far, command, stdin=b""):
    done = far.user.shell.run(f"{SESSION}; {command}", timeout=300, stdin=stdin)
    assert done.exit_code == 0, done.stderr
    return done.stdout


def answer(far, *controls):
    """Uses these controls of the portal's dialog, as someone with a screen reader would."""
    bundle = f"$(ls -d {FAR_FOLDER}/guest-*/ | head -1)"
    as_user(far, f"PYTHONPATH={bundle} python3 - {shlex.join(controls)}", USER.encode())


def consenting(far, machine, *controls, once=lambda: True):
    """Starts the machine, and answers the question that this brings up."""
    with ThreadPoolExecutor() as pool:
        starting = pool.submit(machine.start)
        eventually(once)
        answer(far, *(controls or ("Allow Remote Interaction:switch", "Share:button")))
        return starting.result()
