"""Looking, pointing and typing on TigerVNC."""

import os
import string
import subprocess

import pytest
from Xlib.display import Display

from longdesk.core.errors import GuestFault
from longdesk.vm.guest import discovery
from tests.support.hosts import Wire, opened, own_desktop
from tests.support.stage import eventually
from tests.support.vnc import tigervnc

pytestmark = pytest.mark.slow

ASCII = string.ascii_letters + string.digits + string.punctuation + " "
MANY_CHARACTERS = "".join(map(chr, range(0x4E00, 0x4E00 + 200)))


@pytest.fixture(scope="module")
def screen(tmp_path_factory):
    with tigervnc(tmp_path_factory.mktemp("tiger")) as screen:
        yield screen


@pytest.fixture(scope="module")
def computer(screen, tmp_path_factory):
    with opened(screen.address, tmp_path_factory.mktemp("machine")) as machine:
        yield machine.start()


@pytest.fixture
def desktop(computer):
    desktop = computer.desktop()
    desktop.move(300, 300)
    return desktop


@pytest.fixture
def layout(screen):
    yield lambda name: screen.run("setxkbmap", name)
    screen.run("setxkbmap", "us")


def own_picture(screen):
    display = Display(screen.display)
    try:
        root = display.screen().root
        size = root.get_geometry()
        data = bytearray(root.get_image(0, 0, size.width, size.height, 2, 0xFFFFFF).data)
    finally:
        display.close()
    del data[3::4]
    return data


@pytest.mark.parametrize("text", [ASCII, "café ÉÆ ß\t日本語 😀 end", MANY_CHARACTERS])
def test_text_arrives_exactly(screen, desktop, text):
    desktop.type(text + "\n")
    assert screen.typed() == text + "\n"


@pytest.mark.parametrize("name", ["de", "fr"])
def test_the_servers_layout_does_not_matter(screen, desktop, layout, name):
    layout(name)
    desktop.type(ASCII + "\n")
    assert screen.typed() == ASCII + "\n"


def test_caps_lock_does_not_matter(screen, desktop):
    desktop.press("Caps_Lock")
    desktop.type("Hello, 1!\n")
    desktop.press("Caps_Lock")
    assert screen.typed() == "Hello, 1!\n"


def test_combinations_and_a_persons_keys(screen, desktop):
    desktop.press("ctrl+a shift+b Up ?")
    for name in ("C", "é"):
        desktop.key(name, down=True)
        desktop.key(name, down=False)
    desktop.press("Return")
    assert screen.typed() == "\x01B\x1b[A?Cé\n"


def test_pasting_leaves_the_clipboard_as_it_was(screen, desktop):
    copy = ["xclip", "-selection", "clipboard"]
    screen.run(*copy, input="thëirs".encode(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    desktop.shot(settled=True)
    desktop.type("ours: ü\n", private=True)
    assert screen.typed() == "ours: ü\n"
    with subprocess.Popen([*copy, "-o", "-display", screen.display], stdout=subprocess.PIPE) as got:
        eventually(lambda: desktop.shot() and got.poll() is not None)
        assert got.stdout.read().decode() == "thëirs"


def test_the_picture_is_the_servers_and_has_no_cursor(screen, desktop):
    screen.run("xsetroot", "-solid", "#123456")
    desktop.move(1250, 750)
    before = desktop.shot(settled=True)
    desktop.move(1250, 700)
    shot = desktop.shot(settled=True)
    assert shot.picture.getpixel((1279, 799)) == (0x12, 0x34, 0x56)
    assert shot.picture.tobytes("raw", "BGR") == own_picture(screen)
    assert not shot.differs_from(before)


def test_the_pointer_and_its_buttons(screen, desktop):
    display = Display(screen.display)
    desktop.move(1270, 790)
    desktop.button("right", down=True)
    desktop.shot()
    found = display.screen().root.query_pointer()
    assert (found.root_x, found.root_y, found.mask >> 8) == (1270, 790, 4)
    desktop.release_all()
    assert display.screen().root.query_pointer().mask >> 8 == 0
    display.close()
    with pytest.raises(GuestFault, match="1280x800"):
        desktop.click((1280, 0))


def test_a_resized_screen(screen, desktop):
    try:
        screen.run("xrandr", "-s", "1600x1200")
        assert desktop.shot(settled=True).size == (1600, 1200)
        desktop.click((1599, 1199))
    finally:
        screen.run("xrandr", "-s", "1280x800")
    assert desktop.shot(settled=True).picture.tobytes("raw", "BGR") == own_picture(screen)


def test_nothing_is_ever_done_on_the_host(computer, tmp_path):
    desktop = computer.desktop()
    for attempt in (
        lambda: computer.shell.run(f"touch {tmp_path}/made", timeout=5),
        lambda: computer.files.read("/etc/passwd"),
        lambda: desktop.open("xterm"),
        computer.processes.listing,
        desktop.windows,
    ):
        with pytest.raises(GuestFault):
            attempt()


def test_a_dropped_connection_is_made_again(screen, tmp_path):
    wire = Wire(screen)
    with opened(f"vnc://127.0.0.1:{wire.port}", tmp_path) as machine:
        desktop = machine.start().desktop()
        desktop.move(300, 300)
        desktop.type("one ")
        wire.hang_up()
        wire.come_back()
        desktop.shot()
        desktop.type("two\n")
    wire.close()
    assert screen.typed() == "one two\n"


def test_layouts_for_keys_by_position_agree_with_xkb(tmp_path):
    from longdesk.vm.machines.vnc.layouts import LAYOUTS, strokes

    with tigervnc(tmp_path / "raw", "-SecurityTypes", "None", "-RawKeyboard") as screen:
        for name in LAYOUTS:
            screen.run("setxkbmap", name)
            with opened(f"{screen.address}?keyboard={name}", tmp_path) as machine:
                machine.start().desktop().type(text := "".join(strokes(name)) + "\n")
                assert screen.typed() == text


def test_x_servers_of_two_kinds_are_examined_in_one_process(screen, tmp_path):
    with own_desktop(tmp_path):
        displays = [os.environ["DISPLAY"], screen.display] * 2
        assert "unreachable" not in map(discovery.examine, displays)


def test_tigervncs_display_can_be_used_directly_too(screen, desktop, tmp_path, monkeypatch):
    monkeypatch.setenv("DISPLAY", screen.display)
    with opened("local", tmp_path, confirm=lambda _: True) as machine:
        assert machine.start().desktop().shot().picture == desktop.shot(settled=True).picture
