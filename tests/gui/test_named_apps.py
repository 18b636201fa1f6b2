"""GTK and Qt apps, and a browser's fall-back, worked by the names of their controls."""

import pytest

from longdesk.core.errors import ToolError
from longdesk.vm.computer.controls.native import NativeSurface
from tests.support.by_name import click, fill, key, menu, refusal, shown, work
from tests.support.desk import call, eventually

QT_EXAMPLES = "/usr/lib/*/qt5/examples/widgets/widgets"
PAGE = """<!doctype html><meta charset=utf-8><title>Page</title>
<script>const tell = text => document.title = `<${text}>`</script>
<label>Vendor <input id=vendor></label><label>Due <input id=due type=date></label>
<label>Kind <select id=kind><option>One<option>Two</select></label>
<div style="height: 2500px"></div>
<button onclick="tell([vendor.value, due.value, kind.value])">Send</button>
<div style="height: 600px"></div>
<div style="position: fixed; z-index: 1; bottom: 0; left: 0; right: 0; background: gray">
<button style="height: 70px; width: 200px" onclick="tell('subscribed')">Subscribe</button></div>
<button style="position: fixed; bottom: 20px; left: 20px">Save draft</button>"""


@pytest.fixture
def app(desk):
    def start(command, title):
        desk.start(f"echo $$ >/tmp/app.pid; exec {command}", title)

    yield start
    desk.sh("kill -9 $(cat /tmp/app.pid); rm -rf .local/share/Mousepad")
    eventually(desk.titles, [])


def surface_of(desk, title):
    surface = NativeSurface(desk.computer.link, desk.desktop.window(title))
    return surface, lambda name: next(c for c in surface.view().controls if c.name == name)


def test_a_qt_dialogs_settings_reach_its_file_also_from_below_the_fold(desk, app):
    app("featherpad", "Untitled")
    work(desk, menu("Options > Preferences"), fill({"Tab position": "West"}), click("Text"))
    listing = work(desk, call("find_controls", query="Text tab size"))
    assert "Text tab size" in listing and "] @" not in listing
    settings = {"Text tab size": "7", "Date and time format": "yy é", "Thick text cursor": "true"}
    work(desk, fill(settings), click("Close"))
    desk.close("Untitled")
    wanted = {"tabPosition=2", "textTabSize=7", "thickCursor=true"}
    eventually(lambda: wanted <= set(desk.sh("cat .config/featherpad/fp.conf || true").split()))
    app("featherpad", "Untitled")


def test_text_of_many_lines_is_not_indented_by_a_qt_editor(desk, app):
    desk.write("lines.txt", "")
    app("featherpad lines.txt", "lines.txt")
    desk.type("    one\ntwo\tend")
    work(desk, menu("File > Save"))
    eventually(lambda: desk.read("lines.txt").rstrip("\n"), "    one\ntwo\tend")


def test_qt_takes_dates_and_amounts_and_keeps_its_value_when_it_refuses_one(desk, app):
    app(f"{QT_EXAMPLES}/spinboxes/spinboxes", "Spin Boxes")
    day, price = (
        "Appointment date (between 2005-01-01 and 2010-12-31)",
        "Enter a price between 0 and 999",
    )
    work(desk, fill({day: "2007-03-04", price: "$45"}))
    refusal(desk, fill({day: "2027-03-04"}))
    refusal(desk, fill({price: "1200"}))
    assert (shown(desk, day).value, shown(desk, price).value) == ("4 Mar 2007", "$45")


def test_a_slider_is_moved_to_its_value(desk, app):
    app(f"{QT_EXAMPLES}/sliders/sliders", "Sliders")
    surface, _ = surface_of(desk, "Sliders")
    slider = next(control for control in surface.view().controls if control.role == "slider")
    assert surface.fill(slider, "17", private=False) == "17"
    assert shown(desk, "Current value").value == "17"


def test_gtk_dialogs_and_file_choosers(desk, app):
    desk.write("papers/résumé.txt", "a cat, a Cat")
    desk.write("papers/résumé.txt.old", "")
    app("mousepad", "Mousepad")
    work(
        desk,
        menu("File > Open"),
        fill({"File path": "/home/user/papers/résumé.txt"}),
        click("Open"),
    )
    fields = {
        "Search for": "cat",
        "Replace with": "dög",
        "Match case": "true",
        "Replace all in": "true",
    }
    work(
        desk, menu("Search > Find and Replace"), fill(fields), click("Replace All"), click("Close")
    )
    work(desk, menu("File > Save As"), fill({"Name": "/home/user/papers/new.txt"}), click("Save"))
    eventually(lambda: desk.sh("cat papers/new.txt || true"), "a dög, a Cat")


def test_an_entry_far_down_a_long_list_is_found(desk, app):
    desk.sh("mkdir many; cd many; for n in $(seq 1000 1599); do echo $n >f$n.txt; done")
    app("mousepad many/f1000.txt", "Mousepad")
    work(desk, menu("File > Open"))
    assert "f1599.txt" in refusal(desk, fill({"Files": "f1599"}))
    work(desk, fill({"Files": "f1500.txt"}), click("Open"))
    desk.expect_active("f1500.txt")


def test_a_missing_menu_entry_closes_the_menus_and_a_submenu_stays_open(desk, app):
    app("mousepad", "Mousepad")
    assert "Line Ending" in refusal(desk, menu("Document > Nothing such"))
    assert shown(desk, "Document").role == "menu" and "Line Ending" not in desk.desktop.text(
        "Mousepad"
    )
    assert "disabled" in refusal(desk, menu("Edit > Undo"))
    assert "Mac (CR)" in work(desk, menu("Document > Line Ending"))
    work(desk, click("Mac (CR)"))
    assert desk.active().startswith("*")
    work(
        desk,
        call("type", text="word"),
        key("Menu"),
        menu("Select All"),
        key("x"),
    )
    assert shown(desk, "", "field").value == "x"


def test_nothing_is_done_to_a_control_that_is_covered_or_gone(desk, app):
    app("mousepad", "Mousepad")
    work(desk, menu("Edit > Preferences"))
    surface, named = surface_of(desk, "Preferences")
    box = named("Wrap long lines")
    assert surface.at(surface.boxes([box])[0][:2])[0] == box
    desk.xterm("cover", "-geometry", "300x100+0+0")
    assert surface.boxes([box]) == [None]
    with pytest.raises(ToolError, match="covered"):
        surface.fill(box, "true", private=False)
    desk.close("cover")
    surface.click(named("Editor"))
    with pytest.raises(ToolError, match="no longer"):
        surface.click(box)
    surface.click(named("View"))
    assert named("Wrap long lines") == box


def test_a_click_by_pixels_is_tied_to_what_is_there_now(desk, app):
    app("mousepad", "Mousepad")
    work(desk, menu("Edit > Preferences"))
    surface, named = surface_of(desk, "Preferences")
    left, top, _, height = surface.boxes([named("Show line numbers")])[0]
    point = [left + 10, top + height // 2]

    def aimed_at():
        return desk.do("left_click", coordinate=point).bearings.aims[0].name

    assert [aimed_at(), aimed_at()] == ["Show line numbers"] * 2
    surface.click(named("Window"))  # as if the app had moved on while the model thought
    assert aimed_at() != "Show line numbers"


@pytest.mark.parametrize("dpi", [96, 192])
def test_a_browser_is_worked_through_accessibility_at_any_scale(desk, app, dpi):
    desk.write("page.html", PAGE)
    desk.sh(f"echo 'Xft.dpi: {dpi}' | xrdb -nocpp -merge")
    try:
        app(
            f"browser --user-data-dir=/tmp/profile{dpi} --no-first-run --start-maximized page.html",
            "Page",
        )
    finally:
        desk.sh("echo 'Xft.dpi: 96' | xrdb -nocpp -merge")
    surface, named = surface_of(desk, "Page")
    eventually(lambda: "Save draft" in surface.text())
    assert surface.boxes([named("Save draft"), named("Send")]) == [None, None]
    with pytest.raises(ToolError, match="covered"):
        surface.click(named("Save draft"))
    for name, value in {"Vendor": "Zoë", "Due": "2027-03-04", "Kind": "Two"}.items():
        assert surface.fill(named(name), value, private=False) == value
    surface.click(named("Send"))
    desk.expect_active("<Zoë,2027-03-04,Two>")
