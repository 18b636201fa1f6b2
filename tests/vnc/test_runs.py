"""Whole audited runs on a VNC screen, with and without SSH."""

import json
import random

import pytest
from PIL import Image, ImageDraw
from Xlib import X
from Xlib.display import Display

from longdesk.agent.demo.playbook import call
from longdesk.agent.live import wire
from longdesk.agent.live.console import Console
from longdesk.agent.runs import RunStore
from tests.support.hosts import Wire, far_side, opened
from tests.support.parts import asks, checks, cites, contract, executes, requirements, runs, saying
from tests.support.stage import longdesk
from tests.support.vnc import PASSWORD, password_file, qemu_display, tigervnc

pytestmark = pytest.mark.slow

SHOWN = requirements(r1="The terminal shows the greeting")
BY_NAME = {"click", "fill", "menu", "open", "for_each", "list_windows", "read_window"}


@pytest.fixture(scope="module")
def screen(tmp_path_factory):
    """With TigerVNC's default security."""
    folder = tmp_path_factory.mktemp("tiger")
    with tigervnc(folder, "-PasswordFile", password_file(folder / "passwd", PASSWORD)) as screen:
        yield screen


@pytest.fixture(scope="module")
def far(tmp_path_factory):
    with far_side(tmp_path_factory.mktemp("far"), desktops=0) as far:
        yield far


@pytest.fixture(autouse=True)
def password(monkeypatch, tmp_path):
    monkeypatch.setenv("VNC_PASSWORD", PASSWORD)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


def types(text, *first):
    return saying([*first, call("type", text=text), call("report", summary="Typed.")])


def tools(stage, role):
    request = next(each for each in stage.server.requests if each.role == role)
    return {tool.get("name") for tool in request.body["tools"]}


def test_a_run_with_only_the_screen_is_resumed_and_done(stage, screen, state_home, monkeypatch):
    monkeypatch.setenv("LONGDESK_MACHINE", screen.address)
    assert stage.play(manager=[asks("Which greeting?")]).status == "waiting"

    tries = (
        contract(ids=["r1"], executor=executor, evidence_paths=paths, last=True)
        for executor, paths in (("cli", []), ("gui", ["/etc/passwd"]), ("gui", []))
    )
    manager = saying(
        *(call("decide", action="execute", requirements=SHOWN, contract=it) for it in tries)
    )
    click = call("left_click", coordinate=[300, 300])
    summary = stage.resume(
        "Grüße",
        manager=[manager],
        gui=[types("Grüße, World!\n", click)],
        auditor=[cites("The screen", "r1")],
    )
    assert (summary.status, summary.screen_only, stage.outputs()) == ("done", True, {})
    assert screen.typed() == "Grüße, World!\n"
    assert len(stage.refusals("manager")) == 2
    assert tools(stage, "auditor") == {"screenshot", "verdict"}
    assert not tools(stage, "gui") & {*BY_NAME, "read_file"}
    system = next(each.body["system"] for each in stage.server.requests if each.role == "gui")
    assert not any(f"`{name}`" in str(system) for name in BY_NAME)
    assert "no cli executor" in stage.briefs("manager")[0]
    assert "this round changed" not in stage.briefs("auditor")[0]
    assert "no shell" in (stage.run.folder / "report.md").read_text()
    assert not stage.events("notice")
    stored = [file.read_bytes() for file in state_home.rglob("*") if file.is_file()]
    stored += [json.dumps(each.body, ensure_ascii=False).encode() for each in stage.server.requests]
    assert not any(PASSWORD.encode() in content for content in stored)


def test_the_command_on_qemus_display(stage, tmp_path):
    stage.script(
        manager=[executes(ids=["r1"], new=SHOWN, executor="gui", last=True)],
        gui=[types("Hi, VM!\n")],
        auditor=[cites("The screen", "r1")],
    )
    with qemu_display(tmp_path / "vm") as screen:
        done = longdesk("run", "Greet", "--no-dashboard", "--machine", screen.address)
        assert done.returncode == 0, done.stderr
        assert screen.typed("\r") == "Hi, VM!\r"
    assert "no shell" in done.stderr and "keyboard=" in done.stderr


@pytest.mark.parametrize(
    "flag",
    ["--input=.", "--check=true", "--protect=a", "--output=out", "--apply", "--secret=A"],
)
def test_what_cannot_be_honoured_is_refused_before_anything_starts(flag, tmp_path):
    refused = longdesk("run", "Greet", "--machine", "vnc://127.0.0.1:9999", flag, cwd=tmp_path)
    assert refused.returncode == 2
    assert flag.partition("=")[0] in refused.stderr
    assert not RunStore().names()


@pytest.mark.parametrize("how", ["ssh", "via"])
def test_a_run_with_ssh_has_the_shell_and_outputs_too(
    stage, screen, far, tmp_path, monkeypatch, how
):
    far.befriend(tmp_path / "home")
    (given := tmp_path / f"{how}.txt").write_text("hello")
    monkeypatch.setenv("LONGDESK_MACHINE", f"{screen.address}?{how}={far.address}")
    summary = stage.play(
        inputs=[given],
        checks=[f"test -s copy-{how}"],
        manager=[
            executes(executor="gui"),
            executes(ids=["r1"], new=requirements(r1="A copy"), last=True),
        ],
        gui=[types("Hello!\n")],
        cli=[runs(f"cp Desktop/{how}.txt copy-{how}")],
        auditor=[cites("The screen"), checks(r1=(f"copy-{how}", "hello"))],
    )
    assert (summary.status, summary.screen_only) == ("done", False)
    assert stage.outputs() == {f"copy-{how}": "hello"}
    assert screen.typed() == "Hello!\n"
    assert "read_file" in tools(stage, "gui") - BY_NAME == tools(stage, "gui")
    assert "list_processes" in tools(stage, "auditor")


def paint_tiles_of_every_kind(screen):
    """Plain, with few and with many colours, in runs and in none."""
    chance, picture = random.Random(1), Image.new("RGB", (640, 64))
    for index, (colours, run) in enumerate(
        [(1, 1), (2, 1), (4, 1), (16, 1), (60, 1), (60, 9), (4000, 20), (4000, 1), (3, 700)]
    ):
        palette = [chance.randbytes(3) for _ in range(colours)]
        data = b"".join(chance.choice(palette) * run for _ in range(4096 // run + 1))
        picture.paste(Image.frombytes("RGB", (64, 64), data), (64 * index, 0))
    ImageDraw.Draw(picture).text((580, 20), "Text")
    display = Display(screen.display)
    root = display.screen().root
    pen, data = root.create_gc(subwindow_mode=X.IncludeInferiors), picture.tobytes("raw", "BGRX")
    root.put_image(pen, 0, 0, *picture.size, X.ZPixmap, 24, 0, data)
    display.sync()
    display.close()
    return picture


def test_the_screen_goes_through_ssh_compressed_and_outlasts_a_drop(screen, far, tmp_path):
    line = Wire(far)
    address = f"{screen.address}?via={line.befriend(tmp_path / 'home')}"
    with opened(address, tmp_path) as machine:
        desktop = machine.start().desktop()
        painted = paint_tiles_of_every_kind(screen)
        for _ in range(2):
            assert desktop.shot(settled=True).picture.crop((0, 0, *painted.size)) == painted
            line.hang_up()
            line.come_back()
    line.close()


def test_the_live_view_and_a_take_over(screen, tmp_path):
    with opened(screen.address, tmp_path) as machine:
        console = Console(machine.start)
        assert console.next_shot().size == (1280, 800)
        console.enter(wire.Move(type="move", x=300, y=300))
        for key, down in (("Shift", True), ("A", True), ("A", False), ("Shift", False)):
            console.enter(wire.Key(type="key", key=key, down=down))
        console.enter(wire.Text(type="text", text="ñ\n"))
        console.release_all()
        assert screen.typed() == "Añ\n"
        assert console.next_shot().changed
