"""`longdesk jobs` over Harbor's own trials, in its own Docker environment."""

import json
import os
import signal
import subprocess

import pytest

from tests.harbor.tasks import TASKS, right, write_task
from tests.papers.roles import giving_up
from tests.support.engine import podman
from tests.support.harbor import harbor_python
from tests.support.stage import LONGDESK, eventually

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3000)]


@pytest.fixture
def start(harbor_variables):
    def start(*arguments):
        command = [harbor_python(), *LONGDESK[1:], "jobs", *map(str, arguments), "--json"]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=os.environ | harbor_variables, **pipes)

    return start


def results_of(process):
    return {result["id"]: result for result in json.loads(process.communicate()[0])["results"]}


def scores(process):
    return {id: result["error"] or result["score"] for id, result in results_of(process).items()}


def test_the_baseline_scores_and_what_cannot_run_says_why(server, start, tmp_path):
    write_task(tmp_path / "tasks/write", **TASKS["write"])
    key = 'env = { KEY = "${ANTHROPIC_API_KEY}" }'
    write_task(tmp_path / "tasks/prying", "true", "true", environment=key)
    write_task(tmp_path / "tasks/broken", "true", "true", environment="= 1")
    server.script = right
    found = scores(start("run", tmp_path, "--results", tmp_path / "out", "--baseline"))
    assert found["write"] == 1
    assert "ANTHROPIC_API_KEY" in found["prying"] and "is no task" in found["broken"]
    assert "screenshot" not in server.requests[0].tool_names


@pytest.mark.optional
def test_every_task_goes_from_0_to_1_on_both_sides(server, start, tmp_path):
    for name, parts in TASKS.items():
        write_task(tmp_path / "tasks" / name, **parts)
    for score, server.script in enumerate([giving_up, right]):
        arguments = ("--results", tmp_path / str(score), "--max-cost", 50, "--repeats", 1, "--yes")
        running = start("bench", "terminal-bench", tmp_path, *arguments, "--parallel", 2)
        report = json.loads(running.communicate()[0])
        for side in ("baseline", "loop"):
            found = {it["id"]: it["error"] or it["score"] for it in report[side]["results"]}
            assert found == dict.fromkeys(TASKS, score)


@pytest.mark.optional
def test_faults_are_errors_and_running_out_of_time_is_scored(server, start, tmp_path):
    write_task(tmp_path / "tasks/unbuilt", "true", "true", build="RUN false")
    write_task(tmp_path / "tasks/silent", "true", "exit")
    write_task(tmp_path / "tasks/untested", "true", "uvx pytest --ctrf /logs/verifier/ctrf.json")
    write_task(tmp_path / "tasks/late", "touch a; sleep 777", "ls a && ! pgrep -f sleep.77[7]")
    server.script = right
    arguments = ("--results", tmp_path / "out", "--baseline", "--set", "time_limit=60")
    results = results_of(start("run", tmp_path, *arguments))
    late = results.pop("late")
    assert (late["score"], late["status"]) == (1, "exhausted")
    stages = {id: (result["state"], result["stage"]) for id, result in results.items()}
    assert stages == {
        "unbuilt": ("error", "machine"),
        "silent": ("error", "scoring"),
        "untested": ("error", "scoring"),
    }


@pytest.mark.optional
def test_a_stopped_batch_leaves_no_container_and_no_score(server, start, tmp_path):
    task = write_task(tmp_path / "waits", "sleep 777", "true")
    server.script = right
    running = start("run", task, "--results", tmp_path / "out")
    eventually(lambda: any(request.role == "cli" for request in server.requests))
    [trial] = tmp_path.glob("out/**/trial-*")
    assert trial.name in podman("ps", "--all")
    running.send_signal(signal.SIGINT)
    assert results_of(running)["waits"]["state"] == "unfinished"
    assert trial.name not in podman("ps", "--all")
