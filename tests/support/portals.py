"""GNOME and KDE with their own portals, each from a root of its own, on the far side of SSH."""

import os
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from longdesk.vm.link.ssh import FAR_FOLDER
from tests.support.desk import eventually
from tests.support.hosts import FarSide, _running, free_port, make_key, public_key
from tests.support.wayland import SESSION, far_desktop, logged_in

COMMON = """dbus python3 pipewire wireplumber xdg-desktop-portal at-spi2-core fonts-dejavu-core
libgl1-mesa-dri libegl-mesa0 libglib2.0-bin xwayland mousepad wev procps openssh-server"""
ROOTS = {
    "gnome": "gnome-shell xdg-desktop-portal-gnome mutter-common-bin python3-gi",
    "kde": "kwin-wayland xdg-desktop-portal-kde qt6-wayland linux-image-amd64 iproute2",
}
START = """
export XDG_SESSION_TYPE=wayland WAYLAND_DISPLAY=wayland-0 LIBGL_ALWAYS_SOFTWARE=1
export DBUS_SYSTEM_BUS_ADDRESS=unix:path=/tmp/run/system GSK_RENDERER=cairo
export QT_QUICK_BACKEND=software QT_LINUX_ACCESSIBILITY_ALWAYS_ON=1 XDG_CURRENT_DESKTOP={name}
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
    "kde": START.format(name="KDE")
    + """
mkdir -p ~/.config
printf '[Layout]\\nLayoutList=de,ru\\nUse=true\\n' >~/.config/kxkbrc
env -u WAYLAND_DISPLAY KWIN_COMPOSE=O2 kwin_wayland --virtual --width 1280 --height 800 \\
    --no-lockscreen --socket wayland-0 &
until test -S /tmp/run/wayland-0; do sleep 0.1; done
gdbus call -e -d org.a11y.Bus -o /org/a11y/bus -m org.a11y.Bus.GetAddress
gdbus wait -e org.kde.KWin
gdbus wait -e -a org.freedesktop.portal.Desktop org.freedesktop.portal.Desktop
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


KDE_INIT = """#!/bin/sh
export PATH=/usr/sbin:/usr/bin
mkdir -p /dev/pts /dev/shm /run/sshd /tmp/.X11-unix
mount -t devpts none /dev/pts; mount -t tmpfs none /dev/shm
modprobe -a vgem virtio_net; chmod 666 /dev/dri/* /dev/udmabuf; chmod 1777 /tmp/.X11-unix
ip link set lo up; ip link set eth0 up; ip address add 10.0.2.15/24 dev eth0
useradd -m -s /bin/bash -p '*' user
echo "$KEY_KIND $KEY" >/etc/ssh/user_key
exec /usr/sbin/sshd -D -e -o UsePAM=no -o AuthorizedKeysFile=/etc/ssh/user_key
"""


@contextmanager
def far_kde(folder):
    """KWin shares no screen without a graphics device, so it gets a VM with the kernel's dummy."""
    root, far = root_of("kde"), FarSide(folder / "far", free_port())
    disk = root.with_suffix(".ext4")
    if not disk.exists():
        (root / "start").write_text(KDE_INIT)
        (root / "start").chmod(0o755)
        subprocess.run(["mke2fs", "-qt", "ext4", "-d", root, disk, "3G"], check=True)
    kind, key = make_key(folder / "home/.ssh/id_ed25519").split()
    host_key = public_key(root / "etc/ssh/ssh_host_ed25519_key")
    (folder / "home/.ssh/known_hosts").write_text(f"[127.0.0.1]:{far.port} {host_key}\n")
    boot = f"root=/dev/vda rw init=/start console=ttyS0 net.ifnames=0 KEY_KIND={kind} KEY={key}"
    command = ["qemu-system-x86_64", "-m", "3G", "-smp", "2", "-cpu", "Nehalem", "-nodefaults"]
    command += ["-kernel", *root.glob("boot/vmlinuz-*"), "-initrd", *root.glob("boot/initrd*")]
    command += ["-append", f"{boot} quiet", "-display", "none", "-serial", f"file:{folder}/log"]
    command += ["-drive", f"file={disk},format=raw,if=virtio,snapshot=on"]
    command += ["-nic", f"user,model=virtio,restrict=on,hostfwd=tcp:127.0.0.1:{far.port}-:22"]
    (log := folder / "log").touch()
    with _running(command), pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(folder / "home"))
        eventually(lambda: b"Server listening" in log.read_bytes(), limit=300)
        with logged_in(far, folder, SESSIONS["kde"], limit=300):
            yield far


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


def consenting(far, machine, *controls):
    """Starts the machine, and answers the question that this brings up."""
    with ThreadPoolExecutor() as pool:
        starting = pool.submit(machine.start)
        answer(far, *(controls or ("Allow Remote Interaction:switch", "Share:button")))
        return starting.result()
