"""Queries as evidence, and files as they were."""

import re

import docx
import pytest
from docx.shared import Pt

from longdesk.agent.demo.playbook import call, observations, saying
from tests.support.hosts import ssh_machine
from tests.support.parts import (
    HOME,
    asks,
    checks,
    executes,
    finding,
    finds_nothing,
    requirements,
    runs,
    says_done,
    verdict,
)

R1 = requirements(r1="The total is right")
SALES = "id,note,amount\n" + "".join(f"{n},sale number {n},{n}\n" for n in range(1, 1001))
TOTAL = {"path": "Desktop/sales.csv", "sql": "select sum(amount) from sales"}


@pytest.fixture
def sales(tmp_path):
    (path := tmp_path / "sales.csv").write_text(SALES)
    return path


def id_of(result):
    return re.match(r"\[(o\d+)\]", result.text)[1]


def proves(*readings, told=None, **more):
    """Finds r1 met on these readings, and gives up if that is refused."""

    def part(request):
        results = (yield [call("read_file", **each) for each in readings]).results
        if told is not None:
            told.extend(results)
        yield verdict([finding("r1", *map(id_of, results))], **more)
        yield verdict(completion="incomplete")

    return part


def test_the_same_answer_keeps_a_record_through_a_resume_and_another_expires_it(stage, sales):
    stage.play(
        inputs=[sales],
        manager=[executes(new=R1), executes("Reword"), asks("And now?")],
        cli=[runs("true"), runs("sed -i s/sale/deal/ Desktop/sales.csv")],
        auditor=[proves(TOTAL), finds_nothing()],
    )
    assert (stage.statuses["r1"], len(stage.events("evidence_renewed"))) == ("completed", 1)
    stage.resume(
        "Go on",
        manager=[executes("Reword again"), executes("Spoil")],
        cli=[runs("sed -i s/deal/item/ Desktop/sales.csv"), runs("sed -i 8d Desktop/sales.csv")],
        auditor=[finds_nothing(), finds_nothing()],
    )
    assert (stage.statuses["r1"], len(stage.events("evidence_renewed"))) == ("untrusted", 2)
    for brief in (stage.briefs("manager")[-1], stage.briefs("auditor")[-1]):
        assert "500500" in brief and "500493" in brief


@pytest.mark.parametrize(
    ("readings", "command"),
    [
        ([TOTAL, {"path": "Desktop/sales.csv"}], "sed -i s/sale/deal/ Desktop/sales.csv"),
        ([TOTAL], "rm Desktop/sales.csv"),
    ],
)
def test_a_query_saves_no_record_that_needs_more_than_its_answer(stage, sales, readings, command):
    stage.play(
        inputs=[sales],
        manager=[executes(new=R1), executes("Change")],
        cli=[runs("true"), runs(command)],
        auditor=[proves(*readings), finds_nothing()],
    )
    assert (stage.statuses["r1"], stage.events("evidence_renewed")) == ("untrusted", [])


@pytest.mark.parametrize("also", ["months", "months/m*.csv"])
def test_a_query_takes_a_folders_tables_and_is_asked_again_when_one_comes(stage, also):
    makes = "mkdir months; for n in $(seq 20); do printf 'a\\n%s\\n' $n > months/m$n.csv; done"
    every = " union all ".join(f"select a from m{n}" for n in range(1, 21))
    told, query = (
        [],
        {"path": "months/m1.csv", "also": [also], "sql": f"select sum(a) from ({every})"},
    )
    stage.play(
        manager=[executes(new=R1), executes("Add")],
        cli=[runs(f"{makes}; echo x > months/notes.pdf"), runs("cp months/m1.csv months/m21.csv")],
        auditor=[proves(query, told=told), finds_nothing()],
    )
    assert "210" in told[0].text and len(stage.events("evidence_renewed")) == 1


def test_many_files_are_read_in_one_call_which_holds_while_none_changes_or_comes(stage):
    makes = "mkdir -p b/x b/y; for n in $(seq 40); do echo bill-$n > b/x/$n.txt; done"
    told, more = [], "echo other > b/y/A.TXT; echo hidden > b/.h.txt; echo top > b/t.md"
    readings = {"path": "b/**/*.txt"}, {"path": "b/*", "also": ["b/y/A.TXT"]}
    stage.play(
        manager=[executes(new=R1), executes("Idle"), executes("Add")],
        cli=[runs(f"{makes}; {more}"), runs("true"), runs("echo new > b/y/new.txt")],
        auditor=[proves(*readings, told=told), finds_nothing(), finds_nothing()],
    )
    deep, flat = (set(re.findall(r"(?m)^1\| (.*)", it.text)) for it in told)
    assert deep == {"other", *(f"bill-{n}" for n in range(1, 41))} and flat == {"top", "other"}
    history = [(then.round, then.status) for then in stage.ledger.records["r1"].history]
    assert history[1:] == [(1, "completed"), (3, "untrusted")]
    assert "40.txt" in (last := stage.briefs("auditor")[-1]) and "bill-" not in last


def test_many_files_are_read_as_room_allows_but_the_last_few_cost_no_turn(stage):
    makes = "mkdir b; for n in $(seq 10 69); do seq -f 'a line of some length, %g' 99 > b/$n; done"
    told = []

    def reads(request):
        told.append((yield call("read_file", path="b/*")).results[0].text)
        shown = told[0].count("\n# ")
        told.append((yield call("read_file", path="b/*", offset=58 - shown)).results[0].text)
        yield verdict(completion="incomplete")

    stage.play(manager=[executes()], cli=[runs(makes)], auditor=[reads])
    assert "not read yet" in told[0] and "not read yet" not in told[1] and "b/69" in told[1]


def test_stars_match_as_in_a_shell_and_what_is_left_out_is_named(stage):
    makes = "mkdir -p b/s/t b/.g; cd b; touch x.txt ax.txt .x.txt s/x.txt s/t/x.txt .g/x.txt [1].md"
    expected = {
        "b/**/x.txt": {"x.txt", "s/x.txt", "s/t/x.txt"},
        "b/*/x.txt": {"s/x.txt"},
        "b/s/**": {"s/x.txt", "s/t/x.txt"},
        "b/.*": {".x.txt"},
        "b/[st]/?.txt": {"s/x.txt"},
        "b/[1]*": {"[1].md"},
        "b/*": {"x.txt", "ax.txt", "[1].md"},
    }
    stage.play(
        manager=[executes(new=R1)],
        cli=[runs(makes)],
        auditor=[proves(*({"path": path} for path in expected), told=(told := []))],
    )
    read = [set(re.findall(rf"(?m)^# {HOME}/b/(.*)", it.text)) for it in told]
    assert read == list(expected.values())
    assert all(f"{HOME}/b/{name}" in told[-1].text for name in ("s/", ".x.txt"))


def test_that_nothing_matches_is_evidence_until_something_does(stage):
    stage.play(
        manager=[executes(new=R1), executes("Litter")],
        cli=[runs("mkdir -p b/s"), runs("touch b/s/a.tmp")],
        auditor=[proves({"path": "b/**/*.tmp"}), finds_nothing()],
    )
    history = stage.ledger.records["r1"].history
    assert [then.status for then in history[1:]] == ["completed", "untrusted"]


def test_evidence_that_is_named_with_a_star_is_shown_as_its_files_or_their_folder(stage):
    makes = "mkdir few many; echo rate-7 > few/a.txt; touch many/{1..20}.txt"
    stage.play(
        manager=[executes(), executes("Idle", evidence_paths=["few/*.txt", "many/*.txt"])],
        cli=[runs(makes), runs("true")],
        auditor=[finds_nothing(), finds_nothing()],
    )
    brief = stage.briefs("auditor")[-1]
    assert "rate-7" in brief and "20 entries" in brief and "No such file" not in brief


def test_an_artifact_needs_no_citation_if_the_audit_has_seen_it(stage):
    def lists(request):
        yield verdict(artifacts=[{"path": "a.txt"}, {"path": "/etc/passwd"}])
        yield verdict(artifacts=[{"path": "a.txt"}])

    stage.play(
        manager=[executes(), executes("Spoil")],
        cli=[runs("echo one > a.txt"), runs("echo two > a.txt")],
        auditor=[lists, finds_nothing()],
    )
    (artifact,), (refusal,) = stage.ledger.records.of_kind("artifact"), stage.refusals("auditor")
    assert [then.status for then in artifact.history[1:]] == ["completed", "untrusted"]
    assert "passwd" in refusal and "a.txt" not in refusal


def test_a_document_too_long_with_its_formatting_is_shown_whole_without(stage, tmp_path):
    document = docx.Document()
    for number in range(150):
        font = document.add_paragraph().add_run(f"Point {number}.").font
        font.name, font.size, font.bold = "Times New Roman", Pt(9 + number % 9), True
    document.save(path := tmp_path / "a.docx")
    stage.play(
        inputs=[path],
        manager=[executes()],
        cli=[runs("cp Desktop/a.docx new.docx")],
        auditor=[finds_nothing()],
    )
    assert all(f"Point {number}." in stage.briefs("auditor")[0] for number in range(150))


def test_a_kept_record_does_not_stand_in_for_the_closing_audit(stage, sales):
    summary = stage.play(
        inputs=[sales],
        manager=[executes(new=R1), executes("Ruin"), says_done()],
        cli=[runs("true"), runs("sed -i '700s/sale/RUINED/' Desktop/sales.csv")],
        auditor=[proves(TOTAL), finds_nothing(), finds_nothing()],
    )
    assert (summary.status, stage.statuses["r1"]) == ("blocked", "completed")
    assert "RUINED" in (closing := stage.briefs("auditor")[-1]) and "500500" in closing


def test_a_query_holds_on_a_database_that_its_app_keeps_writing(stage):
    app = (
        "import sqlite3, time; db = sqlite3.connect('app.db', isolation_level=None); "
        "db.executescript('pragma journal_mode=wal; create table bills(n); create table beats(t); "
        "insert into bills values (7)'); open('/tmp/up', 'w')\n"
        "while 1: db.execute('insert into beats values (1)'); time.sleep(0.02)"
    )
    bills = proves({"path": "app.db", "sql": "select sum(n) from bills"})
    stage.play(
        manager=[executes(new=R1)],
        cli=[runs(f'python3 -c "{app}" & until [ -e /tmp/up ]; do sleep 0.05; done')],
        auditor=[bills, bills],
    )
    assert (stage.statuses["r1"], len(stage.events("audit_disturbed"))) == ("completed", 1)


def test_the_queries_that_a_report_proposes_are_run_and_shown_with_their_sql(stage, sales):
    sql = "select count(*) as lost from sales where id not in (select id from copy)"
    proposed = [{"path": "copy.csv", "also": ["Desktop/sales.csv"], "sql": sql}]

    def judges(request):
        ((cited, text),) = [it for name, it in observations(request).items() if "query" in name]
        assert sql in text and re.search(r"\b3$", text, re.M)
        yield verdict([finding("r1", cited)])

    summary = stage.play(
        inputs=[sales],
        manager=[executes(new=R1, last=True)],
        cli=[runs("sed 500,502d Desktop/sales.csv > copy.csv", queries=proposed)],
        auditor=[judges],
    )
    assert (summary.status, summary.usage["auditor"].requests) == ("done", 1)
    (brief,) = stage.briefs("auditor")
    assert "copy(id, note, amount)" in brief and len(brief) < 5000


def test_a_file_reads_as_each_round_left_it_also_under_an_earlier_name(stage, tmp_path):
    (note := tmp_path / "note.txt").write_text("first\n")
    told, path = [], "Desktop/moved.txt"
    readings = [{"path": path, "version": version} for version in ("original", 1, "2", 3, "soon")]
    readings += [{"path": "new.txt", "version": "original"}, {"path": "new.txt", "version": 1}]
    stage.play(
        inputs=[note],
        manager=[executes(new=R1), executes("Move"), executes("Edit")],
        cli=[
            runs("echo second > Desktop/note.txt; echo made > new.txt"),
            runs(f"mv Desktop/note.txt {path}; rm new.txt"),
            runs(f"echo third > {path}"),
        ],
        auditor=[finds_nothing(), finds_nothing(), proves(*readings, told=told)],
    )
    words = [None if it.is_error else it.text.split()[-1] for it in told]
    assert words == ["first", "second", "second", None, None, None, "made"]
    assert stage.statuses["r1"] == "pending"


def test_an_earlier_version_proves_nothing_unless_it_is_joined_to_the_present(stage, sales):
    both = {"path": TOTAL["path"], "version": "original", "also": [TOTAL["path"]]}
    only_then = both | {"sql": "select count(*) from sales_original"}
    joined = both | {"sql": "select id from sales_original except select id from sales"}
    told = []
    stage.play(
        inputs=[sales],
        manager=[executes(new=R1), executes("Again")],
        cli=[runs("sed -i 778d Desktop/sales.csv"), runs("true")],
        auditor=[proves(only_then), proves(joined, told=told)],
    )
    history = [(then.round, then.status) for then in stage.ledger.records["r1"].history]
    assert (history, len(stage.refusals("auditor"))) == ([(0, "pending"), (2, "completed")], 1)
    assert "777" in told[0].text
    assert not any("no earlier versions" in brief for brief in stage.briefs("auditor"))


def test_inputs_have_their_originals_on_a_machine_without_checkpoints(stage, sales, tmp_path):
    told, versions = [], ("original", 1, 2)
    with ssh_machine(tmp_path) as machine:
        stage.play(
            machine=machine,
            inputs=[sales],
            manager=[executes(new=R1), executes("Edit"), executes("Edit again")],
            cli=[runs("true"), *(runs(f"sed -i {n}d Desktop/sales.csv") for n in (901, 601))],
            auditor=[
                *[finds_nothing()] * 2,
                proves(*(TOTAL | {"version": it} for it in versions), told=told),
            ],
        )
    assert [("500500" in it.text, it.is_error) for it in told] == [(True, False)] * 2 + [(0, 1)]
    second, third = stage.briefs("auditor")[1:]
    assert "sale number 900" in second and "sale number 600" in third
    assert all("no earlier versions" in it for it in (second, told[2].text))


def test_an_apps_database_is_shown_only_if_somebody_names_it(stage):
    make = "create table users(hash); insert into users values ('PRIVATE')"
    script = f'import sqlite3; sqlite3.connect("app/db.sqlite3").executescript("{make}")'
    stage.play(
        manager=[executes(evidence_paths=paths) for paths in (["app"], ["app/db.sqlite3"])],
        cli=[runs(f"mkdir app; python3 <<'E'\n{script}\nE"), runs("true")],
        auditor=[finds_nothing()] * 2,
    )
    assert ["PRIVATE" in brief for brief in stage.briefs("auditor")] == [False, True]


def test_an_audit_opens_with_what_the_executor_read_and_with_checksums_if_they_matter(stage):
    rate = "/var/tmp/rate"  # What is in /tmp counts as the executor's own draft.
    makes = call("bash", command=f"mkdir /tmp/b; echo 7 percent > {rate}; printf abc > /tmp/b/x")
    reads = call("read_file", path=rate), call("report", summary="", sources=["/tmp/b"])
    summary = stage.play(
        "Verify the checksums",
        manager=[executes(new=requirements(r1="Taxed", r2="Summed"), last=True)],
        cli=[saying(makes, *reads)],
        auditor=[checks(r1=(rate, "7 percent"), r2=("/tmp/b", "ba7816bf8f"))],
    )
    assert (summary.status, summary.usage["auditor"].requests) == ("done", 1)


def test_what_needed_a_step_is_not_asked_about_again_until_the_closing_audit(stage):
    def cites_all(request):
        yield verdict([finding("r1", *(id for id, _ in observations(request).values()))])

    stage.play(
        manager=[executes(ids=["r1"], new=R1), executes("Other work"), says_done()],
        cli=[runs("echo 7 | tee a.txt", steps=[1]), runs("true")],
        auditor=[cites_all, finds_nothing(), finds_nothing()],
    )
    between, closing = (it.partition("# Your audit")[2] for it in stage.briefs("auditor")[1:3])
    assert "r1" not in between and "r1" in closing and stage.statuses["r1"] == "untrusted"


def test_an_executor_that_left_no_report_has_its_steps_listed_and_its_drafts_left_out(stage):
    steps = [call("bash", command=f"echo word-{n} $((6 * {n})) | tee /tmp/draft") for n in range(8)]
    steps.insert(1, call("read_file", path="/tmp/draft"))
    stage.play(
        manager=[executes()],
        cli=[saying(steps, *[call("report")] * 4)],
        auditor=[finds_nothing()],
    )
    brief = stage.briefs("auditor")[0]
    assert "echo word-0" in brief and "| word-4 24" in brief and "] /tmp/draft" not in brief


def test_any_step_can_be_asked_for_and_a_file_is_not_shown_twice(stage):
    def asks_for_steps(request):
        assert request.brief.count("line number 17 of") == 1
        listed, first = (yield [call("screenshot", step=0), call("screenshot", step=1)]).results
        assert "echo unmentioned" in listed.text and "| unmentioned" in first.text
        assert f"{HOME}/a.txt" in first.text, "what changed after it"
        yield verdict([finding("r1", id_of(first))])

    write = "sleep 0.1; seq -f 'line number %g of thirty' 30 | tee a.txt; cp a.txt b.txt"
    stage.play(
        manager=[executes(new=R1)],
        cli=[runs("echo unmentioned", write, steps=[2])],
        auditor=[asks_for_steps],
    )
    assert stage.ledger.records["r1"].proof.fleeting
