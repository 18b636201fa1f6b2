"""Real VNC servers on loopback: TigerVNC with a terminal, and QEMU with a guest of 14 bytes."""

import os
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.hosts import _running, free_port
from tests.support.stage import eventually

PASSWORD = "sëcret-and-long"
XVNC = "Xtigervnc -displayfd 1 -geometry 1280x800 -depth 24 -noreset -localhost".split()
# It writes ">", and then each key that the BIOS reads, to the debug port and the screen.
ECHOING_BOOT_SECTOR = (
    bytes.fromhex("b03e e6e9 b40e cd10 31c0 cd16 ebf4").ljust(510, b"\0") + b"U\xaa"
)


@dataclass
class Screen:
    port: int
    record: Path
    """Of the bytes that its one program has read from the keyboard."""
    display: str = ""
    seen: int = 0

    @property
    def address(self):
        return f"vnc://127.0.0.1:{self.port}"

    def typed(self, ending="\n"):
        """Since the last time, once it ends so."""
        eventually(lambda: self.record.read_bytes()[self.seen :].endswith(ending.encode()))
        news = self.record.read_bytes()[self.seen :]
        self.seen += len(news)
        return news.decode()

    def run(self, *command, **options):
        variables = {**os.environ, "DISPLAY": self.display}
        return subprocess.run(command, env=variables, check=True, **options).stdout


def password_file(path, *passwords):
    """The second is for viewing only."""
    text = "".join(f"{each}\n" for each in passwords).encode()
    path.write_bytes(subprocess.check_output(["tigervncpasswd", "-f"], input=text))
    return path


@contextmanager
def tigervnc(folder, *options, port=0, terminal=True):
    folder.mkdir(exist_ok=True)
    screen = Screen(port or free_port(), folder / "typed")
    screen.record.write_bytes(b"")
    command = [*XVNC, "-rfbport", str(screen.port), "-UseBlacklist=0"]
    command += map(str, options or ["-SecurityTypes", "None"])
    with ExitStack() as running:
        server = running.enter_context(_running(command, stdout=subprocess.PIPE))
        screen.display = f":{int(server.stdout.readline())}"
        if terminal:  # With no window manager, keys go where the pointer is: in the middle.
            shell = "stty -icanon; : > ready; exec cat > typed"
            xterm = ["xterm", "-display", screen.display, "-geometry", "200x50", "-e", shell]
            variables = {**os.environ, "LC_ALL": "C.UTF-8"}
            running.enter_context(_running(xterm, cwd=folder, env=variables))
            eventually((folder / "ready").exists)
            (folder / "ready").unlink()
        yield screen


@contextmanager
def qemu_display(folder, *options, vnc=""):
    folder.mkdir(exist_ok=True)
    (folder / "disk").write_bytes(ECHOING_BOOT_SECTOR)
    screen = Screen(free_port(), folder / "typed")
    screen.record.write_bytes(b"")
    command = ["qemu-system-x86_64", "-nodefaults", "-m", "16", "-vga", "std", "-display", "none"]
    command += ["-drive", "file=disk,format=raw", "-debugcon", "file:typed"]
    command += ["-qmp", "unix:monitor.sock,server=on,wait=off"]
    command += ["-vnc", f"127.0.0.1:{screen.port - 5900}{vnc}", *options]
    with _running(command, cwd=folder):
        screen.typed(">")
        yield screen
