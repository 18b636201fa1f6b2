import json
import re
import uuid
from pathlib import Path

import pytest

from longdesk.agent.jobs import builtin
from longdesk.agent.jobs.builtin.evaluator import combined
from longdesk.agent.jobs.builtin.metrics import METRICS
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError, Part
from longdesk.agent.jobs.tasks.loading import load_task
from tests.support.jobs import step
from tests.support.scoring import Desk

MANUAL = Path(__file__).parents[2] / "docs/jobs.md"
OUTPUT = {"type": "vm_command_line", "command": "echo yes"}
SAYS_YES = {
    "func": "exact_match",
    "result": OUTPUT,
    "expected": {"type": "rule", "rules": {"expected": "yes\n"}},
}


def upload(local_path, path="~/Documents"):
    return step("upload_file", files=[{"local_path": local_path, "path": path}])


@pytest.fixture
def task_with(tmp_path):
    def make(*config, files=None, **evaluator):
        folder = tmp_path / "task"
        for name, text in {"task.json": "", **(files or {})}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        fields = {"instruction": "Do it.", "config": config, "evaluator": SAYS_YES | evaluator}
        (folder / "task.json").write_text(json.dumps(fields))
        return load_task(folder / "task.json")

    return make


@pytest.fixture
def desk_for(shared_computer, tmp_path):
    def set_up(task):
        desk = Desk(shared_computer, task, tmp_path)
        desk.write(".keep", "")
        desk.run("rm -rf ./*")
        desk.evaluator.set_up(shared_computer)
        return desk

    return set_up


def test_the_manuals_example_scores_as_it_says(desk_for, tmp_path):
    for name, text in re.findall(r"(?s)`(totals\S+)`:\n\n```\w*\n(.*?)```", MANUAL.read_text()):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    desk = desk_for(load_task(tmp_path / "totals.json"))
    untouched = desk.score()
    assert untouched.value == 0 and "totals.xlsx" in untouched.parts[0].note
    desk.new_workbook("totals.xlsx", [("Customer", "Total"), ("Acme", 30), ("Birch", 5)])
    assert desk.score().value == 0.75
    desk.write("best.txt", "\ufeffAcme\r\n")
    assert desk.score().value == 1
    desk.write("totals.xlsx", "Customer,Total")
    assert re.search(r"totals\.xlsx.*Excel", desk.score().parts[0].note)
    desk.write("orders.csv", "")
    assert desk.score().value == 0


def test_steps_and_getters_meet_in_the_cache(task_with, desk_for, tmp_path):
    url = "https://example.invalid/a.txt"
    (tmp_path / "cache").mkdir()
    (tmp_path / f"cache/{uuid.uuid5(uuid.NAMESPACE_URL, url)}_é b.txt").write_text("fetched ")
    (tmp_path / "cache/gold").write_text("fetched password 640\n")
    say = "cat ~/Documents/é*; echo {CLIENT_PASSWORD} {SCREEN_WIDTH_HALF}; false"
    task = task_with(
        step("download", files=[{"url": url, "path": "~/Documents/é b.txt"}]),
        step("execute", command="false", may_fail=True),
        postconfig=[step("execute", command=say, shell="true", stdout="said")],
        func="compare_text_file",
        result={"type": "cache_file", "path": "said"},
        expected={"type": "cloud_file", "path": url, "dest": "gold"},
    )
    desk = desk_for(task)
    assert desk.score().value == 1
    desk.gave_up = True
    assert desk.score().value == 0


def test_a_task_that_cannot_be_done_scores_only_when_the_run_says_so(task_with, desk_for):
    desk = desk_for(task_with(func="infeasible"))
    assert desk.score().value == 0
    desk.gave_up = True
    assert desk.score().value == 1


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (step("execute", command="echo no disk >&2; exit 3", shell=True), r"3 \(no disk\)"),
        (step("execute", command=["no-such-program"]), "no-such-program"),
        (
            step("download", files=[{"url": "http://127.0.0.1/a", "path": "a"}]),
            "http://127.0.0.1/a",
        ),
    ],
)
def test_a_set_up_that_fails_is_an_error(task_with, desk_for, broken, message):
    with pytest.raises(EvaluatorError, match=message):
        desk_for(task_with(broken))


@pytest.mark.parametrize(
    ("body", "message"),
    [("return 1 / 0", "line 2.*ZeroDivisionError"), ("return 7", r"\b7\b")],
)
def test_a_fault_in_a_check_is_an_error_and_no_zero(task_with, desk_for, body, message):
    files = {"c.py": f"def check(result, rules):\n    {body}\n"}
    with pytest.raises(EvaluatorError, match=message):
        desk_for(task_with(func="c.py:check", files=files)).score()


def test_a_python_check_sees_only_what_it_is_given(task_with, desk_for, tmp_path):
    (private := tmp_path / "private.txt").write_text("the user's")
    script = f"""
import os
def check(folder, rules):
    print("talk does not garble the answer")
    assert [path.name for path in folder.iterdir()] == ["plain.txt"], "links or hidden files came"
    assert not os.path.exists({str(private)!r}), "a file of the host shows"
    assert "ANTHROPIC_API_KEY" not in os.environ, "a key shows"
    assert not os.access(folder, os.W_OK), "it can write"
    return 0.25
"""
    folder = {"type": "vm_folder", "path": "~/Documents"}
    desk = desk_for(task_with(func="c.py:check", result=folder, files={"c.py": script}))
    desk.run("touch plain.txt .~lock.plain.txt#; ln -s /etc/passwd link; mkfifo pipe")
    score = desk.score()
    assert (score.parts[0].note, score.value) == ("", 0.25)


@pytest.mark.parametrize(
    ("config", "evaluator", "message"),
    [
        ([step("execute", comand="ls")], {}, "execute: command"),
        ([step("sleep", seconds=1, secnds=1)], {}, "secnds"),
        ([upload("missing")], {}, " missing "),
        ([upload("..")], {}, ".. "),
        ([upload(".")], {}, "task.json"),
        ([upload("c.py")], {"func": "c.py:check"}, "c.py"),
        ([], {"func": "c.py:other"}, " other"),
        ([], {"weights": [1, 2]}, "weights"),
        ([], {"weights": [0]}, "weight "),
        ([], {"_note": "Mine.", "weight": [2]}, "key weight"),
        ([step("launch", command="ls") | {"shell": True}], {}, "key shell"),
        ([], {"conj": "mean"}, "conj"),
        ([], {"expected": None}, "expected"),
    ],
)
def test_a_task_written_wrongly_is_told_before_it_runs(task_with, config, evaluator, message):
    task = task_with(*config, files={"c.py": "def check(result, rules): pass"}, **evaluator)
    [problem] = builtin.problems(task)
    assert message in problem


def test_a_link_among_the_starting_files_cannot_reach_the_users_own(task_with, tmp_path):
    task = task_with(upload("files"), files={"files/a.txt": "a"})
    assert builtin.local_files(task) == [tmp_path / "task/files/a.txt"]
    (tmp_path / "task/files/b.txt").symlink_to(tmp_path)
    assert builtin.problems(task) and not builtin.local_files(task)


def test_what_only_osworld_has_is_named(task_with):
    task = task_with(step("login"), func="compare_table", result={"type": "vlc_config"})
    wanted = ["the step login", "the getter vlc_config", "the metric compare_table"]
    assert builtin.unsupported(task) == wanted


@pytest.mark.parametrize(
    ("conj", "marks", "value"),
    [
        ("avg", [(1, 3), (0, 1)], 0.75),
        ("avg", [(1, 3), (0.5, 0)], 0),
        ("and", [(1, 1), (0.5, 1)], 0.75),
        ("and", [(1, 1), (0, 1)], 0),
        ("or", [(0.5, 1), (0, 1), (1, 0)], 0.5),
        ("sum", [(1, 0.25), (1, 0.5), (0, 0.25)], 0.75),
    ],
)
def test_parts_combine(conj, marks, value):
    assert combined([Part(name="", score=s, weight=w) for s, w in marks], conj) == value


@pytest.mark.parametrize(
    ("metric", "expected", "right", "wrong"),
    [
        ("exact_match", {"expected": "é\n"}, "é\n", "é"),
        ("match_in_list", {"expected": ["a", "é"]}, "é", "aé"),
        ("is_in_list", {"expected": "é"}, "aéa", "a"),
        ("check_include_exclude", {"include": ["é"], "exclude": ["b"]}, "aé", "éb"),
        ("check_list", {"expect": ["^é$"], "unexpect": ["b"]}, "a\né\n", "aé\n"),
        ("check_json_settings", {"expected": {"a": [1]}}, '{"a": [1], "b": 2}', '{"a": [1]'),
        ("compare_text_file", "a\né\n", "a\né\n", "a\n"),
        ("compare_csv", "a,é\n1,2\n", "a,é\n1,2", "a,é\n1,3"),
    ],
)
def test_a_metric_reads_a_file_however_it_was_saved(metric, expected, right, wrong, tmp_path):
    if isinstance(expected, str):
        (tmp_path / "expected").write_text(expected)
        expected = tmp_path / "expected"
    file = tmp_path / "result"
    for text, passes in ((right, True), (wrong, False)):
        for encoding, newline in (("utf-8", "\n"), ("utf-8-sig", "\r\n")):
            file.write_text(text, encoding, newline=newline)
            assert METRICS[metric](file, expected) is passes


@pytest.mark.parametrize("rules", [{}, {"includes": ["a"]}, {"include": "abc"}])
def test_rules_that_would_pass_anything_are_refused(rules):
    with pytest.raises(ValueError, match="include or exclude"):
        METRICS["check_include_exclude"]("cba", rules)


@pytest.mark.parametrize(("metric", "expected"), [("match_in_list", "yes"), ("exact_match", 5)])
def test_a_rule_of_the_wrong_type_is_refused_rather_than_scored(metric, expected):
    with pytest.raises(ValueError, match="expected"):
        METRICS[metric]("", {"expected": expected})
