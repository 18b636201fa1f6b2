import json

import pytest

from longdesk.agent.jobs.tasks.loading import MAX_FILE, load_task
from longdesk.core.errors import UsageError
from tests.support.jobs import find_tasks, note_task, write_index


@pytest.fixture
def index(tmp_path):
    tasks = {"os": ["ab1", "ab2", "ab"], "office": ["cd1"]}
    return write_index(tmp_path, {d: [note_task(i, "") for i in ids] for d, ids in tasks.items()})


def names(*arguments, **filters):
    return [entry.name for entry in find_tasks(*arguments, **filters)]


def test_filters_by_domain_and_id(index):
    assert names(index) == names(index.parent) == ["os/ab1", "os/ab2", "os/ab", "office/cd1"]
    assert names(index, domains=["office"]) == ["office/cd1"]
    assert names(index, ids=["a", "cd"]) == names(index)
    assert names(index, ids=["ab"]) == ["os/ab"]


@pytest.mark.parametrize(
    ("filters", "said"),
    [({"domains": ["web"]}, "office, os"), ({"domains": ["os"], "ids": ["cd"]}, "'cd'")],
)
def test_a_filter_that_fits_nothing_is_refused(index, filters, said):
    with pytest.raises(UsageError, match=said):
        find_tasks(index, **filters)


def test_a_task_file_takes_its_domain_from_its_place(index):
    assert names(index.parent / "examples/office/cd1.json") == ["office/cd1"]


def test_an_unreadable_task_stays_in_its_index(index):
    (index.parent / "examples/os/ab1.json").write_text("{")
    (index.parent / "examples/os/ab2.json").unlink()
    first, second, *others = find_tasks(index)
    assert "JSON" in first.problem
    assert "ab2.json" in second.problem
    assert all(entry.task for entry in others)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_are_read_as_people_save_them(tmp_path, encoding):
    task = note_task("café 1", "", hint="Ünknown keys stay", proxy=False)
    file = tmp_path / "my task.json"
    file.write_text(json.dumps(task, ensure_ascii=False, indent=1), encoding, newline="\r\n")
    assert load_task(file).as_written() == task


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "JSON"),
        ("[]", "index"),
        ("{}", "no tasks"),
        ('{"../up": ["a"]}', r"\.\./up"),
        ('{"os": ["../../a"]}', r"os\.0:"),
        ('{"instruction": "Do it."}', "evaluator"),
        ('{"instruction": " ", "evaluator": {"func": "f"}}', "instruction"),
        ('{"id": "a/b", "instruction": "x", "evaluator": {"func": "f"}}', " id:"),
        pytest.param(" " * MAX_FILE + "{}", "8 MiB", id="huge"),
    ],
)
def test_bad_files_are_refused_with_their_cause(tmp_path, content, said):
    (file := tmp_path / "a.json").write_text(content)
    with pytest.raises(UsageError, match=said):
        find_tasks(file)


def test_a_task_class_is_read_without_being_run(tmp_path):
    (tmp_path / "task_class").mkdir()
    (tmp_path / "task_class/task_007.py").write_text(
        f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Task:\n    instruction: str = 'Sort.'\n"
    )
    (tmp_path / "index.json").write_text('{"tasks": ["007"]}')
    [entry] = find_tasks(tmp_path / "index.json")
    assert (entry.task.id, entry.task.instruction, entry.task.is_class) == ("007", "Sort.", True)
    assert not (tmp_path / "ran").exists()


def test_an_answer_is_given_only_to_its_question(tmp_path):
    answers = [{"about": ["room"], "answer": "4B"}, {"about": ["day"], "answer": "Monday"}]
    (file := tmp_path / "a.json").write_text(json.dumps(note_task("a", "", answers=answers)))
    task = load_task(file)
    assert task.answer("Which Room?") == "4B"
    assert task.answer("Which room, and what day?") == "4B\nMonday"
    assert task.answer("Who?") == ""
