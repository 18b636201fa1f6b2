"""What `test_ordinary_user.py` runs: `local` with folders that cannot be read."""

import json
import os

from longdesk.agent.demo.playbook import Playbook, call, saying
from tests.support.hosts import own_desktop
from tests.support.parts import checks, executes, requirements, says_done
from tests.support.stage import longdesk


def test_a_whole_run(server, tmp_path):
    assert os.geteuid() != 0
    server.script = Playbook(
        manager=[
            executes(ids=["r1"], new=requirements(r1="A note"), executor="gui", last=True),
            says_done(),
        ],
        gui=[
            saying(
                call("open", target="xterm"),
                call("type", text="echo héllo > note.txt; exit\n"),
                call("report", summary="Typed."),
            )
        ],
        auditor=[checks(r1=(f"{tmp_path}/home/note.txt", "héllo"))],
    )
    with own_desktop(tmp_path):
        (tmp_path / "home/unsearchable").mkdir()
        (tmp_path / "home/unsearchable/file").touch()
        (tmp_path / "home/unsearchable").chmod(0o400)
        (tmp_path / "home/closed").mkdir(mode=0)
        doctor = longdesk("doctor", "--machine", "local")
        words = ("--machine", "local", "--yes", "--json", "--no-dashboard")
        done = longdesk("run", "Write a note", *words, "--check", "test -s note.txt")
        for name in ("closed", "unsearchable"):
            (tmp_path / "home" / name).chmod(0o700)
    assert doctor.returncode == 0, doctor.stdout
    assert done.returncode == 0, done.stderr
    assert os.listdir(json.loads(done.stdout)["outputs"]) == ["note.txt"]
