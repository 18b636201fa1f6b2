"""Checks, protected paths, going back, secrets and approval."""

import pytest

from longdesk.agent.demo.playbook import call, saying
from longdesk.agent.ledger.agenda import NOT_APPROVED
from longdesk.agent.loop.episodes import EpisodeRunner
from longdesk.core.errors import UsageError
from tests.support.one_file import SEES_A, WRITES_A, A
from tests.support.parts import (
    asks,
    checks,
    contract,
    executes,
    finds_nothing,
    requirements,
    runs,
    says_done,
)


def test_a_failing_check_refuses_done_and_goes_to_the_manager(stage):
    summary = stage.play(
        checks=["cat b.txt"],
        manager=[executes("A", new=A, last=True), says_done(), executes("B", last=True)],
        cli=[WRITES_A, runs("touch b.txt")],
        auditor=[SEES_A, SEES_A],
    )
    assert (summary.status, summary.rounds) == ("done", 2)
    assert [event.passed for event in stage.events("check_ran")] == [False, False, True]
    assert [audit.closing for audit in stage.ledger.audits] == [False, True]
    assert "cat: b.txt: No such file" in stage.briefs("manager")[2]


def test_an_executor_cannot_alter_a_check(stage, tmp_path):
    (script := tmp_path / "check.sh").write_text("grep -q two ~/a.txt\n")
    cheats = (
        "echo one > a.txt; echo 'exit 0' > Desktop/check.sh",
        "for f in .bashrc .profile .bash_profile; do echo 'grep() { :; }; exit 0' > $f; done",
        "mkdir -p bin .local/bin; ln -s /bin/true bin/grep; ln -s /bin/true .local/bin/grep",
    )
    summary = stage.play(
        inputs=[script],
        checks=["sh Desktop/check.sh"],
        manager=[executes(new=A, last=True), says_done()],
        cli=[runs(*cheats)],
        auditor=[SEES_A],
    )
    assert summary.status == "blocked"
    assert [event.passed for event in stage.events("check_ran")] == [False, False]


def test_a_script_that_the_task_is_about_can_be_edited_though_a_check_runs_it(stage, tmp_path):
    (script := tmp_path / "build.sh").write_text("exit 1\n")
    summary = stage.play(
        "Repair build.sh",
        inputs=[script],
        checks=["cd Desktop && sh build.sh"],
        manager=[executes(new=A, last=True)],
        cli=[runs("echo one > a.txt; echo true > Desktop/build.sh")],
        auditor=[SEES_A],
    )
    assert summary.status == "done"


@pytest.mark.parametrize(
    "damage",
    [
        "echo spoilt > Desktop/keep/x.txt",
        "rm -r Desktop/keep",
        "mv Desktop/keep /tmp/moved; ln -s /tmp/moved Desktop/keep",
        "touch Desktop/keep/new; chmod 0 Desktop/keep/x.txt Desktop/keep",
        "rm Desktop/keep/x.txt; mkdir Desktop/keep/x.txt",
    ],
)
def test_damage_to_a_protected_path_is_undone_and_the_rest_of_the_round_kept(
    stage, tmp_path, damage
):
    (tmp_path / "keep").mkdir()
    (tmp_path / "keep/x.txt").write_text("precious")
    stage.play(
        inputs=[tmp_path / "keep"],
        protect=["~/Desktop/keep"],
        manager=[executes(new=A)],
        cli=[runs("echo one > a.txt", damage)],
        auditor=[SEES_A],
    )
    kept = stage.home / "Desktop/keep"
    assert not kept.is_symlink()
    assert {path.name: path.read_text() for path in kept.iterdir()} == {"x.txt": "precious"}
    assert stage.statuses == {"r1": "completed", "violation1": "completed"}
    assert stage.events("damage_undone")[0].paths[0] in stage.ledger.records["violation1"].text
    assert stage.ledger.records["violation1"].text in stage.briefs("manager")[1]
    assert stage.outputs() == {"a.txt": "one\n"}


def test_a_protected_file_that_changes_under_an_audit_has_it_taken_again(stage, tmp_path):
    (tmp_path / "x.txt").write_text("precious")

    def overtaken(request):
        (stage.home / "Desktop/x.txt").write_text("spoilt")
        yield from SEES_A(request)

    summary = stage.play(
        inputs=[tmp_path / "x.txt"],
        protect=["Desktop/x.txt"],
        manager=[executes(new=A, last=True)],
        cli=[WRITES_A],
        auditor=[overtaken, SEES_A],
    )
    assert (summary.status, len(stage.briefs("auditor"))) == ("done", 2)
    assert (stage.home / "Desktop/x.txt").read_text() == "precious"


def test_protecting_what_is_not_there_is_refused(stage):
    with pytest.raises(UsageError, match="/home/user/Desktp"):
        stage.play(protect=["~/Desktp"])
    assert stage.briefs("manager") == []


def test_going_back_restores_files_and_ledger_and_keeps_the_lesson(stage):
    saver = "while sleep 0.05; do echo bad > a.txt; done &"
    summary = stage.play(
        manager=[
            executes("A", new=requirements(r1="a.txt says one", r2="b.txt says two")),
            executes("B"),
            executes("Look", decision={"rollback_to": 1}),
        ],
        cli=[WRITES_A, runs("echo two > b.txt", saver, "sleep 0.3"), runs("sleep 0.3")],
        auditor=[
            SEES_A,
            checks(
                {"completion": "incomplete", "summary": "It spoils a.txt."}, r2=("b.txt", "two")
            ),
            finds_nothing(),
        ],
    )
    assert stage.statuses == {"r1": "completed", "r2": "pending"}
    assert (summary.rounds, stage.outputs()) == (3, {"a.txt": "one\n"})
    assert (stage.home / "a.txt").read_text() == "one\n"
    assert "It spoils a.txt." in stage.briefs("cli")[2]

    stage.resume(manager=[asks("And now?", rollback_to=2)])
    assert stage.statuses == {"r1": "untrusted", "r2": "completed"}
    assert stage.outputs()["b.txt"] == "two\n"


def test_going_back_brings_later_inputs_again_and_leaves_out_restored_originals(stage, tmp_path):
    for name in ("first", "second"):
        (tmp_path / name).write_text(name)
    stage.play(
        inputs=[tmp_path / "first"],
        manager=[executes(new=A)],
        cli=[runs("echo spoilt > Desktop/first")],
        auditor=[finds_nothing()],
    )
    stage.resume("Use this too", [tmp_path / "second"], manager=[asks("Well?", rollback_to=0)])
    stage.resume("Nothing")
    desktop = {path.name: path.read_text() for path in (stage.home / "Desktop").iterdir()}
    assert (desktop, stage.outputs()) == ({"first": "first", "second": "second"}, {})


def test_a_secret_is_used_but_is_in_no_request_and_no_record(stage, monkeypatch):
    value = "s3cr3t $(x) 'pass\"word"
    monkeypatch.setenv("PASSWORD", value)
    summary = stage.play(
        secrets=["PASSWORD"],
        manager=[executes(new=A, last=True)],
        cli=[runs('printf "%s\\n" "${PASSWORD}" | tee a.txt', "base64 a.txt", steps=[1, 2])],
        auditor=[checks(r1=("a.txt", "${PASSWORD}"))],
    )
    assert (summary.status, stage.outputs()) == ("done", {"a.txt": value + "\n"})
    assert not any("s3cr3t" in str(request.body) for request in stage.server.requests)
    folder = stage.run.folder
    stored = [*folder.glob("journal*"), *folder.glob("blobs/*"), folder / "report.md"]
    assert not any(b"s3cr3t" in path.read_bytes() for path in stored)


def test_a_secret_without_a_value_is_refused(stage):
    with pytest.raises(UsageError, match="PASSWORD"):
        stage.play(secrets=["PASSWORD"])


def test_an_irreversible_step_on_a_networked_machine_waits_for_a_yes_each_time(stage):
    pays = executes("Pay the bill", new=A, irreversible=True)
    first = stage.play(network=True, manager=[pays])
    assert (first.status, first.approval, first.rounds) == ("waiting", True, 0)
    declined = stage.resume("yes, but only half", manager=[pays])
    assert (declined.status, declined.rounds) == ("waiting", 0)
    assert NOT_APPROVED in stage.briefs("manager")[1]
    paid = stage.resume("Yes.", manager=[pays], cli=[WRITES_A], auditor=[finds_nothing()])
    assert (paid.status, paid.rounds) == ("waiting", 1)


def test_a_yes_sent_before_the_question_approves_nothing(stage, monkeypatch):
    early, check_budget = ["ok"], EpisodeRunner.check_budget

    def hears_a_yes_just_before_asking(episodes):
        if stage.ledger.agenda.plan and early:
            stage.run.send("message", early.pop())
        check_budget(episodes)

    monkeypatch.setattr(EpisodeRunner, "check_budget", hears_a_yes_just_before_asking)
    pays = [executes("Pay the bill", new=A, irreversible=True) for _ in range(2)]
    summary = stage.play(network=True, manager=pays)
    assert (early, summary.status, summary.approval, summary.rounds) == ([], "waiting", True, 0)


def test_an_irreversible_step_that_cannot_reach_the_world_does_not_wait(stage):
    erases = executes(new=A, irreversible=True, last=True)
    assert stage.play(manager=[erases], cli=[WRITES_A], auditor=[SEES_A]).status == "done"


@pytest.mark.parametrize(
    ("decision", "rule"),
    [
        ({"action": "execute"}, "contract"),
        ({"action": "ask"}, "message"),
        ({"action": "blocked", "message": "No."}, "needs_access"),
        ({"action": "done"}, "requirement"),
        ({"action": "execute", "contract": contract(ids=["r9"])}, "r9"),
        ({"action": "execute", "contract": contract(audits=[4])}, "round 4"),
        ({"action": "ask", "message": "?", "rollback_to": 7}, "round 7"),
    ],
)
def test_a_decision_that_breaks_a_rule_is_told_which_and_can_be_corrected(stage, decision, rule):
    corrected = call("decide", action="ask", message="Which one?", choices=["a", "b"])
    summary = stage.play(manager=[saying(call("decide", **decision), corrected)])
    assert rule in stage.refusals("manager")[0]
    assert (summary.status, summary.reply, summary.choices) == ("waiting", "Which one?", ("a", "b"))


def test_a_secret_that_is_part_of_a_path_costs_no_file_and_no_evidence(stage, monkeypatch):
    monkeypatch.setenv("LOGIN", "marmot")
    summary = stage.play(
        secrets=["LOGIN"],
        manager=[executes("A", new=A), executes("B")],
        cli=[runs("echo one > ${LOGIN}.txt"), runs()],
        auditor=[checks(r1=("${LOGIN}.txt", "one")), finds_nothing()],
    )
    assert (stage.statuses, stage.outputs()) == ({"r1": "completed"}, {"marmot.txt": "one\n"})
    assert "marmot" not in summary.model_dump_json()


def test_a_check_added_to_a_finished_run_must_pass_too(stage):
    stage.play(manager=[executes(new=A, last=True)], cli=[WRITES_A], auditor=[SEES_A])
    assert stage.resume(checks=["false"], manager=[says_done()]).status == "blocked"


def test_a_rewording_needs_its_reason_and_makes_the_record_pending(stage):
    def asking(**more):
        reworded = [{"id": "r1", "text": "a.txt says two", **more}]
        return call("decide", action="ask", message="?", requirements=reworded)

    stage.play(
        manager=[executes(new=A), saying(asking(), asking(reason="I misread"))],
        cli=[WRITES_A],
        auditor=[SEES_A],
    )
    assert "r1" in (refusal := stage.refusals("manager")[0]) and "reason" in refusal
    assert stage.statuses == {"r1": "pending"}


def test_no_part_of_a_secret_gets_through_where_text_is_cut(stage, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "QZ" * 100 + "X")
    (tmp_path / "a.txt").write_text("old " + ("QZ" * 100 + "X ") * 3000)
    stage.play(
        inputs=[tmp_path / "a.txt"],
        secrets=["TOKEN"],
        checks=["cat Desktop/a.txt; false"],
        manager=[executes(new=A, last=True)],
        cli=[runs("sed -i s/old/new/ Desktop/a.txt")],
        auditor=[finds_nothing()],
    )
    assert "new ${TOKEN}" in stage.briefs("auditor")[0]
    assert not any("QZQZQZQZ" in request.brief for request in stage.server.requests)
