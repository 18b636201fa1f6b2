"""A follow-up builds on what the user has edited meanwhile."""

import pytest

from longdesk.agent.api import apply_task
from tests.support.parts import asks
from tests.support.tasks import make_tree, one_step, texts


@pytest.fixture
def folder(stage, tmp_path):
    given = make_tree(tmp_path / "q4", dict.fromkeys(("source", "both", "locked"), "given\n"))
    step = one_step("cd Desktop/q4; mkdir out; echo draft | tee out/report both")
    stage.play(inputs=[given], protect=["Desktop/q4/locked"], **step)
    return given


def follow_up(stage, command):
    summary = stage.resume("More", **one_step(f"cd Desktop/q4; {command}"))
    assert summary.status == "done"


def test_edits_after_apply_are_built_on_and_an_undo_gives_them_back(stage, folder):
    apply_task("last", yes=True)
    mine = {"out/report": "mine\n", "source": "mended\n", "locked": "mine\n", "both": "draft\n"}
    make_tree(folder, mine)
    follow_up(stage, "cat source locked >> out/report")
    assert "/home/user/Desktop/q4/out/report" in stage.briefs("cli")[-1].partition("edited")[2]
    result = apply_task("last", yes=True)
    assert [change.path for change in result.changes] == [str(folder / "out/report")]
    assert texts(folder) == mine | {"out/report": "mine\nmended\ngiven\n"}
    apply_task("last", yes=True, undo=True)
    assert texts(folder) == mine


def test_an_edit_in_the_outputs_is_built_on_and_one_of_both_sides_stays_a_conflict(stage, folder):
    (stage.run.outputs / "Desktop/q4/out/report").write_text("mine\n")
    (folder / "both").write_text("mine\n")
    follow_up(stage, "cat both >> out/report")
    assert stage.outputs()["Desktop/q4/out/report"] == "mine\n"
    result = apply_task("last", yes=True, conflicts="skip")
    assert [remark.path for remark in result.conflicts] == [str(folder / "both")]
    assert (texts(folder)["out/report"], texts(folder)["both"]) == ("mine\ndraft\n", "mine\n")


def test_a_rollback_does_not_lose_an_edit(stage, folder):
    apply_task("last", yes=True)
    (folder / "out/report").write_text("mine\n")
    follow_up(stage, "echo wrong > out/report")
    stage.resume("Go back", manager=[asks("Well?", rollback_to=1)])
    follow_up(stage, "echo right >> out/report")
    assert apply_task("last", yes=True).status == "applied"
    assert texts(folder)["out/report"] == "mine\nright\n"
