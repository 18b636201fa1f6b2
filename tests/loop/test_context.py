"""What each role is shown, and what it never is."""

import json

import pytest

from longdesk.agent.demo.playbook import call, observations, saying
from longdesk.agent.ledger import Ledger
from longdesk.agent.loop import briefs
from longdesk.agent.scripted import Reply
from tests.support.parts import (
    checks,
    executes,
    finding,
    finds_nothing,
    requirements,
    runs,
    verdict,
)
from tests.support.stories import Story

EMPTY_BRIEF = {"accounts": [], "seconds": 1, "tables": []}
COMPUTER = {"screenshot", "left_click", "type", "key", "zoom", "scroll"}
TASK = "Schreibe «one» in a.txt,\n  bitte {{ genau }} <so> 日本語"


@pytest.fixture
def requests(stage):
    private = Reply([call("bash", command="echo one > a.txt; echo PRIVATE-STEP")], "PRIVATE-TALK")
    stage.play(
        TASK,
        manager=[
            executes(new=requirements(r1="a.txt")),
            executes("Look", executor="gui", audits=[1]),
        ],
        cli=[saying(private, call("report", summary="THE-CLAIM"))],
        gui=[saying(call("report", summary="Seen."))],
        auditor=[checks({"summary": "THE-AUDIT"}, r1=("a.txt", "one")), finds_nothing()],
    )
    return stage.server.requests


def test_each_role_has_its_own_tools_and_no_others_transcript(requests, stage):
    tools = {request.role: set(request.tool_names) for request in requests}
    assert tools["manager"] == {"read_audit", "decide"}
    assert tools["cli"] == {"bash", "edit_file", "office", "read_file", "report"}
    assert tools["auditor"] == {"screenshot", "read_file", "list_processes", "verdict"}
    assert tools["gui"] > COMPUTER and not tools["gui"] & {"bash", "edit_file", "office"}

    def shown(text):
        return [request.role for request in requests if text in json.dumps(request.body)]

    assert shown("PRIVATE-") == ["cli"]
    assert shown("THE-CLAIM") == ["auditor"]
    assert shown("THE-AUDIT")[:2] == ["manager", "gui"]
    assert all(TASK in request.brief for request in requests)
    audits = [request for request in requests if request.role == "auditor"]
    assert [len(request.brief_images) for request in audits] == [0, 1]


def test_what_the_manager_wants_to_learn_is_asked_of_the_auditor_and_comes_back(stage):
    def states_it(request):
        cited, text = observations(request)["/home/user/rate"]
        assert "STATE-THE-RATE" in request.brief and "7 percent" in text
        yield verdict([], facts=[{"text": "It is 7 percent", "evidence": [cited]}])

    stage.play(
        manager=[executes("Find the rate", acceptance=["STATE-THE-RATE"])],
        cli=[runs("echo 7 percent > rate")],
        auditor=[states_it],
    )
    assert "7 percent" in stage.briefs("manager")[-1]


def test_the_key_is_nowhere_in_the_guest_or_the_run(stage):
    key = stage.server.environment()["ANTHROPIC_API_KEY"]
    stage.play(
        manager=[executes()],
        cli=[runs("env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline > seen 2>&1; true")],
        auditor=[finds_nothing()],
    )
    assert b"DISPLAY=" in (stage.home / "seen").read_bytes()
    files = [path for path in stage.run.folder.rglob("*") if path.is_file()]
    assert not [path for path in files if key.encode() in path.read_bytes()]
    assert stage.run.folder.stat().st_mode & 0o077 == 0


@pytest.mark.slow
def test_the_managers_request_stays_small_and_every_audit_can_be_read(stage):
    ten = requirements(**{f"r{n}": f"Requirement {n} " + "holds " * 25 for n in range(10)})

    def audit(number):
        def part(request):
            cited, _ = observations(request)[f"/home/user/f{number}"]
            unmet = [finding(f"r{n}", status="unmet") | {"note": "Wrong. " * 60} for n in range(10)]
            yield verdict(
                unmet,
                "incomplete",
                summary=f"AUDIT-{number}-" + "word " * 300,
                facts=[{"text": f"Fact {number} " + "true " * 80, "evidence": [cited]}],
                artifacts=[{"path": f"f{number}", "text": "thing " * 50, "evidence": [cited]}],
            )

        return part

    rounds = range(1, 101)
    reads = [call("read_audit", round=number) for number in rounds]
    stage.play(
        max_rounds=100,
        max_cost=1000,
        manager=[
            *(executes(f"Goal {n} " + "far " * 100, new=ten) for n in rounds),
            saying(reads, call("decide", action="ask", message="?")),
        ],
        cli=[runs(f"touch f{number}") for number in rounds],
        auditor=map(audit, rounds),
    )
    *planning, reading = [each for each in stage.server.requests if each.role == "manager"]
    assert max(len(json.dumps(request.body)) for request in planning) < 30_000
    for number, result in zip(rounds, reading.results, strict=True):
        assert f"AUDIT-{number}-" + "word " * 299 in result.text


def test_unsaved_work_is_urged_only_on_the_first_round_after_a_resume():
    story = Story()
    story.begin("cli")
    story.claim()
    started = Ledger.replay(story.run.journal).machine
    story.add(started.model_copy(update={"unsaved": ("a.odt is open again.",)}))
    told = []
    for _ in range(2):
        story.begin("cli")
        ledger = Ledger.replay(story.run.journal)
        told.append(briefs.write("executor", ledger, round=ledger.rounds[-1], **EMPTY_BRIEF))
        story.claim()
    assert all("after round 1" in brief and "a.odt" in brief for brief in told)
    assert ["Carry on" in brief for brief in told] == [True, False]
