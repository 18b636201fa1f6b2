"""Whole runs on a Wayland desktop."""

import json
from pathlib import Path

import pytest

from longdesk.agent.demo.playbook import Playbook, call, saying
from longdesk.core.errors import MachineLost, UsageError
from tests.support.hosts import opened
from tests.support.parts import checks, executes, requirements, says_done
from tests.support.stage import longdesk
from tests.support.wayland import own_sway

pytestmark = pytest.mark.slow

NOTE = "Grüße, 世界"


def assert_writes_a_note(server, machine, home):
    step = executes(ids=["r1"], new=requirements(r1="A note"), executor="gui", last=True)
    typing = [call("type", text=NOTE), call("key", text="ctrl+s")]
    closing = [call("key", text="ctrl+q"), call("report", summary="Saved.")]
    server.script = Playbook(
        manager=[step, says_done()],
        gui=[saying(call("open", target="~/note.txt", app="mousepad"), typing, closing)],
        auditor=[checks(r1=(f"{home}/note.txt", NOTE))],
    )
    done = longdesk("run", "Write", "--no-dashboard", "--json", "--yes", "--machine", machine)
    assert done.returncode == 0, done.stderr
    assert Path(json.loads(done.stdout)["outputs"], "note.txt").read_text() == NOTE


def test_a_run_over_ssh(server, far):
    far.user.files.write("note.txt", b"")
    assert_writes_a_note(server, far.address, "/home/user")


def test_a_display_is_chosen_by_its_name(far, tmp_path):
    with opened(f"{far.address}?display=wayland-1", tmp_path) as machine:
        assert machine.start().has_screen
    absent = opened(f"{far.address}?display=wayland-7", tmp_path)
    with absent as machine, pytest.raises(UsageError, match="wayland-7"):
        machine.check()


def test_a_local_run_and_a_compositor_that_ends(server, tmp_path):
    questions = []
    with own_sway(tmp_path) as compositor:
        (tmp_path / "home/note.txt").touch()
        assert_writes_a_note(server, "local", tmp_path / "home")
        with opened("local", tmp_path, confirm=lambda text: not questions.append(text)) as machine:
            desktop = machine.start().desktop()
            assert desktop.size() == (1280, 800)
            compositor.terminate()
            compositor.wait()
            with pytest.raises(MachineLost):
                desktop.shot()
    assert "longdesk stop" in questions[0]
    assert "Shift" not in questions[0]
