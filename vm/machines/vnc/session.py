"""The guest program, run on the host for one connection, with a VNC server as its desktop."""

import json
import os

from longdesk.core.sockets import dial
from longdesk.vm.guest import main as program
from longdesk.vm.guest.desktop.activity import ACTIVITY
from longdesk.vm.guest.desktop.camera import Area, Camera
from longdesk.vm.guest.desktop.events import EventPointer, NoWindows
from longdesk.vm.guest.desktop.frames import Frame
from longdesk.vm.guest.desktop.session import Session, use
from longdesk.vm.guest.operations import Call, Refusal
from longdesk.vm.machines.vnc.keyboard import VncKeyboard
from longdesk.vm.machines.vnc.remote import Remote
from longdesk.vm.machines.vnc.wire import Wire

BUTTONS = {"left": 1, "middle": 2, "right": 4}
WHEEL = {"up": 8, "down": 16, "left": 32, "right": 64}


class VncCamera(Camera):
    def __init__(self, remote: Remote) -> None:
        self._remote = remote

    def grab(self) -> Frame:
        return self._remote.frame()

    def area(self) -> Area:
        return Area(0, 0, *self._remote.size)


class VncPointer(EventPointer):
    def __init__(self, camera: Camera, remote: Remote, keyboard: VncKeyboard) -> None:
        super().__init__(camera)
        self._remote, self._keyboard = remote, keyboard

    def scroll(self, direction: str) -> None:
        for wheel in (WHEEL[direction], 0):
            self._place(*self.position(), wheel)

    def _press(self, name: str, down: bool) -> None:
        self._place(*self.position(), BUTTONS[name])

    def _place(self, x: int, y: int, changing: int = 0) -> None:
        self._keyboard.require_input(Call().pace)
        if self._remote.relative_mouse:
            raise Refusal(
                "This VM's mouse cannot be put on a point, so only keys work. "
                "QEMU needs `-usb -device usb-tablet`, and a guest with a driver for it."
            )
        self._remote.send("BBHH", 5, sum(map(BUTTONS.__getitem__, self._held)) ^ changing, x, y)


class VncSession(Session):
    def __init__(self, remote: Remote, layout: str) -> None:
        keyboard = VncKeyboard(remote, layout)
        self.camera, self.windows, self.keyboard = VncCamera(remote), NoWindows(), keyboard
        self.pointer = VncPointer(self.camera, remote, keyboard)

    def alive(self) -> bool:
        """Always, or the host's own desktop would be opened in its place."""
        return True


def main() -> None:
    """The host has logged in, and passes the connection on through a port on its loopback."""
    plan = json.loads(os.environ["VNC_SESSION"])
    wire = Wire(dial(("127.0.0.1", plan["port"])))
    wire.socket.sendall(plan["token"].encode())
    ACTIVITY.blind = True
    use(VncSession(Remote(wire, tuple(plan["size"]), compressed=plan["far"]), plan["keyboard"]))
    program.main()
