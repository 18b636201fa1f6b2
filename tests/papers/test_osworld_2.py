"""Phases, the simulated user and model judges, on upstream's real evaluators."""

import json
import os
import shutil
from pathlib import Path

import pytest

from longdesk.agent.scripted import Reply
from tests.papers.classes import BODIES, ONLY_ON_THE_TREE, idle, right, write_classes
from tests.support.jobs import blocked, longdesk

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3000)]


def results_of(source, folder, *more):
    done = longdesk("run", source, "--results", folder, "--json", *more)
    assert done.stdout, done.stderr
    summary = json.loads(done.stdout)
    return summary, {result["id"]: result for result in summary["results"]}


def scores(results):
    return {id: result["error"] or result["score"] for id, result in results.items()}


def test_phases_a_simulated_user_and_a_judge_in_one_task(server, tmp_path):
    body = BODIES["driven"] + BODIES["judged"].replace("def evaluate", "def judged")
    body += """
    def get_phases(self):
        city = phase("x", 0, instruction="Note my city. <echo ANSWER > ~/city>", gate=True)
        city["evaluate"] = lambda env: 0.3 * self.evaluate(env)
        verse = phase("y", 0, instruction=self.instruction, gate_min_score=0.6)
        verse["evaluate"] = lambda env: 0.5 * self.judged(env) * (text(env, "y.in") == "y")
        return [city, verse, phase("barred", 0.2)]
"""
    server.script = right
    summary, results = results_of(write_classes(tmp_path, {"all": body}), tmp_path / "out")
    assert scores(results) == {"all": 0.8}
    assert (summary["total"]["success_rate"], summary["total"]["mean_score"]) == (0, 0.8)
    assert [part["score"] for part in results["all"]["partial_scores"]] == [0.3, 0.5]
    managers = [request.brief for request in server.requests if request.role == "manager"]
    assert "Write a verse" in managers[-1] and "city" not in managers[-1]

    user, judge = (request for request in server.requests if request.role is None)
    assert user.model == judge.model == server.requests[0].model
    assert len(judge.brief_images) == 1
    assert "OPENAI_BASE_URL" in judge.brief and os.environ["ANTHROPIC_API_KEY"] not in judge.brief
    paid = results["all"]["usage"]["judge"]
    assert paid["requests"] == 2 and paid["cost_usd"] > 0
    assert summary["spent_usd"] == pytest.approx(summary["total"]["cost_usd"], abs=1e-5)


def test_what_a_class_lacks_is_said_beforehand(tmp_path, monkeypatch):
    for name in ("GITLAB_URL", "GITLAB_PRIVATE_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    wants = {
        "windows": '\n    platform = "windows"',
        "GITLAB_URL": "\n    from desktop_env.controllers.gitlab import gl",
        "checkout": "\nfrom desktop_env.task_base import BaseTask",
        "assets": ONLY_ON_THE_TREE["asset"],
        "judge": BODIES["driven"],
    }
    index = write_classes(tmp_path, wants | {"fine": BODIES["gate"]})
    own = ("--scorer", "builtin")  # which does not wait for the evaluators' imports
    done = longdesk("check", index, "--set", "judge=manual", "--json", *own)
    found = {task["id"]: " ".join(task["obstacles"]) for task in json.loads(done.stdout)["tasks"]}
    assert [id for id in wants if id not in found[id] or id in found["fine"]] == []


@pytest.fixture(params=["released", "tree"])
def copy(request, tmp_path):
    """Where to run them from, and which. The real tree is the user's, so it is copied."""
    if request.param == "released":
        return write_classes(tmp_path / "tasks", BODIES), BODIES, ()
    tree = os.environ.get("LONGDESK_TEST_OSWORLD_2")
    assert tree, "Set LONGDESK_TEST_OSWORLD_2 to a checkout of OSWorld 2.0."
    shutil.copytree(Path(tree, "desktop_env"), tmp_path / "tree/desktop_env")
    write_classes(tmp_path / "tree/evaluation_examples", bodies := BODIES | ONLY_ON_THE_TREE)
    (assets := tmp_path / "assets").mkdir()
    (assets / "word.txt").write_text("gated")
    return tmp_path / "tree", bodies, ("--set", f"assets={assets}")


@pytest.mark.optional
def test_every_class_goes_from_0_to_1(server, copy, tmp_path):
    source, bodies, more = copy
    server.script = idle
    _, results = results_of(source, tmp_path / "idle", *more)
    assert scores(results) == dict.fromkeys(bodies, 0)
    played = {id: len(results[id]["partial_scores"]) for id in ("phases", "gate", "least")}
    assert played == {"phases": 3, "gate": 1, "least": 1}
    server.script = right
    _, results = results_of(source, tmp_path / "right", *more)
    assert scores(results) == dict.fromkeys(bodies, 1)


@pytest.mark.optional
def test_a_failing_model_is_an_error_and_no_zero(server, copy, tmp_path):
    source, bodies, more = copy
    refusal = Reply(status=401, text="Bad key.")
    server.script = lambda request: refusal if request.role is None else right(request)
    ids = [f"--id={id}" for id in ("driven", "judged", "metric") if id in bodies]
    _, results = results_of(source, tmp_path / "out", *ids, *more)
    assert len(results) == len(ids)
    assert all(it["state"] == "error" and "Bad key" in it["error"] for it in results.values())


@pytest.mark.optional
def test_a_judges_spending_reaches_the_cap(server, tmp_path):
    dear = Reply(text="NO", output_tokens=4000)
    server.script = lambda request: dear if request.role is None else blocked("stalled")
    index = write_classes(tmp_path, dict.fromkeys("ab", BODIES["judged"]))
    judge = ("--set", "judge=openai:gpt-4.1", "--price", "openai:gpt-4.1=0/1000")
    summary, results = results_of(index, tmp_path / "out", *judge, "--max-cost", 3, "--parallel", 1)
    assert [result["state"] for result in results.values()] == ["scored", "unfinished"]
    assert summary["spent_usd"] > 4


@pytest.mark.optional
@pytest.mark.parametrize("copy", ["tree"], indirect=True)
def test_the_comparison_plays_phases_on_both_sides(server, copy, tmp_path):
    server.script = right
    arguments = ("--results", tmp_path / "out", "--max-cost", 9, "--id", "least", "--yes", "--json")
    report = json.loads(longdesk("bench", "osworld-2", copy[0], *arguments).stdout)
    assert [report[side]["total"]["passed"] for side in ("baseline", "loop")] == [1, 1]
