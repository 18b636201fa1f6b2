"""QEMU's own display, which passes on keys and not characters."""

import string

import pytest

from longdesk.core.errors import GuestFault
from longdesk.vm.machines.qemu.monitor import Monitor
from tests.support.hosts import opened
from tests.support.stage import eventually
from tests.support.vnc import qemu_display

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def screen(tmp_path_factory):
    tablet = ("-usb", "-device", "usb-tablet", "-trace", "input_event_*", "-D", "pointer")
    with qemu_display(tmp_path_factory.mktemp("qemu"), *tablet) as screen:
        yield screen


@pytest.fixture(scope="module")
def desktop(screen, tmp_path_factory):
    with opened(screen.address, tmp_path_factory.mktemp("machine")) as machine:
        yield machine.start().desktop()


def test_capitals_and_symbols_arrive_and_show(screen, desktop):
    before = desktop.shot()
    desktop.type(f"aZ 09{string.punctuation}\n")
    assert screen.typed("\r") == f"aZ 09{string.punctuation}\r"
    assert desktop.shot(settled=True).differs_from(before)


def test_caps_lock_does_not_matter(screen, desktop):
    desktop.press("Caps_Lock")
    desktop.type("Hi")
    desktop.press("x Caps_Lock x Return")
    assert screen.typed("\r") == "HiXx\r"


@pytest.mark.parametrize("text", ["café", "a日本語", "a😀"])
def test_what_has_no_key_is_refused_whole(screen, desktop, text):
    with pytest.raises(GuestFault, match="Nothing was typed"):
        desktop.type(text)
    with pytest.raises(GuestFault):
        desktop.press(f"a {text[-1]}")
    desktop.press("Return")
    assert screen.typed("\r") == "\r"


def test_another_layout_is_typed_by_position(screen, tmp_path):
    """The guest's BIOS reads those positions as American."""
    with opened(f"{screen.address}?keyboard=de", tmp_path) as machine:
        machine.start().desktop().type("zYöÄß/\n")
    assert screen.typed("\r") == 'yZ;"-&\r'


def test_only_a_tablet_can_be_put_on_a_point(screen, desktop):
    with pytest.raises(GuestFault, match="usb-tablet"):
        desktop.click((10, 10))
    monitor = Monitor(screen.record.parent)
    [tablet] = [mouse for mouse in monitor.execute("query-mice") if "Tablet" in mouse["name"]]
    monitor.human(f"mouse_set {tablet['index']}")
    width, height = desktop.shot().size
    desktop.click((width // 2, height // 4), "right")
    log = screen.record.with_name("pointer")
    eventually(lambda: "button right, down 0" in log.read_text())
    assert "axis x, value 0x3fff" in log.read_text()
    assert "axis y, value 0x1fff" in log.read_text()
