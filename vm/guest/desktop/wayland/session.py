"""A desktop on a Wayland compositor."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property

from ...operations import Call, DisplayLost, operation
from ..activity import ACTIVITY
from ..session import Session, desktop
from ..typists_tools import Lender
from ..x11.session import GONE
from .keyboard import Seat
from .monitors import MonitorsCamera
from .protocols import DATA_CONTROLS, TOPLEVELS, WLROOTS
from .screencopy import Screencopy
from .selections import Bridged, DataControl
from .shared import SharedCamera, SharedKeyboard, SharedPointer
from .virtual import VirtualKeyboard, VirtualPointer
from .windows import DescribedWindows, Toplevels
from .wire import Wire


class WaylandSession(Session):
    camera: MonitorsCamera
    windows: DescribedWindows

    def __init__(self, wire: Wire) -> None:
        self.wire, self.seat = wire, Seat(wire)
        self.windows = DescribedWindows()
        if wire.offered >= WLROOTS:
            self.camera = Screencopy(wire)
            self.pointer, self.keyboard = VirtualPointer(self), VirtualKeyboard(self)
            ACTIVITY.wait_for_rest(Call().pace, 1)  # apps must first hear of the new devices
        else:
            self.camera = camera = SharedCamera(wire)
            self.keyboard = keyboard = SharedKeyboard(self, camera.portal)
            self.pointer, self.windows = SharedPointer(camera), DescribedWindows(keyboard.switch)
        if TOPLEVELS in wire.offered:
            self.windows = Toplevels(wire, self.seat.proxy)
        wire.sync()

    @cached_property
    def selections(self) -> Lender | None:
        for protocol in self.wire.offered.intersection(DATA_CONTROLS):
            return DataControl(self.wire, protocol, self.seat.proxy)
        with suppress(*GONE):
            return Bridged()
        return None

    def alive(self) -> bool:
        with suppress(OSError):
            self.wire.sync()
            return True
        return False


def open_session() -> WaylandSession:
    try:
        return WaylandSession(Wire(os.environ))
    except OSError as error:
        raise DisplayLost() from error


@operation(repeatable=True)
def share(call: Call) -> None:
    """Returns once the user has consented."""
    with desktop() as session:
        if isinstance(session.camera, SharedCamera):
            session.camera.share(call.pace)


@operation(repeatable=True)
def sharing_ends(call: Call, seconds: float) -> bool:
    """Whether it does within this time."""
    with desktop() as session:
        camera = session.camera
        assert isinstance(camera, SharedCamera)
        return call.pace.until(lambda: camera.portal.ended, seconds, every=0.05)
