import json
import subprocess

import pytest
from PIL import Image

from longdesk.agent.demo.playbook import Playbook, call, saying
from longdesk.agent.journal import events
from longdesk.agent.runner import run_to_end
from longdesk.agent.runs import RunStore
from longdesk.agent.settings import load_options
from longdesk.agent.views.atif import write_atif
from longdesk.core.usage import Usage
from tests.support.harbor import harbor_python
from tests.support.parts import checks, executes, finds_nothing, requirements, runs
from tests.support.stories import Story


def validated(run, output):
    write_atif(run.journal, run.summary(), output)
    validator = [harbor_python(), "-m", "harbor.utils.trajectory_validator", output]
    done = subprocess.run(validator, capture_output=True, text=True, cwd="/")
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(output.read_text())


@pytest.mark.slow
def test_a_whole_run(server, tmp_path, monkeypatch):
    monkeypatch.setenv("PIN", "hunter-4711")
    server.script = Playbook(
        manager=[
            executes(executor="gui", new=requirements(R1="a.txt says café")),
            executes(ids=["R1"], last=True),
        ],
        gui=[saying(call("screenshot"), call("report", summary="Looked."))],
        cli=[runs("echo café > ~/a.txt; echo $PIN")],
        auditor=[finds_nothing(), checks({"answer": "Written."}, R1=("a.txt", "café"))],
    )
    run = RunStore().create("Écris café", load_options(secrets=["PIN"]))
    summary = run_to_end(run)
    root = validated(run, output := tmp_path / "new folder/trajectory.json")

    assert [root["steps"][at]["message"] for at in (0, -1)] == ["Écris café", "Written."]
    calls = [call["function_name"] for step in root["steps"] for call in step.get("tool_calls", ())]
    assert calls == ["decide", "decide"]
    gui, _, cli, _ = episodes = root["subagent_trajectories"]
    assert [it["agent"]["extra"]["role"] for it in episodes] == ["gui", "auditor", "cli", "auditor"]
    assert all(
        f'{{"trajectory_id": "{it["trajectory_id"]}"}}' in json.dumps(root["steps"])
        for it in episodes
    )
    shot = gui["steps"][1]["observation"]["results"][0]["content"][1]["source"]
    assert Image.open(output.parent / shot["path"]).size == (1280, 800)
    assert "${PIN}" in cli["steps"][1]["observation"]["results"][0]["content"]
    assert "hunter-4711" not in output.read_text()
    totals = root["final_metrics"]
    tokens = totals["total_prompt_tokens"] + totals["total_completion_tokens"]
    assert tokens == sum(usage.tokens for usage in summary.usage.values())
    assert totals["total_cost_usd"] == pytest.approx(summary.cost_usd)


def test_a_run_that_died_in_a_garbled_call_at_an_unknown_price(tmp_path):
    run = RunStore().create("Try", load_options())
    for event in (
        events.EpisodeStarted(episode=1, role="cli", model="openai:mine", brief="Go"),
        events.ModelReplied(episode=1, role="cli", usage=Usage(requests=1, cost_usd=None)),
        events.ToolCalled(episode=1, step=1, tool="bash", arguments='{"command": "l'),
    ):
        run.journal.append(event)
    root = validated(run, tmp_path / "trajectory.json")
    (call,) = root["subagent_trajectories"][0]["steps"][1]["tool_calls"]
    assert call["arguments"] == {"unparsed": '{"command": "l'}
    assert (root["extra"]["status"], root["final_metrics"]["total_cost_usd"]) == (
        "interrupted",
        None,
    )


def test_a_result_stays_with_its_call_when_a_reply_is_recorded_between_them(tmp_path):
    story = Story()
    story.begin()
    story.call("bash", {"command": "make"})
    story.add(events.ModelReplied(episode=1, role="cli", usage=Usage(requests=1)))
    story.result("built")
    write_atif(story.run.journal, story.run.summary(), output := tmp_path / "trajectory.json")
    _, calling, later = json.loads(output.read_text())["subagent_trajectories"][0]["steps"]
    (result,) = calling["observation"]["results"]
    assert result["source_call_id"] == calling["tool_calls"][0]["tool_call_id"]
    assert "observation" not in later
