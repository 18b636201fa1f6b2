"""Work that may still change is not done."""

import itertools

import pytest

from longdesk.agent.loop import auditing
from longdesk.agent.workspace.background import background_parts
from tests.support.stage import eventually
from tests.support.tasks import approves, one_step


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(auditing, "JOB_PATIENCE_S", 0)


def after(condition, auditor):
    def part(request):
        condition()
        yield from auditor(request)

    return itertools.repeat(part)


def test_a_short_job_is_waited_for(stage):
    job = "mkdir out; for i in 1 2 3; do echo $i > out/$i; sleep 0.3; done &"
    assert stage.play(**one_step(job, "out/1")).status == "done"
    assert sorted(stage.outputs()) == ["out/1", "out/2", "out/3"]


@pytest.mark.parametrize(
    "job",
    [
        "(sleep 600; echo late >> result) &",
        "sleep 600 >> result &",
        "echo 'sleep 600; echo late >> result' > /tmp/job; sh /tmp/job &",
        "sleep 600 >> /tmp/also &",
    ],
)
def test_a_job_that_may_still_write_a_result_keeps_the_run_from_done(stage, impatient, job):
    summary = stage.play(**one_step(f"echo 1 | tee result /tmp/also; {job}", "result", "/tmp/also"))
    assert summary.status == "blocked"
    assert "may still change" in stage.briefs("manager")[-1]
    assert "Background jobs" in stage.briefs("auditor")[0]


@pytest.mark.parametrize(
    ("job", "ongoing"),
    [
        ("sleep 600 &", []),
        ("while sleep 1; do date >> app.log; done &", []),
        ("python3 -m http.server -b 127.0.0.1 >> result & sleep 1", []),
        ("sleep 600 >> result &", ["result"]),
    ],
)
def test_a_program_that_is_meant_to_go_on_does_not(stage, impatient, job, ongoing):
    job = job.replace("sleep 1", "until grep -q Serving result; do sleep 0.1; done", "http" in job)
    summary = stage.play(**one_step(f"echo 1 > result; {job}", "result", ongoing=ongoing))
    assert summary.status == "done"


def test_a_result_that_keeps_growing_is_no_log(stage, impatient):
    def grows():
        before = (stage.home / "rows.csv").read_text()
        eventually(lambda: (stage.home / "rows.csv").read_text() != before)

    parts = one_step("echo head > rows.csv; while sleep 0.05; do date +%N >> r*.csv; done &")
    parts["auditor"] = after(grows, approves("rows.csv"))
    assert stage.play(**parts).status == "blocked"


@pytest.mark.parametrize("name", ["out/9", "out/9.log", "/tmp/9"])
def test_a_check_holds_for_the_bytes_that_are_delivered(stage, impatient, name):
    def spoils():
        (stage.home.parents[1] / "tmp/go").touch()
        eventually((stage.home.parents[1] / "tmp/spoilt").exists)

    job = "(until [ -e /tmp/go ]; do sleep 0.02; done; : > $F; touch /tmp/spoilt) &"
    parts = one_step(f"mkdir out; F={name}; echo OK | tee first $F; {job}")
    parts["auditor"] = after(spoils, approves("first"))
    summary = stage.play(checks=[f"grep -q OK {name}"], **parts)
    assert summary.status == "blocked" and not stage.events("check_ran")[-1].passed


def test_only_what_was_sent_to_the_background_counts_as_the_job():
    command = "echo a > x 2>&1 && ls; for i in 1; do (b; c); done > y & d '&'\ne &> z &"
    assert list(background_parts(command)) == ["for i in 1 ; do ( b ; c ) ; done > y", "e &> z"]
