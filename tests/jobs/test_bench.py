"""`longdesk jobs bench`, and going on with a job's run."""

import json
import shlex
from pathlib import Path

import pytest

from longdesk.agent.jobs.running.planning import _in_turn
from longdesk.agent.runs import job_machines
from longdesk.core.errors import UsageError
from tests.support import stage
from tests.support.jobs import call, find_tasks, longdesk, note_task, one_round, roles, write_index
from tests.support.stories import Story

WRITE = "echo ready > ~/note.txt"


def both_sides(request):
    """The baseline says done at once."""
    if "ask_user" in str(request.body["tools"]):
        return call("finish", outcome="done", answer="Done.")
    return roles(request)


@pytest.mark.slow
def test_both_sides_share_a_cap_and_resume(server, tmp_path, monkeypatch):
    index = write_index(tmp_path, {"work": [note_task(id, f"run {WRITE}") for id in "ab"]})
    monkeypatch.setenv("LONGDESK_MAX_ROUNDS", "3")
    server.script = both_sides

    def bench(*flags, code):
        done = longdesk("bench", "suite", index, "--results", tmp_path / "out", *flags)
        assert done.returncode == code, done.stderr
        return done

    asked = bench("--max-cost", "9", code=2).stderr
    assert "4 jobs" in asked and "roughly $" in asked and "list price" in asked
    assert not server.requests and not (tmp_path / "out").exists()

    cut = json.loads(bench("--max-cost", "0.0001", "--yes", "--json", code=5).stdout)
    assert cut["comparison"] is None and len(server.requests) == 1

    shown = bench("--max-cost", "9", "--yes", "--parallel", "2", code=0).stdout
    assert all(row in shown for row in ("95% CI", "False done", "Turns", "Cost", "Time"))
    report = json.loads((tmp_path / "out/bench.json").read_text())
    assert json.loads(longdesk("show", tmp_path / "out", "--json").stdout) == report
    alone, loop = (report["comparison"][side]["total"] for side in ("first", "second"))
    assert (alone["false_done"], alone["turns"], loop["passed"]) == (2, 2, 2)
    assert alone["turns"] + loop["turns"] == len(server.requests)
    assert report["spent_usd"] == pytest.approx(alone["cost_usd"] + loop["cost_usd"], abs=1e-4)
    settings = json.loads((tmp_path / "out/loop/batch.json").read_text())["settings"]
    assert settings["max_rounds"] == 25

    # The recorded command is the same batch, so it finds nothing left to do or to ask.
    places = {"PATH": index, "DIR": tmp_path / "out"}
    words = [places.get(word, word) for word in shlex.split(report["origins"][-1]["command"])]
    again = longdesk(*words[2:])
    assert again.returncode == 0, again.stderr
    assert alone["turns"] + loop["turns"] == len(server.requests)


def test_the_sides_take_turns_over_a_sample_of_all_domains():
    entries = find_tasks(Path("suite"))
    order = list(_in_turn(entries, [True, False]))
    assert [entry for entry, _ in order[::2]] == [entry for entry, _ in order[1::2]] != entries
    assert [side for _, side in order[:4]] == [True, False, False, True]
    assert len({(entry.name, side) for entry, side in order}) == 2 * len(entries)


@pytest.mark.slow
def test_a_jobs_run_goes_on_with_its_machine_and_its_score_stays(server, tmp_path):
    index = write_index(tmp_path, {"os": [note_task("half", "run echo half > /opt/note.txt")]})
    server.script = roles
    done = longdesk("run", index, "--results", tmp_path / "out", "--json")
    [result] = json.loads(done.stdout)["results"]
    recorded = {file: file.read_bytes() for file in (tmp_path / "out").rglob("result.*")}

    server.script = lambda request: one_round(request, "sed s/half/ready/ /opt/note.txt > note.txt")
    resumed = stage.longdesk("resume", result["run"], "--message", "Finish it.", "--json")
    assert resumed.returncode == 0, resumed.stderr
    assert Path(json.loads(resumed.stdout)["outputs"], "note.txt").read_text() == "ready\n"
    assert result["score"] == 0 and recorded == {file: file.read_bytes() for file in recorded}


def test_kept_machines_stay_within_their_room(tmp_path):
    def job(passed):
        run = Story("A job").run
        (disk := tmp_path / run.id).mkdir()
        (disk / "disk").write_bytes(b"x" * 100_000)
        job_machines.give(run, disk, passed=passed, room=250_000)
        return run

    job_machines.claim(resumed := job(passed=True))
    failed, passed, newest = job(passed=False), job(passed=True), job(passed=False)
    for run in (resumed, failed, newest):
        assert (run.folder / "machine/disk").exists()
        job_machines.claim(run)
    assert not (passed.folder / "machine").exists()
    with pytest.raises(UsageError, match="--keep-machines"):
        job_machines.claim(passed)
