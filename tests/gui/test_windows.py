"""Opening, listing and focusing windows, and the auditor's view of them."""

import re

import pytest

from longdesk.auditors.screen import look
from longdesk.core.errors import ToolError
from longdesk.core.vision import Vision
from longdesk.vm.computer import Computer
from tests.support.desk import eventually, picture


@pytest.fixture(autouse=True)
def empty_desktop(desk):
    yield
    for pid in {window.pid for window in desk.desktop.windows()}:
        desk.sh(f"kill {pid}")
    eventually(desk.titles, [])


def test_titles_in_any_script_are_listed_front_first_and_stay_on_their_line(desk):
    for title in "café", "日本語", 'a" (id 1) b':
        desk.xterm(title)
    assert desk.titles() == ['a" (id 1) b', "日本語", "café"]
    assert '"a\\" (id 1) b"' in desk.do("list_windows").text
    assert "日本語" in desk.but().opening[0]


def test_a_windows_box_is_its_content(desk):
    desk.xterm("placed", "-geometry", "40x10+200+150")
    window = desk.desktop.window("placed")
    facts = desk.sh(f"xwininfo -id {window.id}")
    labels = "Absolute upper-left X", "Absolute upper-left Y", "Width", "Height"
    assert window.box == tuple(int(re.search(rf"{at}: +(\d+)", facts)[1]) for at in labels)


def test_focus_restores_a_minimised_window_and_can_maximise_it(desk):
    desk.xterm("first")
    desk.sh(f"xdotool windowminimize --sync {desk.desktop.window('first').id}")
    desk.xterm("second")
    assert desk.desktop.window("first").minimized
    assert look(desk.computer.read_only, Vision(), window="first").images == ()
    desk.do("focus_window", window="FIRST", maximize=True)
    window = desk.desktop.window("first")
    assert window.active and not window.minimized
    eventually(lambda: desk.desktop.window("first").box[2], 1280)


def test_an_unclear_or_closed_window_is_an_error(desk):
    desk.xterm("report one")
    desk.xterm("report two")
    assert "Several windows" in desk.refused("focus_window", window="report")
    assert "report one" in desk.refused("focus_window", window="missing")
    listed = desk.desktop.window("one")
    desk.do("close_window", window=listed.id)
    eventually(desk.titles, ["report two"])
    with pytest.raises(ToolError, match="has closed"):
        desk.desktop.focus(listed)


def test_windows_that_come_and_go_never_break_the_listing(desk):
    desk.computer.shell.launch("for n in $(seq 15); do xterm -fa '' -e true; done; touch /tmp/over")
    while not desk.sh("ls /tmp/over 2>/dev/null || true"):
        assert all(len(desk.desktop.windows()) <= 2 for _ in range(20))
    eventually(desk.titles, [])
    # One that the window manager still believed in would keep a later window from showing.
    eventually(lambda: "0x" in desk.sh("xprop -root _NET_CLIENT_LIST"), False)


@pytest.mark.parametrize(
    ("target", "title"),
    [
        ("text editor", "Mousepad"),
        ("terminal", "xterm"),
        ("~/Desktop", "Desktop"),
        ("-é $(x) 'a'.txt", "-é $(x) 'a'.txt"),
    ],
)
def test_open(desk, target, title):
    desk.write("Desktop/-é $(x) 'a'.txt", "text")
    assert "Opened" in desk.do("open", target=target).text
    desk.expect_active(title)


def test_a_window_without_controls_says_so_as_it_opens(desk):
    assert "screenshot" in desk.do("open", target="terminal").text


def test_open_is_no_shell_and_says_what_there_is(desk):
    assert "LibreOffice Calc" in desk.refused("open", target="touch ran")
    assert "no app" in desk.refused("open", target="touch")
    assert "no file" in desk.refused("open", target="/home/user/missing.txt")
    desk.computer.files.write("data.unknown", bytes(range(256)))
    assert "did not open" in desk.refused("open", target="data.unknown")


def test_an_app_outlives_the_episode_and_the_guest_program(desk):
    desk.do("open", target="mousepad")
    desk.tools.close(finished=False)
    desk.computer.shell.end_processes("test")
    link, window = desk.computer.link, desk.desktop.window("Mousepad")
    before = link.hello.instance
    guest = desk.sh(f"ps -o ppid= -p {window.pid}").strip()
    desk.computer.shell.launch(f"sleep 0.5; kill -9 {guest}")
    eventually(lambda: link.hello.instance != before)
    assert desk.titles() == [window.title]


def test_menu_items_are_found_once_their_menu_is_open(desk):
    desk.do("open", target="mousepad")
    assert "No control" in desk.do("find_controls", query="Go to").text
    desk.do("left_click", coordinate=desk.place("menu Search"))
    desk.do("left_click", coordinate=desk.place("Go to"))
    eventually(desk.active, "Go To")
    assert "Jump" in desk.do("find_controls", query="button").text


def test_controls_are_placed_rightly_on_a_scaled_screen(desk):
    desk.start("GDK_SCALE=2 mousepad", "Mousepad")
    desk.do("left_click", coordinate=desk.place("menu Help"))
    assert "About" in desk.do("find_controls", query="item").text


def test_an_app_without_a_tree_says_so(desk):
    desk.xterm("plain")
    assert "screenshot" in desk.refused("find_controls", query="anything")


def test_the_auditor_sees_a_covered_window_and_changes_nothing(desk):
    desk.write("letter.txt", "Dear Zoë,\nthe total is 42.")
    desk.do("open", target="letter.txt")
    desk.xterm("green", "-bg", "#00ff00")
    desk.xterm("cover", "-bg", "#ff0000", "-maximized")
    before = (
        desk.desktop.windows(),
        desk.desktop.position(),
        desk.desktop.shot(settled=True).picture,
    )

    letter = look(desk.computer.read_only, Vision(), window="letter")
    assert "Dear Zoë,\n| the total is 42." in letter.text
    page = picture(letter.images[0])
    assert page.size == desk.desktop.window("letter").box[2:]
    assert page.getpixel((300, 300)) == (255, 255, 255)
    assert page.crop((3, 35, 150, 65)).convert("L").getextrema()[0] < 100
    green = look(desk.computer.read_only, Vision(), window="green")
    assert picture(green.images[0]).getpixel((100, 100)) == (0, 255, 0)
    assert "no accessibility text" in green.text

    after = desk.desktop.windows(), desk.desktop.position(), desk.desktop.shot(settled=True).picture
    assert after == before


def test_the_auditors_screen_and_region(desk):
    desk.xterm("blue", "-bg", "#0000ff", "-geometry", "40x10+100+100")
    whole = look(desk.computer.read_only, Vision())
    assert '"blue"' in whole.text
    assert picture(whole.images[0]).size == (1280, 800)
    part = look(desk.computer.read_only, Vision(), region=[200, 200, 300, 250])
    assert picture(part.images[0]).getcolors() == [(400 * 200, (0, 0, 255))]
    with pytest.raises(ToolError, match="not a region"):
        look(desk.computer.read_only, Vision(), region=[1200, 700, 1300, 900])
    with pytest.raises(ToolError, match="no screen"):
        look(Computer(desk.computer.link, has_screen=False).read_only, Vision())
