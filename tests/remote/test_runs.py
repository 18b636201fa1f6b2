"""The whole command, as a user types it, on the machines that are the user's own."""

import json
from contextlib import closing
from pathlib import Path

import pytest
from Xlib import XK, X
from Xlib.display import Display
from Xlib.ext.xtest import fake_input

from longdesk.agent.demo.playbook import Playbook
from longdesk.vm.machines import unconfined
from tests.support.hosts import PASSWORD, own_desktop
from tests.support.parts import checks, executes, requirements, runs, says_done
from tests.support.stage import eventually, longdesk, start_longdesk
from tests.support.terminal import AtATerminal

pytestmark = pytest.mark.slow

RUN = ("run", "Write a note", "--no-dashboard", "--json", "--machine")


def writes_a_note(home):
    return Playbook(
        manager=[executes(ids=["r1"], new=requirements(r1="A note"), last=True), says_done()],
        cli=[runs("echo hello > note.txt")],
        auditor=[checks(r1=(f"{home}/note.txt", "hello"))],
    )


def test_a_first_run_over_ssh_asks_for_trust_and_a_password(headless, home, server, state_home):
    server.script = writes_a_note("/home/user")
    refused = longdesk(*RUN, headless.address, "--yes")
    assert refused.returncode == 2
    assert "is unknown" in refused.stderr
    assert not server.requests
    with closing(AtATerminal(*RUN, headless.address)) as terminal:
        eventually(lambda: "Trust it" in terminal.shown())
        terminal.type("y")
        eventually(lambda: "Password for" in terminal.shown() and not terminal.echoes())
        terminal.type(PASSWORD)
        eventually(lambda: terminal.shown() and terminal.process.poll() is not None, 120)
        shown = terminal.shown()
    assert terminal.process.returncode == 0, shown
    assert (headless.home / "note.txt").read_text() == "hello\n"
    assert unconfined.NO_DISPLAY in server.requests[0].brief
    assert PASSWORD not in shown
    stored = (file.read_bytes() for file in state_home.rglob("*") if file.is_file())
    assert not any(PASSWORD.encode() in content for content in stored)


def test_a_local_run_needs_a_yes_and_hands_over_only_what_it_made(tmp_path, server):
    with own_desktop(tmp_path):
        (tmp_path / "home/mine.txt").write_text("mine")
        server.script = writes_a_note(tmp_path / "home")
        assert longdesk(*RUN, "local").returncode == 2
        assert not server.requests
        done = longdesk(*RUN, "local", "--yes")
    assert done.returncode == 0, done.stderr
    assert [file.name for file in Path(json.loads(done.stdout)["outputs"]).iterdir()] == [
        "note.txt"
    ]


def test_both_shift_keys_stop_a_local_run(tmp_path, server):
    server.script = Playbook(
        manager=[executes(ids=["r1"], new=requirements(r1="A note"))],
        cli=[runs("touch begun; sleep 900")],
    )
    with own_desktop(tmp_path), closing(Display()) as user:
        process = start_longdesk(*RUN, "local", "--yes")
        eventually((tmp_path / "home/begun").exists)
        for key in (XK.XK_Shift_L, XK.XK_Shift_R):
            fake_input(user, X.KeyPress, user.keysym_to_keycode(key))
        user.sync()
        assert json.loads(process.communicate(timeout=60)[0])["status"] == "stopped"
