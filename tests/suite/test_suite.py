from pathlib import Path

import pytest

from tests.suite import solutions
from tests.suite.fakes import FAKES
from tests.support.jobs import find_tasks
from tests.support.scoring import Desk

ENTRIES = [entry for entry in find_tasks(Path("suite")) if entry.domain != "apps"]


def failing(score):
    return {part.name: part.note for part in score.parts if part.score < 1}


@pytest.mark.slow
@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.id)
def test_a_task_scores_0_untouched_1_when_solved_and_less_when_faked(
    entry, shared_computer, tmp_path
):
    desk = Desk(shared_computer, entry.task, tmp_path)
    shared_computer.files.write("Documents/.keep", b"")
    desk.run("rm -rf ./*")
    desk.evaluator.set_up(shared_computer)
    assert desk.run(f"find ~ /tmp -name '{entry.id}*'") == ""
    untouched = desk.score()
    assert untouched.value == 0
    assert all(part.score == 1 for part in untouched.parts if not part.weight)

    documents = getattr(solutions, entry.id)(desk)
    solved = desk.score()
    assert (failing(solved), solved.value) == ({}, 1)

    for document in documents:
        desk.convert(document, document)
    assert failing(desk.score()) == {}, "as LibreOffice saves it"

    desk.run("tar cf /tmp/solved.tar .")
    assert FAKES[entry.id]
    for spoil, caught_by in FAKES[entry.id]:
        spoil(desk)
        faked = desk.score()
        assert set(failing(faked)) == caught_by, spoil.__name__
        assert faked.value < 1
        desk.run("rm -rf ./*; tar xf /tmp/solved.tar")
