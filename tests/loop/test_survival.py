"""Budgets, faults, stops and kills."""

import itertools
import json
import re
import signal
import subprocess
import threading
from contextlib import suppress

import psutil
import pytest

from longdesk.agent.demo.playbook import call, saying
from longdesk.agent.runs import RunStore
from longdesk.agent.scripted import Reply
from tests.support import journal_file
from tests.support.one_file import SEES_A, WRITES_A, A
from tests.support.parts import (
    executes,
    finds_nothing,
    hangs,
    runs,
    says_done,
)
from tests.support.stage import LONGDESK, all_gone, eventually, guest_file, longdesk, start_longdesk

LAST = executes(new=A, last=True)


def after(first, part):
    """The episode's first request meets a fault, so its retry is a first request again."""
    return [saying(first), part]


def test_a_timeout_ends_that_episodes_programs_alone_and_is_audited(stage):
    stubborn = "setsid sh -c 'trap \"\" TERM; sleep 7002' & (sleep 7003 &); echo one > a.txt"
    stage.play(
        executor_timeout=6,
        manager=[executes("Serve", new=A), executes("Work"), executes("Look")],
        cli=[runs("sleep 7001 &"), hangs(stubborn), runs("pgrep -a sleep")],
        auditor=[finds_nothing(), SEES_A, finds_nothing()],
    )
    listed = [event.text for event in stage.events("tool_returned") if "7001" in event.text][-1]
    assert "7002" not in listed and "7003" not in listed
    assert stage.statuses == {"r1": "completed"}
    assert [(audit.round, audit.proved) for audit in stage.ledger.audits][1] == (2, ["r1"])
    ended = stage.events("execution_ended")[1]
    assert ended.ending == "timeout" and "6 s" in ended.detail
    assert ended.detail in stage.briefs("manager")[2]


def test_the_same_failing_command_is_pointed_out_and_then_ends_the_episode(stage):
    stage.play(
        manager=[executes(new=A)],
        cli=[saying(call("bash", command="cat nothing"))],
        auditor=[finds_nothing()],
    )
    results = stage.refusals("cli")
    assert ["stuck" in text for text in results] == [False, False, True, True, True]
    assert stage.ledger.rounds[0].ending == "stuck"


def test_one_429_is_waited_out_and_shown(stage):
    limited = Reply(status=429, retry_after=0.1)
    summary = stage.play(manager=after(limited, LAST), cli=[WRITES_A], auditor=[SEES_A])
    assert summary.status == "done"
    assert "trying again" in stage.events("notice")[0].text


@pytest.mark.parametrize("status", [402, 529], ids=["spent balance", "long outage"])
def test_a_provider_that_cannot_be_used_leaves_a_resumable_run(stage, status):
    summary = stage.play(
        outage_seconds=0.5,
        manager=[LAST],
        cli=[WRITES_A],
        auditor=itertools.repeat(saying(Reply(status=status))),
    )
    assert (summary.status, stage.outputs()) == ("failed", {"a.txt": "one\n"})
    report = (stage.run.folder / "report.md").read_text()
    assert "r1 (pending)" in report
    resumed = stage.resume(auditor=[SEES_A])
    assert (resumed.status, resumed.rounds) == ("done", 1)


@pytest.mark.parametrize("reason", ["refusal", "max_tokens", "model_context_window_exceeded"])
def test_a_refusal_or_a_limit_ends_only_its_episode(stage, reason):
    summary = stage.play(
        manager=[executes("Try", new=A), LAST],
        cli=[saying(Reply(text="No", stop_reason=reason)), WRITES_A],
        auditor=[finds_nothing(), SEES_A],
    )
    assert (summary.status, summary.rounds) == ("done", 2)


@pytest.mark.parametrize(
    ("limit", "small", "large"), [("max_cost", 1e-6, 5), ("max_tokens", 10, 10**6)]
)
def test_a_spent_budget_stops_the_next_request_and_can_be_raised(stage, limit, small, large):
    summary = stage.play(manager=[LAST], **{limit: small})
    assert (summary.status, summary.exit_code, len(stage.server.requests)) == ("exhausted", 5, 1)
    assert f"--{limit.replace('_', '-')}" in summary.reply
    resumed = stage.resume(manager=[LAST], cli=[WRITES_A], auditor=[SEES_A], **{limit: large})
    assert resumed.status == "done"


def test_the_last_round_can_still_be_closed_but_no_further_one_run(stage):
    summary = stage.play(
        max_rounds=1, manager=[executes(new=A), executes("More")], cli=[WRITES_A], auditor=[SEES_A]
    )
    assert (summary.status, summary.rounds) == ("exhausted", 1)
    assert stage.resume(manager=[says_done()], auditor=[SEES_A]).status == "done"


def test_a_stronger_executor_takes_over_after_a_failed_audit(stage):
    stage.play(
        executor_model="anthropic:claude-haiku-5-5",
        escalation_model="anthropic:claude-fable-5-2",
        cli_effort="low",
        manager=[executes("A", new=A), executes("B"), executes("C")],
        cli=[runs(), WRITES_A, runs()],
        auditor=[finds_nothing(), SEES_A, SEES_A],
    )
    first = [each for each in stage.server.requests if each.role == "cli" and not each.turn]
    assert [each.model.split("-")[1] for each in first] == ["haiku", "fable", "haiku"]
    assert first[0].body["output_config"]["effort"] == "low"


def sandbox_processes(word):
    family = psutil.Process().children(recursive=True)
    found = []
    for each in family:
        with suppress(psutil.Error):
            found += [each] * (each.name() != "bwrap" and word in " ".join(each.cmdline()))
    return found


@pytest.mark.parametrize("victim", ["sshd", "guest.sock", "Xvfb"])
def test_a_machine_fault_is_recovered_and_no_command_runs_twice(stage, victim):
    def kills():
        eventually((stage.home / "count").exists)
        for process in sandbox_processes(victim):
            process.kill()

    def works(request):
        threading.Thread(target=kills).start()
        yield from runs("echo one > a.txt; echo x >> count; sleep 2")(request)

    summary = stage.play(manager=[LAST], cli=[works], auditor=[SEES_A])
    assert (summary.status, stage.outputs()["count"]) == ("done", "x\n")
    if victim == "sshd":
        assert stage.events("tool_returned")[1].text.startswith("[step 1] exit code 0")
    assert len(stage.events("machine_started")) == (2 if victim == "Xvfb" else 1)


@pytest.fixture
def busy(stage, state_home):
    """A `longdesk run` process in the middle of its second round's command."""
    stage.script(
        manager=[executes("A", new=A), executes("Send it")],
        cli=[WRITES_A, runs("echo x >> sent; while sleep 0.05; do echo . >> tick; done")],
        auditor=[SEES_A],
    )
    process = start_longdesk("run", "Do it", "--json", "--no-dashboard")
    eventually(lambda: guest_file(state_home, "tick"))
    process.family = psutil.Process(process.pid).children(recursive=True)
    yield process
    process.kill()
    process.communicate()


def test_a_killed_run_leaves_no_orphan_and_its_work_is_audited_not_repeated(stage, busy):
    busy.kill()
    eventually(lambda: all_gone(busy.family))
    assert json.loads(longdesk("show", "last", "--json").stdout)["status"] == "interrupted"
    summary = stage.resume(manager=[says_done()], auditor=[finds_nothing(), SEES_A])
    assert (summary.status, summary.rounds, stage.outputs()["sent"]) == ("done", 2, "x\n")
    audit = stage.briefs("auditor")[1]
    assert "r1 [completed]" in audit and "created /home/user/sent" in audit
    assert "cut short" in audit


@pytest.mark.parametrize("how", ["Ctrl-C", "stop"])
def test_a_stopped_run_hands_over_its_files_and_leaves_nothing_running(stage, busy, how):
    if how == "stop":
        assert "stopped" in longdesk("stop", "last").stdout
    else:
        busy.send_signal(signal.SIGINT)
    output, errors = busy.communicate()
    assert (busy.returncode, json.loads(output)["status"]) == (130, "stopped")
    assert "Traceback" not in errors and all_gone(busy.family)
    run = RunStore().open("last")
    assert (run.outputs / "sent").exists() and (run.folder / "report.md").exists()


def test_two_processes_never_own_one_run_but_a_message_gets_through(stage, busy):
    second = longdesk("resume", "last")
    assert (second.returncode, "already running" in second.stderr) == (1, True)
    assert longdesk("rm", "last", "--yes").returncode == 1
    assert longdesk("resume", "last", "--message", "Mind the gap").returncode == 0
    busy.kill()
    busy.wait()
    stage.resume(auditor=[finds_nothing()])
    assert "<message>\nMind the gap\n</message>" in stage.briefs("manager")[-1]


def test_a_full_disk_gives_a_clear_error_and_a_run_that_resumes(stage, tmp_path):
    small, rescued = tmp_path / "small", tmp_path / "rescued"
    small.mkdir()
    waits = "echo one > a.txt; touch /tmp/go; until [ $(stat -fc %a .) = 0 ]; do sleep 0.1; done"
    stage.script(manager=[LAST], cli=[runs(waits)], auditor=[SEES_A])
    # It is filled from outside, since the sandbox's cap may end a command that tries.
    script = f"""
        mount -t tmpfs -o size=8m tmpfs {small}
        LONGDESK_HOME={small} "$@" &
        until [ -e {small}/runs/*/machine/disk/tmp/go ] || ! kill -0 $!; do sleep 0.1; done
        cat /dev/zero > {small}/big 2> /dev/null
        wait $!; code=$?
        rm {small}/big; cp -r {small} {rescued}; exit $code
    """
    unshare = ["unshare", "--mount", *["--map-root-user"] * (psutil.Process().uids().real != 0)]
    command = [*unshare, "sh", "-c", script, "sh", *LONGDESK, "run", "Do it", "--no-dashboard"]
    done = subprocess.run(command, capture_output=True, text=True)
    said = done.stdout + done.stderr
    assert done.returncode == 1 and "Traceback" not in said
    assert re.search(r"disk.*full", said)
    stage.run = RunStore(rescued).open("last")
    assert journal_file.execute(stage.run, "PRAGMA integrity_check") == [("ok",)]
    assert len(stage.ledger.rounds) == 1
