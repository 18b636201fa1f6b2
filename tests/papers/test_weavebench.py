import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from longdesk.agent.jobs.judging.model import JudgeModel
from longdesk.agent.jobs.results.result import JobResult
from longdesk.agent.jobs.running.suites import open_suite
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError, TaskInputs
from longdesk.agent.jobs.weave import tasks, workspace
from longdesk.agent.jobs.weave.evaluator import read_verdict
from longdesk.agent.jobs.weave.judge import Judge
from longdesk.agent.scripted import Reply
from longdesk.agent.settings import RunOptions
from tests.papers.weave_tasks import TASKS, idle, right, write_task
from tests.support.containers import use_engine
from tests.support.engine import cache_folder
from tests.support.jobs import longdesk

OPENCLAW = "openclaw@2026.6.6"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_task_is_read_however_it_was_saved(tmp_path, encoding, line_end):
    file = write_task(tmp_path, "OPS_task_1_a", "true", warmup="apt-get install -y sl\nsl")
    file.write_text(file.read_text(), encoding, newline=line_end)
    task = tasks.load(file.rename(file.with_name("renamed.md")))
    assert (task.id, task.instruction) == ("OPS_task_1_a", "请完成: deliver out.txt. <true>")
    assert (task.warmup, task.installs) == ("apt-get install -y sl\nsl", True)
    assert task.variables == ("COLOUR='deep red'",)
    assert task.workspace == tmp_path / "workspace/OPS/task_1_a"


def test_every_file_is_listed_with_its_task_or_its_problem(tmp_path):
    good = write_task(root := tmp_path / "cache/tasks", "WEB_task_1_a", "true")
    text = good.read_text()
    broken = {"header": "## Prompt\nHi", "Prompt": text.replace("## Prompt", "## Goal")}
    broken["folder"] = text.replace("id: WEB", "id: ../WEB")
    for word, text in broken.items():
        (root / "WEB" / f"WEB_{len(text)}.md").write_text(text)
        suite, source = open_suite(root / "WEB" / f"WEB_{len(text)}.md")
        [listed] = suite.tasks(source)
        assert listed.task is None and word in listed.problem
    suite, source = open_suite(tmp_path)
    assert [it.id for it in suite.tasks(source) if it.task] == ["WEB_task_1_a"]


def test_what_is_delivered():
    kept = ["out.txt", "app/a.js", "results/a.txt", "results/gt/a", "results/app2/a"]
    left = ["a.txt", "README.md", ".env", "gt/a", "tmp/a", "logs/a", "app2/b", "../a", "/etc/a"]
    many = [f"build/{number}" for number in range(501)]
    assert workspace.delivered(left + many + kept) == {
        path.removeprefix("results/"): path for path in kept
    }


@pytest.mark.parametrize(("value", "passed"), [(0.79, False), (0.8, True)])
def test_the_pass_mark(value, passed):
    score = read_verdict({"final_score": value, "dimensions": "garbled"})
    result = JobResult(domain="a", id="a", state="scored", score=value, pass_mark=score.pass_mark)
    assert result.passed == passed


@pytest.mark.parametrize("verdict", [{}, [], {"final_score": None}, {"final_score": 80}])
def test_a_verdict_without_a_score_is_an_error(verdict):
    with pytest.raises(EvaluatorError, match="final_score"):
        read_verdict(verdict)


def test_a_workspace_is_filled_and_archived(computer, tmp_path, monkeypatch):
    """The sandbox has no root, so here the folder is elsewhere and the user does root's part."""
    monkeypatch.setattr(workspace, "FOLDER", "/tmp/work")
    monkeypatch.setattr(workspace, "SUDO", "")
    warmup = 'echo "$COLOUR" > results/c; ln -s /etc/passwd results/link; sleep 777 &'
    task = tasks.load(write_task(tmp_path, "OPS_task_1_a", "", warmup))
    (folder := workspace.Workspace(computer, "")).prepare(task)
    done = computer.shell.run("cd /tmp/work; ./tool.sh >> given.txt; ls . tmp", timeout=60)
    assert done.stdout.split() == ".: given.txt results tmp tool.sh tmp: fixture.txt".split()
    assert folder.archive(tmp_path / "a.tgz") == ""
    with tarfile.open(tmp_path / "a.tgz") as archive:
        files = {it.name.removeprefix("results/"): archive.extractfile(it).read() for it in archive}
    assert files.keys() == {".keep", "c", "given.txt", "tool.sh"}
    assert (files["c"], files["given.txt"]) == (b"deep red\n", b"right\nright\n")

    monkeypatch.setattr(workspace, "MOST_FILES", 3)
    assert folder.archive(tmp_path / "b.tgz") and not (tmp_path / "b.tgz").exists()
    with pytest.raises(EvaluatorError, match="no-such-program"):
        folder.prepare(task.model_copy(update={"warmup": "no-such-program\ntrue"}))


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """Upstream's judge and the real OpenClaw, around tasks of our own."""
    tree = os.environ.get("LONGDESK_TEST_WEAVEBENCH")
    assert tree, "Set LONGDESK_TEST_WEAVEBENCH to a checkout of WeaveBench."
    shutil.copytree(Path(tree, "weavebench"), tmp_path / "copy/weavebench")
    prefix = cache_folder() / OPENCLAW
    monkeypatch.setenv("PATH", f"{prefix}/bin:{prefix}/node_modules/.bin:{os.environ['PATH']}")
    if not (prefix / "node_modules/.bin/openclaw").exists():
        home = os.environ | {"HOME": os.environ["LONGDESK_TEST_REAL_HOME"]}
        for command in (
            ["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "nodejs=22"],
            ["npm", "install", "--ignore-scripts", "--no-audit", "--prefix", prefix, OPENCLAW],
        ):
            subprocess.run(command, env=home, check=True)
    use_engine(monkeypatch, "desktop")
    return tmp_path / "copy"


def results_of(checkout, name, *more):
    arguments = (
        "--machine",
        "container",
        "--root",
        "--parallel",
        2,
        "--results",
        checkout.parent / name,
    )
    done = longdesk("run", checkout, *arguments, "--json", *more)
    assert done.stdout, done.stderr
    return {result["id"]: result for result in json.loads(done.stdout)["results"]}


@pytest.mark.optional
@pytest.mark.timeout(3000)
def test_every_task_goes_from_0_to_1_under_upstreams_judge(server, checkout):
    for id, parts in TASKS.items():
        write_task(checkout / "cache/tasks", id, **parts)
    for score, server.script in enumerate([idle, right]):
        results = results_of(checkout, str(score))
        found = {id: result["error"] or result["score"] for id, result in results.items()}
        assert found == dict.fromkeys(TASKS, score)
        assert all(result["usage"]["judge"]["cost_usd"] > 0 for result in results.values())
    seen = [it.results[0].text for it in server.requests if it.role is None and it.turn == 1]
    assert all("PATH=" in it and os.environ["ANTHROPIC_API_KEY"] not in it for it in seen)


@pytest.mark.optional
@pytest.mark.timeout(3000)
def test_a_failing_judge_is_an_error_and_the_work_is_kept(server, checkout):
    write_task(checkout / "cache/tasks", id := "DAV_task_1_input", **TASKS[id])
    refusal = Reply(status=401, text="Bad key.")
    server.script = lambda request: refusal if request.role is None else right(request)
    failed = results_of(checkout, "failed")[id]
    assert failed["state"] == "error" and "Bad key" in failed["error"]
    assert len(list(checkout.parent.glob("failed/**/results.tar.gz"))) == 1


@pytest.mark.optional
@pytest.mark.timeout(3000)
def test_the_comparison_finds_a_machine_for_both_sides(server, checkout):
    write_task(checkout / "cache/tasks", id := "DSK_task_1_root", **TASKS[id])
    server.script = right
    arguments = ("--results", checkout.parent / "out", "--max-cost", 9, "--yes", "--json")
    report = json.loads(longdesk("bench", "weavebench", checkout, *arguments).stdout)
    assert [report[side]["total"]["passed"] for side in ("baseline", "loop")] == [1, 1]


@pytest.mark.optional
@pytest.mark.parametrize("spec", ["anthropic:claude-opus-4-7", "openai:gpt-4.1", "azure:gpt-5.5"])
def test_the_judge_works_through_each_api(server, checkout, tmp_path, monkeypatch, spec):
    monkeypatch.setenv("AZURE_OPENAI_BASE_URL", os.environ["OPENAI_BASE_URL"])
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", os.environ["OPENAI_API_KEY"])
    task = tasks.load(write_task(checkout / "cache/tasks", "DAV_task_1_a", "true"))
    (tmp_path / "chat.jsonl").write_text("cd /tmp_workspace")
    with tarfile.open(tmp_path / "results.tar.gz", "w:gz") as archive:
        archive.add(task.workspace / "exec/given.txt", "results/out.txt")
    server.script = idle
    judge = Judge(checkout, JudgeModel(spec, RunOptions()))
    verdict = judge.verdict(task, TaskInputs(task, tmp_path, tmp_path, folder=tmp_path))
    assert (verdict["final_score"], len(server.requests)) == (1, 3)
    assert judge.model.usd > 0
