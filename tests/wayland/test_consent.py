"""The real portals' dialogs, answered as the user would."""

import threading
from contextlib import suppress

import pytest

from longdesk.core.errors import MachineError, ToolError
from tests.support.desk import Desk, eventually
from tests.support.hosts import opened
from tests.support.portals import as_user, consenting, far_gnome
from tests.support.wayland import Events

pytestmark = pytest.mark.optional

STOP_SHARING = 1148, 16
"""The orange button in the top bar."""
TOKEN = "~/.local/state/longdesk/screen-sharing"


def test_gnome_asks_once_and_takes_no_for_an_answer(tmp_path):
    notices, stopped = [], threading.Event()
    settings = {"notify": notices.append, "request_stop": stopped.set}
    with far_gnome(tmp_path) as far, opened(far.address, tmp_path, **settings) as machine:
        with pytest.raises(MachineError, match="refused"):
            consenting(far, machine, "Cancel:button")
        with pytest.raises(MachineError, match="Allow Remote Interaction"):
            consenting(far, machine, "Share:button")
        consenting(far, machine, once=lambda: any("Share" in notice for notice in notices))
        assert as_user(far, f"stat -c %a {TOKEN}") == "600\n"
        machine.stop()
        desktop = machine.start().desktop()
        assert desktop.shot(settled=True).size == (1280, 800)
        assert not stopped.is_set()
        with suppress(ToolError):
            desktop.click(STOP_SHARING)
        assert stopped.wait(60)
        for action in desktop.shot, lambda: desktop.press("a"):
            with pytest.raises(ToolError, match="ended"):
                action()


def test_points_are_true_on_gnomes_scaled_monitors(tmp_path):
    with (
        far_gnome(tmp_path, "--virtual-monitor 1800x1200") as far,
        opened(far.address, tmp_path) as machine,
    ):
        first, second = "--logical-monitor --monitor Meta-0", "--logical-monitor --monitor Meta-1"
        as_user(far, f"gdctl set {second} --primary --scale 1.5 {first} --right-of Meta-1")
        monitors = ["MetaVendor:toggle button"] * 2
        controls = "Allow Remote Interaction:switch", *monitors, "Share:button"
        desk = Desk(consenting(far, machine, *controls), tmp_path)
        assert desk.desktop.size() == (3720, 1200)
        events = Events(desk)
        desk.desktop.press("super+Up")
        eventually(lambda: bool(events.find("maximized")))
        desk.desktop.settle()
        desk.desktop.click((1651, 1051))
        desk.desktop.drag((301, 1051), (1501, 901))

        def across():
            return [round(x) for *_, (x, _y) in events.buttons()]

        eventually(across, [1101, 1101, 201, 1001])
