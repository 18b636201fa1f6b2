"""A run on TigerVNC from the real Windows Python, under Wine."""

import os

import pytest

from longdesk.agent.demo.playbook import call, saying
from tests.support.parts import cites, executes, requirements
from tests.support.vnc import PASSWORD, password_file, tigervnc
from tests.support.wine import windows, windows_path

pytestmark = [pytest.mark.optional, pytest.mark.timeout(1500)]


def test_a_run_with_tigervncs_default_security(stage, tmp_path):
    typing = [call("left_click", coordinate=[300, 300]), call("type", text="Grüße!\nHi?\n")]
    stage.script(
        manager=[executes(ids=["r1"], new=requirements(r1="Shown"), executor="gui", last=True)],
        gui=[saying([*typing, call("report", summary="Typed.")])],
        auditor=[cites("The screen", "r1")],
    )
    variables = {name: text for name, text in os.environ.items() if name.startswith("ANTHROPIC_")}
    variables |= {"LONGDESK_HOME": windows_path(tmp_path / "state"), "VNC_PASSWORD": PASSWORD}
    secret = password_file(tmp_path / "passwd", PASSWORD)
    with tigervnc(tmp_path / "server", "-PasswordFile", secret) as screen, windows() as wine:
        words = "run", "Greet", "--no-dashboard", "--machine", screen.address
        done = wine.run("longdesk", *words, env=variables, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr
        assert screen.typed("?\n") == "Grüße!\nHi?\n"
