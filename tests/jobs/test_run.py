"""`longdesk jobs` as a user runs it, on real sandboxes, with the built-in scorer."""

import itertools
import json
import signal
import subprocess
import threading
from dataclasses import replace

import pytest

from longdesk.agent.jobs.running.attempt import NOT_APPROVED
from longdesk.agent.live.wire import PATCH
from longdesk.agent.runs.unattended import MAX_QUESTIONS
from longdesk.agent.scripted import Reply
from tests.support.jobs import (
    blocked,
    call,
    longdesk,
    note_task,
    one_round,
    roles,
    step,
    write_index,
)
from tests.support.serving import idle_server
from tests.support.stage import LONGDESK

pytestmark = pytest.mark.slow
WRITE = "echo ready > ~/note.txt"
SANDBOX = ("--machine", "sandbox")  # Else what it refuses goes to any image that is built.
INFEASIBLE = {"evaluator": {"func": "infeasible"}}


def run(index, results, *flags, code=0):
    done = longdesk("run", index, "--results", results, "--json", *flags)
    assert done.returncode == code, done.stderr
    summary = json.loads(done.stdout)
    return summary, {result["id"]: result for result in summary["results"]}


def test_a_batch_is_scored_on_what_each_run_left(server, tmp_path, state_home):
    already = [step("execute", command=WRITE, shell=True)]
    index = write_index(
        tmp_path,
        {
            "work": [
                note_task("solved", f"run {WRITE}"),
                note_task("claimed", "run true"),
                note_task("no-access", "needs_access", config=already),
                note_task("gave-up", "infeasible", config=already),
            ],
            "odd": [
                note_task("impossible", "infeasible", **INFEASIBLE),
                note_task("unopened", "run true", config=[step("open", path="~/absent.txt")]),
                note_task("rooted", "run true", config=[step("execute", command="sudo true")]),
            ],
        },
    )
    server.script = roles
    summary, results = run(index, tmp_path / "out", "--parallel", "2", *SANDBOX, code=1)

    assert {id: (result["score"], result["stage"]) for id, result in results.items()} == {
        "solved": (1, None),
        "claimed": (0, None),
        "no-access": (1, None),
        "gave-up": (0, None),
        "impossible": (1, None),
        "unopened": (None, "set-up"),
        "rooted": (None, "check"),
    }
    total = summary["total"]
    assert (total["success_rate"], total["errors"], total["refused"]) == (3 / 6, 1, 1)
    assert (total["false_done"], total["said_done"]) == (1, 2)
    assert set(total["usage"]) == {"manager", "cli", "auditor"}
    assert summary["spent_usd"] == pytest.approx(total["cost_usd"], abs=1e-4)
    [folder] = (tmp_path / "out").glob("*/*/*/work/solved")
    assert float((folder / "result.txt").read_text()) == 1
    actions = [json.loads(line)["action"] for line in (folder / "traj.jsonl").open()]
    assert {"tool": "bash", "arguments": {"command": WRITE}} in actions
    assert actions[-1] == "DONE"
    assert not any("exact_match" in json.dumps(request.body) for request in server.requests)
    assert not list(state_home.glob("scratch/job-*"))


def test_a_copied_task_that_kept_its_id_has_a_result_of_its_own(server, tmp_path):
    tasks = [note_task("first", "infeasible", **INFEASIBLE), note_task("copy", "infeasible")]
    index = write_index(tmp_path, {"os": tasks})
    (tmp_path / "examples/os/copy.json").write_text(json.dumps(tasks[1] | {"id": "first"}))
    server.script = roles
    _, results = run(index, tmp_path / "out")
    assert {id: result["score"] for id, result in results.items()} == {"first": 1, "copy": 0}


@pytest.mark.parametrize(("ending", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_batch_resumes_with_the_job_that_was_cut(server, tmp_path, state_home, ending, code):
    tasks = [note_task("first", "infeasible", **INFEASIBLE), note_task("second", "needs_access")]
    index, reached = write_index(tmp_path, {"os": tasks}), threading.Event()

    def hang_in_the_second(request):
        if "<needs_access>" in request.brief:
            reached.set()
            return replace(roles(request), delay=600)
        return roles(request)

    server.script = hang_in_the_second
    with subprocess.Popen(
        [*LONGDESK, "jobs", "run", index, "--results", tmp_path / "out"]
    ) as batch:
        assert reached.wait(300)
        batch.send_signal(ending)
    assert batch.returncode == code
    assert [file.parent.name for file in tmp_path.rglob("result.txt")] == ["first"]

    server.script, asked = roles, len(server.requests)
    _, results = run(index, tmp_path / "out")
    assert [result["score"] for result in results.values()] == [1, 0]
    assert len(server.requests) == asked + 1
    assert not list(state_home.glob("scratch/job-*"))


def test_a_jobs_screen_can_be_watched_in_the_dashboard(server, tmp_path):
    frames = []

    def look_then_give_up(request):
        (listed,) = api.read("/runs")
        with api.socket(listed["id"]) as screen:
            screen.send('{"type": "next"}')
            frames.append(screen.recv())
        return blocked("needs_access")

    server.script = look_then_give_up
    with idle_server() as api:
        run(write_index(tmp_path, {"os": [note_task("a", "")]}), tmp_path / "out")
    assert [PATCH.unpack_from(frame) for frame in frames] == [(1280, 800, 0, 0)]


def test_the_cap_leaves_jobs_unfinished_rather_than_at_zero(server, tmp_path):
    index = write_index(tmp_path, {"os": [note_task("a", f"run {WRITE}")]})
    server.script = lambda request: replace(roles(request), output_tokens=100_000)
    flags = ("--repeats", "2", "--max-cost", "0.01")
    summary, _ = run(index, tmp_path / "out", *flags, code=5)
    assert (summary["total"]["unfinished"], len(server.requests)) == (2, 1)

    again, _ = run(index, tmp_path / "out", *flags, code=5)
    assert again["spent_usd"] == summary["spent_usd"] > 0.01
    assert len(server.requests) == 1


def test_an_exhausted_run_is_scored_and_a_question_is_answered(server, tmp_path):
    answers = [{"about": ["word"], "answer": "The word is ready."}]
    index = write_index(tmp_path, {"os": [note_task("a", "", answers=answers)]})

    def ask_then_spend(request):
        if "The word is ready." not in request.brief:
            return call("decide", action="ask", message="Which word?")
        reply = one_round(request, WRITE)
        return replace(reply, output_tokens=500_000) if request.role == "cli" else reply

    server.script = ask_then_spend
    _, results = run(index, tmp_path / "out", "--max-run-cost", "1")
    assert (results["a"]["status"], results["a"]["score"]) == ("exhausted", 1)


def irreversible_steps(count):
    """Each round proves a requirement of its own. A refusal ends the run."""
    rounds = itertools.count(1)
    current = ""

    def script(request):
        nonlocal current
        if NOT_APPROVED in request.brief:
            return blocked("needs_access")
        if request.role == "manager":
            current = f"r{next(rounds)}"
        last = current == f"r{count}"
        reply = one_round(request, WRITE if last else f"touch ~/{current}")
        arguments = json.loads(json.dumps(reply.calls[0].arguments).replace('"r1"', f'"{current}"'))
        if request.role == "manager":
            arguments["contract"] |= {"irreversible": True, "last": last}
            arguments["requirements"][0]["event"] = True
        return call(reply.calls[0].name, **arguments)

    return script


def test_a_step_that_cannot_be_undone_runs_on_a_network_only_with_approve(server, tmp_path):
    index = write_index(tmp_path, {"os": [note_task("a", "")]})
    server.script = irreversible_steps(1)
    _, results = run(index, tmp_path / "refused", "--network")
    assert (results["a"]["rounds"], results["a"]["score"]) == (0, 0)
    mixed = longdesk("run", index, "--results", tmp_path / "refused", "--network", "--approve")
    assert (mixed.returncode, "approve = false" in mixed.stderr) == (2, True)

    server.script = irreversible_steps(MAX_QUESTIONS + 1)
    _, results = run(index, tmp_path / "approved", "--network", "--approve")
    assert (results["a"]["rounds"], results["a"]["score"]) == (MAX_QUESTIONS + 1, 1)


def test_a_batch_asks_nobody_whatever_the_users_settings_say(server, tmp_path, monkeypatch):
    settings = {"APPROVE_EACH": "true", "TIMEZONE": "Asia/Tokyo", "INSTRUCTIONS": "Rhyme."}
    for name, value in settings.items():
        monkeypatch.setenv(f"LONGDESK_{name}", value)
    monkeypatch.setenv("LC_ALL", "de_DE.UTF-8")
    server.script = irreversible_steps(1)
    task = note_task("a", "", locale="en_GB")
    _, results = run(write_index(tmp_path, {"os": [task]}), tmp_path / "out")
    brief = server.requests[0].brief
    assert "en_GB" in brief and "UTC" in brief and "Rhyme" not in brief
    assert (results["a"]["status"], results["a"]["score"]) == ("done", 1)


def test_a_refused_key_is_an_error_and_halts_the_batch(server, tmp_path):
    index = write_index(tmp_path, {"os": [note_task(id, "") for id in "abcd"]})
    server.script = lambda request: Reply(status=401, text="invalid x-api-key")
    summary, _ = run(index, tmp_path / "out", code=1)
    assert [result["state"] for result in summary["results"]] == [*["error"] * 3, "unfinished"]
    assert not list(tmp_path.rglob("result.txt"))


def test_the_baseline_is_one_conversation_with_both_tool_sets(server, tmp_path):
    index = write_index(tmp_path, {"os": [note_task("a", "", answers=["ready"])]})

    def alone(request):
        if request.turn == 0:
            return call("ask_user", question="Which word?")
        if request.turn == 1:
            return call("bash", command=f"echo {request.results[0].text.split()[2]} > ~/note.txt")
        return call("finish", outcome="done", answer="Written.")

    server.script = alone
    _, results = run(index, tmp_path / "alone", "--baseline")
    assert (results["a"]["score"], list(results["a"]["usage"])) == (1, ["baseline"])
    assert [request.turn for request in server.requests] == [0, 1, 2]
    assert {"bash", "left_click"} <= set(server.requests[0].tool_names)

    server.script = lambda request: blocked("needs_access")
    run(index, tmp_path / "loop")
    assert "-100.0" in longdesk("compare", tmp_path / "alone", tmp_path / "loop").stdout


def test_check_names_each_unmet_prerequisite(tmp_path):
    file = {"url": "http://127.0.0.1:9/a.txt", "path": "/home/user/a.txt"}
    configs = {
        "fine": [step("launch", command="LANG=C xterm -T a", shell=True)],
        "root": [step("execute", command="echo {CLIENT_PASSWORD} | sudo -S true", shell=True)],
        "program": [step("launch", command=["no-such-app"])],
        "web": [step("launch", command=["xterm", "https://example.invalid"])],
        "file": [step("download", files=[file])],
    }
    index = write_index(tmp_path, {"os": [note_task(i, "", config=c) for i, c in configs.items()]})
    done = longdesk("check", index, "--cache", tmp_path, "--no-download", "--json", *SANDBOX)
    found = {task["id"]: "; ".join(task["obstacles"]) for task in json.loads(done.stdout)["tasks"]}
    assert (done.returncode, found["fine"]) == (1, "")
    assert "root" in found["root"]
    assert "no-such-app" in found["program"]
    assert "--network" in found["web"]
    assert "_a.txt" in found["file"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--machine", "sandbox:mine"), "sandbox:mine"),
        (("--max-cost", "nan"), "--max-cost"),
        (("--baseline", "--check", "true"), "--check"),
        (("--osworld", "."), "desktop_env"),
    ],
)
def test_wrong_usage_is_one_line_and_writes_nothing(tmp_path, flags, said):
    index = write_index(tmp_path, {"os": [note_task("a", "")]})
    done = longdesk("run", index, "--results", tmp_path / "out", *flags)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert said in done.stderr
    assert not (tmp_path / "out").exists()


def test_the_cap_holds_at_an_unknown_price_until_one_is_stated(server, tmp_path):
    index = write_index(tmp_path, {"os": [note_task("a", f"run {WRITE}")]})
    server.script = lambda request: replace(roles(request), output_tokens=6_000)
    flags = ("--model", "openai:qwen3-vl", "--max-cost")
    done = longdesk("run", index, "--results", tmp_path / "out", "--json", *flags, "1")
    total = json.loads(done.stdout)["total"]
    assert (done.returncode, total["unfinished"], total["cost_usd"]) == (5, 1, None)
    assert len(server.requests) == 2
    assert done.stderr.count("--price openai:qwen3-vl=0") == 1

    summary, results = run(index, tmp_path / "out", *flags, "2", "--price", "openai:qwen3-vl=0")
    assert (results["a"]["score"], summary["total"]["cost_usd"]) == (1, 0)
