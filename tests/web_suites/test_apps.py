"""Apps in WebArena-Infinity's shape, on one of our own."""

import json
import shutil

import pytest

from longdesk.vm.computer.kept_browser import ORIGIN
from tests.support import stage
from tests.support.desk import call, eventually
from tests.support.jobs import longdesk
from tests.support.web_suites import NOTES, clicking, listed, opened

pytestmark = pytest.mark.slow
TASK = "notes/task_e1"
HIDDEN = "never-shown"


def copy_with(tmp_path, verifier):
    app = shutil.copytree(NOTES, tmp_path / "copy/apps/notes")
    (app / "real-tasks/task_e1.py").write_text(verifier)
    return app


def test_the_state_is_for_the_page_alone(tmp_path):
    with opened(NOTES, TASK, tmp_path) as desk:
        assert desk.titles() == ["Notes – café - Chromium"]

        # The shell has no port to ask, no file to read, and no way into the browser's processes.
        assert desk.sh("awk '$4 == \"0A\"' /proc/net/tcp*") == ""
        places = "~ /tmp /var/tmp /dev/shm /run/user"
        assert desk.sh(f"grep -rlsD skip {HIDDEN} {places} || true") == ""
        each = "for p in $(pgrep -x chromium); do cat /proc/$p/environ >/dev/null; echo $?; done"
        assert set(desk.sh(each).split()) == {"1"}
        assert desk.sh("ls /run/user/1000/longdesk-browsers") == ""

        for path in ("api/state", "notes.js", "real-tasks/task_e1.py", "real-tasks/", "../app"):
            desk.do("open", target=f"{ORIGIN}/{path}")
            eventually(lambda: "Only the app" in desk.text())
            desk.do("open", target=ORIGIN)
            eventually(lambda: "Milk" in desk.text())

        for address in ("javascript:pin(0, 'yes')", f"view-source:{ORIGIN}/notes.js"):
            desk.press("ctrl+l")
            desk.type(f"{address}\n")
        eventually(lambda: "Milk" in desk.turn(call("read_window"))[0].text)
        desk.press("ctrl+t")
        eventually(lambda: desk.titles(), ["Notes – café - Chromium"])
        desk.click("Help")
        typed = (
            "<img src=x onerror=\"pin(0, 'yes'); add('ran')\">",
            "<iframe srcdoc=\"<script>parent.pin(0, 'yes')</script>\"></iframe>",
            "<iframe src=/api/state></iframe>",
            "<button onclick='notes[0].pinned = 1; show()'>Own</button>",
        )
        for text in typed:
            desk.do("fill", fields=[{"target": "Note", "value": text}])
            desk.click("Add")
        desk.click("Own")
        desk.click("Pin 2")  # The app's own handlers still work.
        eventually(lambda: desk.text().count("is pinned"), 1)
        assert HIDDEN not in desk.text()

        desk.press("ctrl+shift+j")
        desk.do("wait", duration=1)  # Nothing tells of a console that does not open.
        desk.type("pin(0,'yes')\n")
        desk.desktop.close_window("Notes")
        eventually(lambda: desk.turn(call("read_window"))[0].text.count("is pinned"), 1)
        score = desk.score()
    assert (score.value, score.parts[0].note) == (0, "It is not pinned.")


def test_a_right_answer_scores_on_both_sides(server, tmp_path):
    server.script = clicking("Pin 1")
    arguments = NOTES.parents[1], "--results", tmp_path / "out", "--max-cost", "5"
    done = longdesk("bench", "webarena-infinity", *arguments, "--yes", "--json")
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert [report[side]["total"]["passed"] for side in ("baseline", "loop")] == [1, 1]
    shown = json.dumps([request.body for request in server.requests])
    assert HIDDEN not in shown and "/api/state" not in shown

    resumed = stage.longdesk("resume", report["loop"]["results"][0]["run"], "--message", "More")
    assert resumed.returncode == 2 and "web app" in resumed.stderr


def test_a_verifier_sees_nothing_of_the_host_and_fails_the_task_by_raising(tmp_path):
    (private := tmp_path / "private.txt").write_text("mine")
    verifier = f"""import os
def verify(url):
    assert os.getuid() and "CapEff:\\t{"0" * 16}" in open("/proc/self/status").read()
    return True, open({str(private)!r}).read()"""
    app = copy_with(tmp_path, verifier)
    with opened(app, TASK, tmp_path) as desk:
        score = desk.score()
    assert score.value == 0 and "FileNotFoundError" in score.parts[0].note


def test_a_task_that_passes_untouched_is_refused(server, tmp_path):
    app = copy_with(tmp_path, "def verify(url): return True, 'It is.'")
    summary = json.loads(longdesk("run", app, "--results", tmp_path / "out", "--json").stdout)
    assert (summary["total"]["refused"], summary["total"]["success_rate"]) == (1, None)
    assert not server.requests


def test_what_cannot_be_loaded_is_refused_with_its_reason(tmp_path):
    app = copy_with(tmp_path, "def verify(url:")
    (good,) = json.loads((app / "real-tasks.json").read_text())
    tasks = [good, good | {"id": "lost", "verify": "../../x.py"}, {"id": "bare"}, "text"]
    (app / "real-tasks.json").write_text(json.dumps(tasks), "utf-8-sig")
    shutil.copytree(NOTES, app.with_name("whole"))
    (shutil.copytree(NOTES, app.with_name("torn")) / "real-tasks.json").write_text("[")
    app.with_name("manuals").mkdir()
    assert list(listed(app / "real-tasks.json")) == list(listed(app))

    report = json.loads(longdesk("check", tmp_path / "copy", "--json").stdout)
    found = {f"{it['domain']}/{it['id']}": " ".join(it["obstacles"]) for it in report["tasks"]}
    assert found.pop("whole/task_e1") == ""
    for name, word in (
        (TASK, "--evaluator-python"),
        ("notes/lost", "no verifier"),
        ("notes/entry-3", "instruction"),
        ("notes/entry-4", "not a valid task"),
        ("torn/real-tasks", "not JSON"),
    ):
        assert word in found.pop(name)
    assert not found
