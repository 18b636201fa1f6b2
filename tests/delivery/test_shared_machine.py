"""On the user's own machine, only the run's own changes are sent to a model or copied."""

import json
import os
import threading
from pathlib import Path

import pytest

from longdesk.agent.demo.playbook import call
from longdesk.agent.runs import RunStore
from tests.support.stage import eventually, longdesk
from tests.support.tasks import make_tree, one_step, texts


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    return make_tree(home, {"Papers/letter": "old", "Papers/x.tmp": "", "Desktop/": ""})


def run_locally(*flags):
    flags = ("--machine", "local", "--yes", "--no-dashboard", "--json", *flags)
    return json.loads(longdesk("run", "Do it", *flags).stdout)


def test_what_something_else_changes_is_neither_sent_nor_copied(stage, server, home):
    def meanwhile():
        eventually((home / "out").exists)
        make_tree(home, {"lawyer": "PRIVATE", "Papers/letter": "PRIVATE", ".app/key": "PRIVATE"})
        os.mkdir(home.parent / "written")

    def executor(request):
        make_tree(home, {"diary": "PRIVATE"})
        threading.Thread(target=meanwhile).start()
        wait = "until [ -e ../written ]; do sleep 0.02; done"
        yield call("bash", command=f"mkdir out; {wait}; seq 2 | split -l1 - out/; rm P*/*.tmp")
        yield call("report", summary="Done.")

    stage.script(**one_step("", "out", str(home)) | {"cli": [executor]})
    result = run_locally()
    assert result["status"] == "done"
    assert texts(Path(result["outputs"])) == {"out/aa": "1\n", "out/ab": "2\n"}
    assert not any("PRIVATE" in str(request.body) for request in server.requests)
    told = stage.briefs("auditor")[0]
    assert f"deleted {home}/Papers/x.tmp" in told
    assert not any(name in told for name in ("lawyer", "diary", ".app"))


def test_an_output_folder_in_the_home_is_not_taken_for_the_runs_work(stage, home):
    stage.script(**one_step("echo 1 > result", "result"))
    assert run_locally("--output", home / "Out")["status"] == "done"
    stage.script(**one_step("echo 2 > result; touch -c Out/result", "result"))
    assert longdesk("resume", "last", "--message", "More", "--yes").returncode == 0
    assert texts(home / "Out") == {"result": "2\n"}


def test_an_input_that_is_worked_on_in_place_needs_no_applying(stage, home):
    bills = make_tree(home / "Desktop/bills", {"a": "1", "b": "2"})
    stage.script(**one_step("cd Desktop/b*; mv a c; echo 3 > b", "Desktop/bills"))
    assert run_locally("--input", bills)["status"] == "done"
    assert RunStore().open("last").apply(lambda changes: True).status == "unchanged"
    assert texts(bills) == {"c": "1", "b": "3\n"}
