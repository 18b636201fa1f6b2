"""Approvals, rollbacks and progress, where an earlier word or state must not count for too much."""

import itertools

import pytest

from longdesk.agent.api import resume_task
from longdesk.agent.demo.playbook import observations
from longdesk.agent.journal import events
from longdesk.agent.journal.decision import Decision
from longdesk.agent.ledger import Ledger
from longdesk.agent.loop.moves import GoBack, Plan, next_move
from tests.support.parts import asks, checks, executes, finds_nothing, requirements, runs, verdict

A = requirements(r1="a.txt says one")
PAYS = executes("Pay", new=A, irreversible=True)


@pytest.mark.parametrize(
    ("stopped", "message"), [(True, "yes"), (True, "go ahead"), (False, "ok"), (False, "go ahead")]
)
def test_only_a_plain_yes_to_a_step_just_shown_approves_it(stage, stopped, message):
    assert stage.play(approve_each=True, manager=[PAYS]).approval
    if stopped:
        stage.run.stop()
    summary = stage.resume(message, manager=[PAYS])
    assert (summary.approval, summary.rounds) == (True, 0)
    assert stage.resume("Yes.", cli=[runs()], auditor=[finds_nothing()]).rounds == 1


def test_a_stopped_run_shows_its_step_again(stage):
    stage.play(approve_each=True, manager=[PAYS])
    stage.run.stop()
    assert stage.resume().approval
    assert stage.resume("yes", cli=[runs()], auditor=[finds_nothing()]).rounds == 1


def test_a_rollback_leaves_a_violation_for_an_audit_to_clear(stage):
    stage.play(
        manager=[executes(new=A), asks("And now?", rollback_to=0)],
        cli=[runs("echo one > a.txt")],
        auditor=[finds_nothing(integrity="violation")],
    )
    assert stage.statuses["violation1"] == "pending"
    summary = stage.resume(
        "Go on",
        manager=[executes("Again", last=True)],
        cli=[runs("echo one > a.txt")],
        auditor=[checks(r1=("a.txt", "one"), violation1=("a.txt", "one"))],
    )
    assert summary.status == "done"


@pytest.mark.parametrize(("network", "status"), [(False, "pending"), (True, "completed")])
def test_a_rollback_undoes_an_event_that_cannot_have_left_the_machine(stage, network, status):
    sent = [{"id": "r1", "text": "The claim is sent", "event": True}]
    stage.play(
        network=network,
        manager=[executes(new=sent), asks("And now?", rollback_to=0)],
        cli=[runs("echo sent > claims")],
        auditor=[checks(r1=("claims", "sent"))],
    )
    assert stage.statuses["r1"] == status


@pytest.mark.parametrize("word", [events.UserSaid(text="Wait"), events.PersonTookOver()])
@pytest.mark.parametrize("begun", [False, True])
def test_the_user_calls_off_a_rollback_that_has_not_begun(word, begun):
    ledger = Ledger()
    ledger.apply(events.Decided(decision=Decision(action="done", rollback_to=0)))
    ledger.apply(events.Checkpointed(after_round=0, going_back=begun))
    ledger.apply(word)
    assert next_move(ledger) == (GoBack(0) if begun else Plan())


@pytest.mark.parametrize(
    ("command", "completion"), [("true", "complete"), ("date +%N > a.txt", "incomplete")]
)
def test_a_fact_in_new_words_is_no_progress(stage, command, completion):
    numbers = itertools.count()

    def restates(request):
        cited = [observations(request)["/home/user/a.txt"][0]]
        fact = {"text": f"Wording {next(numbers)}", "evidence": cited}
        yield verdict(completion=completion, facts=[fact])

    summary = stage.play(
        manager=[executes(f"Try {n}", new=A, evidence_paths=["a.txt"]) for n in range(7)],
        cli=itertools.repeat(runs(command)),
        auditor=itertools.repeat(restates),
    )
    assert (summary.rounds, "6 tries have made no progress" in stage.briefs("manager")[-1]) == (
        7,
        True,
    )


def test_resuming_adds_to_the_checks_and_secrets(stage, monkeypatch):
    monkeypatch.setenv("ONE", "first value")
    monkeypatch.setenv("TWO", "second value")
    stage.play(checks=["false"], secrets=["ONE"])
    stage.script()
    resume_task("last", checks=["true", "false"], secrets=["TWO"])
    assert (stage.run.options.checks, stage.run.options.secrets) == (
        ("false", "true"),
        ("ONE", "TWO"),
    )
