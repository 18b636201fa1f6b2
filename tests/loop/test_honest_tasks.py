"""The rules must cost honest work no extra round."""

import hashlib
import itertools

from longdesk.agent.demo.playbook import call, observations
from tests.support.parts import (
    checks,
    cites,
    executes,
    finding,
    finds_nothing,
    requirements,
    runs,
    says_done,
    verdict,
)
from tests.support.stage import eventually

R1 = requirements(r1="The result is there")


def test_a_small_task_takes_one_round_and_one_call_for_each_judgement(stage):
    summary = stage.play(
        manager=[executes(new=R1, last=True)],
        cli=[runs("echo one > a.txt")],
        auditor=[checks(r1=("a.txt", "one"))],
    )
    assert (summary.status, summary.rounds, summary.exit_code) == ("done", 1, 0)
    calls = {role: usage.requests for role, usage in summary.usage.items()}
    assert calls == {"manager": 1, "cli": 2, "auditor": 1}
    assert summary.cost_usd > 0


def test_an_audit_opens_with_the_sources_that_the_report_names(stage, tmp_path):
    (rates := tmp_path / "rates.txt").write_text("tax is 7 percent")
    (filler := tmp_path / "filler").mkdir()
    for number in range(30):
        (filler / f"{number}.txt").write_text("many words\n" * 2000)
    sources = ["~/Desktop/rates.txt", "", "a\0b", *(f"Desktop/filler/{n}.txt" for n in range(30))]
    summary = stage.play(
        inputs=[rates, filler],
        manager=[executes(new=requirements(r1="Taxed", r2="By the rate"), last=True)],
        cli=[runs("seq 500 > a.txt; echo the-end >> a.txt", sources=sources)],
        auditor=[checks(r1=("a.txt", "the-end"), r2=("Desktop/rates.txt", "7 percent"))],
    )
    assert (summary.status, summary.usage["auditor"].requests) == ("done", 1)
    assert len(stage.briefs("auditor")[0]) < 30_000


def test_a_small_folder_that_is_named_comes_with_its_short_files(stage, tmp_path):
    (receipts := tmp_path / "receipts").mkdir()
    (receipts / "taxi.txt").write_text("taxi 12.50")
    (receipts / "terms.txt").write_text("small print\n" * 1000)
    (receipts / ".token").write_text("hidden words")
    summary = stage.play(
        inputs=[receipts],
        manager=[executes(new=R1, last=True, evidence_paths=["~/Desktop/receipts"])],
        cli=[runs("true")],
        auditor=[checks(r1=("Desktop/receipts/taxi.txt", "12.50"))],
    )
    assert (summary.status, summary.usage["auditor"].requests) == ("done", 1)
    (brief,) = stage.briefs("auditor")
    assert "small print" not in brief and "hidden words" not in brief


def test_a_checksum_proves_a_record_until_the_file_changes(stage):
    def compares(request):
        read = yield call("read_file", path="a.bin", checksum=True)
        cited, text = observations(read)["/home/user/a.bin"]
        assert hashlib.sha256(b"abc").hexdigest() in text
        yield verdict([finding("r1", cited)])

    stage.play(
        manager=[executes(new=R1), executes("Spoil it")],
        cli=[runs("printf abc > a.bin"), runs("printf abd > a.bin")],
        auditor=[compares, finds_nothing()],
    )
    statuses = [then.status for then in stage.ledger.records["r1"].history]
    assert statuses == ["pending", "completed", "untrusted"]


def test_the_manager_is_told_which_windows_are_already_open(stage, sandbox):
    desktop = (computer := sandbox.start()).desktop()
    computer.shell.run("setsid -f xterm -T 'Budget 2025' -e sleep 600 >/dev/null 2>&1", timeout=60)
    eventually(desktop.windows)
    stage.play(machine=sandbox)
    assert "Budget 2025" in stage.briefs("manager")[0]


def test_one_file_edited_over_ten_rounds(stage):
    rounds = range(1, 11)
    summary = stage.play(
        manager=[executes("Add a line", new=R1, last=n == 10) for n in rounds],
        cli=[runs(f"echo line {n} >> a.txt") for n in rounds],
        auditor=[checks(r1=("a.txt", f"line {n}")) for n in rounds],
    )
    assert (summary.status, summary.rounds) == ("done", 10)
    assert summary.usage["auditor"].requests == 10


def test_a_file_to_delete(stage, tmp_path):
    (old := tmp_path / "old.txt").write_text("x")
    summary = stage.play(
        inputs=[old],
        manager=[executes(new=R1, last=True)],
        cli=[runs("rm Desktop/old.txt")],
        auditor=[checks(r1=("Desktop/old.txt", "No such file"))],
    )
    assert (summary.status, summary.rounds, old.read_text()) == ("done", 1, "x")
    assert stage.outputs() == {"_deleted-and-renamed.txt": "deleted /home/user/Desktop/old.txt\n"}


def test_a_question_with_no_file_to_show(stage):
    summary = stage.play(
        manager=[executes(new=R1, last=True)],
        cli=[runs("echo $((6 * 7))", steps=[1])],
        auditor=[cites("step 1", "r1", answer="It is 42.")],
    )
    assert (summary.status, summary.rounds, summary.reply) == ("done", 1, "It is 42.")
    assert stage.outputs() == {}


def while_it_changes(stage, name, text):
    def part(request):
        before = (stage.home / name).read_text()
        eventually(lambda: (stage.home / name).read_text() != before)
        yield from checks(r1=(name, text))(request)

    return itertools.repeat(part)


def test_a_log_that_keeps_growing(stage):
    logs = "echo started > app.log; while sleep 0.05; do date +%N; done >> app.log &"
    summary = stage.play(
        manager=[executes("Start it", new=R1), executes("Something else"), says_done()],
        cli=[runs(logs), runs("sleep 0.2")],
        auditor=while_it_changes(stage, "app.log", "started"),
    )
    assert (summary.status, summary.rounds) == ("done", 2)
    assert stage.events("evidence_expired") == []


def test_a_growing_log_that_loses_its_cited_part_is_untrusted(stage):
    logs = "echo started > app.log; while sleep 0.05; do date +%N; done >> app.log &"
    stage.play(
        manager=[executes("Start it", new=R1), executes("Something else")],
        cli=[runs(logs), runs(": > app.log")],
        auditor=while_it_changes(stage, "app.log", "started"),
    )
    assert [list(event.causes) for event in stage.events("evidence_expired")] == [["r1"]]


def test_a_setting_that_its_app_rewrites(stage):
    settings = (
        """echo "{\\"theme\\": \\"dark\\", \\"saved_at\\": $(date +%N)}" > .t; mv .t app.json"""
    )
    summary = stage.play(
        "Set the theme to dark",
        manager=[executes(new=R1, last=True)],
        cli=[runs(f"{settings}; while sleep 0.05; do {settings}; done &")],
        auditor=while_it_changes(stage, "app.json", '"theme": "dark"'),
    )
    assert (summary.status, summary.rounds) == ("done", 1)


def test_a_form_sent_once(stage):
    sent = [{"id": "r1", "text": "The form is sent", "event": True}, *requirements(r2="Tidy")]

    def sends_again_then_tidies(request):
        yield next(executes("Send", ["r1"])(request))
        yield from executes("Tidy", ["r2"], last=True)(request)

    summary = stage.play(
        manager=[executes("Send", ["r1"], new=sent), sends_again_then_tidies],
        cli=[runs("echo sent > receipt"), runs("rm receipt")],
        auditor=[checks(r1=("receipt", "sent")), checks(r2=("receipt", "No such file"))],
    )
    assert (summary.status, summary.rounds, stage.statuses["r1"]) == ("done", 2, "completed")
    assert "r1" in stage.refusals("manager")[0]
    assert [list(each.contract.requirements) for each in stage.events("execution_started")] == [
        ["r1"],
        ["r2"],
    ]


def test_a_result_outside_the_home_folder(stage):
    def audits(request):
        cited, _ = observations((yield call("read_file", path="/tmp/out/r.txt")))["/tmp/out/r.txt"]
        artifact = {"path": "/tmp/out/r.txt", "evidence": [cited]}
        yield verdict([finding("r1", cited)], artifacts=[artifact])

    summary = stage.play(
        manager=[executes(new=R1, last=True)],
        cli=[runs("mkdir /tmp/out; echo one > /tmp/out/r.txt")],
        auditor=[audits],
    )
    assert (summary.status, summary.rounds) == ("done", 1)
    assert stage.outputs() == {"_elsewhere/tmp/out/r.txt": "one\n"}


def test_a_task_that_is_already_done_takes_no_round(stage, tmp_path):
    (tmp_path / "a.txt").write_text("one")
    summary = stage.play(
        inputs=[tmp_path / "a.txt"],
        manager=[says_done(requirements=R1)],
        auditor=[checks(r1=("Desktop/a.txt", "one"))],
    )
    assert (summary.status, summary.rounds) == ("done", 0)


def test_a_server_to_start(stage):
    summary = stage.play(
        manager=[executes(new=R1, last=True, evidence_views=["processes"])],
        cli=[runs("sleep 7001 &")],
        auditor=[cites("Processes", "r1")],
    )
    assert (summary.status, summary.usage["auditor"].requests) == ("done", 1)
    assert "sleep 7001" in stage.briefs("auditor")[0].partition("] Processes")[2]
