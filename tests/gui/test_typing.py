"""Text arrives exactly in xterm and Mousepad, and the clipboard is left as it was."""

import random

import pytest

from longdesk.core.secrets import Secrets
from tests.support.desk import ASCII, DISTINCT_CJK, LONG, SCRIPTS, TEXTS, Desk, call, eventually


class Terminal:
    def __init__(self, desk):
        desk.xterm("typed", run="stty -icanon; cat >>/tmp/typed")

    def clear(self, desk):
        desk.desktop.focus("typed")
        desk.sh(": >/tmp/typed")

    def holds(self, desk, text):
        eventually(lambda: desk.read("/tmp/typed"), text)


class Editor:
    def __init__(self, desk):
        desk.write("note é.txt", "")
        desk.do("open", target="~/note é.txt", app="mousepad")

    def clear(self, desk):
        desk.desktop.focus("Mousepad")
        desk.press("ctrl+a BackSpace")

    def holds(self, desk, text):
        desk.desktop.press("ctrl+s")
        eventually(lambda: desk.read("note é.txt"), text)


@pytest.fixture(scope="module")
def apps(shared_desk):
    return {"xterm": Terminal(shared_desk), "mousepad": Editor(shared_desk)}


@pytest.fixture(params=["xterm", "mousepad"])
def app(request, apps, desk):
    apps[request.param].clear(desk)
    return apps[request.param]


@pytest.fixture
def editor(apps, desk):
    apps["mousepad"].clear(desk)
    return apps["mousepad"]


@pytest.mark.parametrize("name", TEXTS)
def test_text_arrives_exactly(desk, app, name):
    desk.type(TEXTS[name])
    app.holds(desk, TEXTS[name])


def test_windows_and_old_mac_line_ends_are_one_enter(desk, app):
    desk.type("a\r\nb\rc\r\n")
    app.holds(desk, "a\nb\nc\n")


@pytest.mark.parametrize("name", ["de", "fr", "ru", "us -variant dvorak", "ru,us"])
def test_any_layout(desk, app, layout, name):
    layout(name)
    pieces = ["hello 123 yz /", "@", ASCII, "привет"]
    for piece in pieces:
        desk.desktop.type(piece)
    app.holds(desk, "".join(pieces))


def test_an_active_second_layout_is_bypassed_and_stays_active(desk, app, layout):
    layout("us,ru")
    desk.tap_keycodes(78)  # Scroll Lock, which switches
    desk.type("hello")
    desk.tap_keycodes(43, 78)
    app.holds(desk, "helloр")


def test_caps_lock_is_bypassed_and_stays_on(desk, app):
    desk.press("Caps_Lock")
    desk.type("Hello")
    desk.tap_keycodes(38)
    desk.press("capslock")
    app.holds(desk, "HelloA")


def test_a_key_left_down_by_a_dead_process_is_released_first(desk, app):
    desk.sh("xdotool keydown shift")
    desk.type("abc1")
    app.holds(desk, "abc1")


def test_many_distinct_characters_leave_the_keymap_alone(desk, app):
    before = desk.sh("xmodmap -pke")
    desk.type(DISTINCT_CJK)
    assert desk.sh("xmodmap -pke") == before


def test_pasted_text_replaces_the_selection(desk, editor):
    desk.type("old text")
    desk.press("ctrl+a")
    desk.type(SCRIPTS)
    editor.holds(desk, SCRIPTS)


def test_both_selections_are_as_they_were(desk, app):
    desk.copy("copied é".encode())
    desk.copy(b"selected", "primary")
    desk.type(SCRIPTS)
    app.holds(desk, SCRIPTS)
    assert (desk.pasted(), desk.pasted("primary")) == ("copied é", "selected")


def test_a_large_picture_survives_on_the_clipboard(desk, editor):
    data = random.Random(1).randbytes(3_000_000)
    desk.copy(data, target="image/png")
    desk.type(SCRIPTS)
    assert desk.pasted(target="image/png", through="| md5sum") == desk.sh("md5sum", data)


def test_what_the_app_itself_copied_can_still_be_pasted(desk, editor):
    desk.type("copy me")
    desk.press("ctrl+a", "ctrl+c", "End")
    desk.type(" 日本 ")
    desk.press("ctrl+v")
    editor.holds(desk, "copy me 日本 copy me")


@pytest.mark.parametrize("value", ["hunter2 <&>", "pässwörd日本", "x" * 300, DISTINCT_CJK])
def test_a_secret_is_typed_and_is_not_left_on_a_selection(desk, app, value):
    desk.copy(b"before")
    secretive = desk.but(secrets=Secrets({"WORD": value}))
    secretive.type("[${WORD}]")
    app.holds(desk, f"[{value}]")
    assert desk.pasted() == "before"
    assert value not in desk.pasted("primary")


def test_an_empty_clipboard_stays_empty(computer, tmp_path):
    desk = Desk(computer, tmp_path)
    terminal = Terminal(desk)
    desk.type(LONG[:300])
    terminal.holds(desk, LONG[:300])
    assert desk.pasted() == desk.pasted("primary") == ""


@pytest.mark.parametrize("text", ["a\x00b", "a\x1b[201~b", "a\x08"])
def test_control_characters_are_refused_before_anything_is_typed(desk, editor, text):
    assert "U+" in desk.refused("type", text=text)
    desk.type("!")
    editor.holds(desk, "!")


def test_a_path_typed_into_the_save_dialog_with_its_enter_saves(desk, editor):
    desk.press("ctrl+n")
    desk.turn(
        call("type", text="saved"),
        call("key", text="ctrl+s"),
        call("type", text="/home/user/Desktop/new file.txt\n"),
    )
    eventually(lambda: desk.sh("cat Desktop/new* 2>/dev/null || true"), "saved")
    eventually(lambda: "Save As" not in desk.titles())
    desk.press("ctrl+w")
