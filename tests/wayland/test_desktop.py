"""Screen and input through SSH. No desktop here has an American layout."""

import pytest

from longdesk.core.errors import ToolError
from longdesk.core.secrets import Secrets
from longdesk.vm.computer.blanks import INK
from tests.support.by_name import click, fill, menu, shown, work
from tests.support.desk import ASCII, DISTINCT_CJK, SCRIPTS, TEXTS, Desk, eventually, picture
from tests.support.hosts import opened
from tests.support.serving import QUIET_BROWSER
from tests.support.wayland import SWAYMSG, Events, far_sway

pytestmark = pytest.mark.slow

PAGE = """<title>Form</title><label>Town <input></label><canvas></canvas>
<button onclick="document.title = 'Sent ' + document.querySelector('input').value">Send</button>"""


def edit(desk):
    desk.desktop.open("mousepad")
    desk.expect_active("Mousepad")


def written(desk):
    return next(one.value for one in desk.desktop.view("Mousepad").controls if one.role == "field")


def test_any_text_arrives_exactly_and_the_clipboard_is_kept(desk):
    edit(desk)
    desk.desktop.type("kept")
    desk.desktop.press("ctrl+a ctrl+c")
    for text in ("Lazy 12", *TEXTS.values()):
        desk.desktop.press("ctrl+a")  # what is selected must be replaced
        desk.desktop.type(text)
        eventually(lambda: written(desk), text)
    desk.desktop.press("ctrl+a ctrl+v")
    eventually(lambda: written(desk), "kept")


def test_a_private_text_arrives_exactly(desk):
    edit(desk)
    desk.desktop.type(text := ASCII + SCRIPTS + DISTINCT_CJK[:60], private=True)
    eventually(lambda: written(desk), text)


def test_a_person_at_the_live_view_types_and_sees_it(desk):
    edit(desk)
    viewer = desk.computer.desktop()
    viewer.shot(settled=True)
    for name, down in ("Shift", True), ("Z", True), ("Z", False), ("Shift", False), ("日", True):
        desk.desktop.key(name, down)
    assert viewer.next_shot(60)
    eventually(lambda: written(desk), "Z日")


def test_buttons_wheel_and_keys_arrive(desk):
    events, hands = Events(desk), desk.desktop
    hands.click((600, 400))
    eventually(lambda: len(events.buttons()), 2)
    x, y = events.buttons()[0][2]
    events.clear()
    hands.click((630, 410), button="right", count=2)
    hands.drag((560, 380), (700, 450))
    right = [("right", down, (x + 30, y + 10)) for down in (True, False)] * 2
    dragged = [("left", True, (x - 40, y - 20)), ("left", False, (x + 100, y + 50))]
    eventually(events.buttons, right + dragged)
    for direction in "down", "up", "right", "left":
        hands.scroll(direction, 1)
    turns = [("vertical", ""), ("vertical", "-"), ("horizontal", ""), ("horizontal", "-")]
    eventually(lambda: events.find(r"\((\w+)\), value: (-?)\d"), turns)
    hands.press("F5 shift+Tab KP_1")
    names = ["F5", "Shift_L", "ISO_Left_Tab", "1"]
    eventually(lambda: [name.removeprefix("KP_") for name in events.symbols()], names)
    with pytest.raises(ToolError, match="no key"):
        hands.press("ctrl+Nonsense")


def test_an_app_is_worked_by_name_and_no_point_is_made_up(desk):
    edit(desk)
    assert "[" not in desk.do("find_controls", query="").text.partition("\n")[2]
    desk.type("hello")
    work(desk, menu("File > Save As"), fill({"Name": "Zé 日本.txt", "File type": "All Files"}))
    work(desk, click("Save"))
    eventually(lambda: desk.sh("cat ~/Z*.txt || true"), "hello")
    work(desk, menu("Edit > Preferences"), click("Editor"))
    work(desk, fill({"Tab width": "6", "Enable automatic indentation": "true"}))
    assert shown(desk, "Tab width").value == "6"
    work(desk, fill({"Enable automatic indentation": "false"}))


def test_windows_are_listed_and_focused(desk):
    for name in "one", "two":
        desk.write(f"{name}.txt", name)
        desk.start(f"mousepad --disable-server {name}.txt", f"{name}.txt")
    for name in "one", "two":
        desk.do("focus_window", window=f"{name}.txt")
        assert f"{name}.txt" in desk.active()
    assert len({window.pid for window in desk.desktop.windows()} - {None}) == 2


def test_no_picture_shows_a_secret(desk):
    edit(desk)
    secretive = desk.but(secrets=Secrets({"PW": "Tr0ub4dor-horse"}))
    assert len(picture(secretive.do("screenshot").images[0]).getcolors(2**24)) > 1
    desk.type("Tr0ub4dor-horse")
    assert [c for _, c in picture(secretive.do("screenshot").images[0]).getcolors()] == [INK]


def test_a_page_is_worked_by_name(sway):
    flags = " ".join([*QUIET_BROWSER, '"--host-resolver-rules=MAP * ~NOTFOUND"'])
    entry = f"[Desktop Entry]\nType=Application\nName=Chromium\nExec=chromium {flags} %U\n"
    sway.write(".local/share/applications/chromium.desktop", entry)
    sway.write("form.html", PAGE)
    sway.do("open", target="~/form.html", app="chromium")
    sway.expect_active("Form")
    eventually(lambda: sway.desktop.view("Form").address, "file:///home/user/form.html")
    work(sway, fill({"Town": "Zürich"}), click("Send"))
    sway.expect_active("Sent Zürich")
    assert "[" not in sway.do("find_controls", query="Send").text.partition("\n")[2]
    sway.close("Sent")


@pytest.fixture
def spare_sway(tmp_path):
    """A headless monitor cannot be taken away again."""
    with far_sway(tmp_path) as far, opened(far.address, tmp_path) as machine:
        yield Desk(machine.start(), tmp_path)


def test_points_and_pictures_are_true_on_scaled_and_turned_monitors(spare_sway):
    sway = spare_sway

    def arrange(settings):
        sway.sh(f"{SWAYMSG} '{settings}'")
        sway.desktop.settle()

    events = Events(sway)
    arrange("create_output")
    arrange("output HEADLESS-2 resolution 600x600 position -400 200 scale 1.5")
    arrange("output HEADLESS-1 position 0 0; [app_id=wev] move to output HEADLESS-2")
    eventually(lambda: sway.desktop.shot().size, (2520, 1200))
    sway.desktop.click((151, 451))
    eventually(lambda: [(round(x), round(y)) for *_, (x, y) in events.buttons()], [(101, 101)] * 2)
    with pytest.raises(ToolError, match="no monitor"):
        sway.desktop.click((100, 100))
    sway.close("wev")
    arrange("focus output HEADLESS-2")
    edit(sway)

    def menu_bar():
        """Where its letters are."""
        part = sway.desktop.shot(settled=True).picture.crop((0, 300, 130, 334)).convert("L")
        return part.point(lambda grey: grey < 128).getbbox()

    upright = pytest.approx(menu_bar(), abs=1)
    assert 0 < menu_bar()[0] < 30
    for turn in "90", "180", "flipped-270":
        sway.sh(f"{SWAYMSG} output HEADLESS-2 transform {turn}")
        eventually(menu_bar, upright)
