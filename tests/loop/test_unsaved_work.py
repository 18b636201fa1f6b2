"""A run that ends before it is done keeps the work in its windows."""

import pytest

from longdesk.agent.demo.playbook import call, saying
from tests.support.parts import asks, checks, executes, finds_nothing, requirements

pytestmark = pytest.mark.slow
NOTE = requirements(r1="note.txt says Dear Ann")
REPORT = call("report", summary="Done.")
OPEN = call("open", target="note.txt")
DRAFTS = saying(OPEN, call("type", text="Dear Ann"), REPORT)


def is_told_of_it(brief):
    return any("note.txt" in line and "Mousepad" in line for line in brief.splitlines())


@pytest.fixture
def note(tmp_path):
    (note := tmp_path / "note.txt").write_text("\n")
    return note


@pytest.mark.parametrize(
    ("status", "then"), [("waiting", asks("Save it?")), ("exhausted", executes(executor="gui"))]
)
def test_a_resumed_run_saves_what_was_typed_before(stage, note, status, then):
    ended = stage.play(
        inputs=[note],
        max_rounds=1,
        manager=[executes(new=NOTE, executor="gui"), then],
        gui=[DRAFTS],
        auditor=[finds_nothing()],
    )
    assert ended.status == status
    assert any("note.txt" in notice.text for notice in stage.events("notice"))
    assert not stage.ledger.files.net.results and not stage.outputs()

    ended = stage.resume(
        "Yes",
        max_rounds=2,
        manager=[executes(executor="gui", last=True)],
        gui=[saying(call("key", text="ctrl+s"), REPORT)],
        auditor=[checks(r1=("Desktop/note.txt", "Dear Ann"))],
    )
    assert ended.status == "done"
    assert stage.outputs() == {"Desktop/note.txt": "Dear Ann\n"}
    assert all(is_told_of_it(stage.briefs(role)[-1]) for role in ("manager", "gui"))
    assert not list(stage.run.folder.glob("machine/unsaved/*.txt"))


def test_a_rollback_drops_the_work_and_leaves_no_dialog(stage, note):
    idles = saying(REPORT)
    stage.play(
        inputs=[note],
        manager=[executes(new=NOTE, executor="gui"), executes("Look", executor="gui"), asks("?")],
        gui=[DRAFTS, idles],
        auditor=[finds_nothing()] * 2,
    )
    stage.resume(
        "Go back",
        manager=[executes("Again", executor="gui", decision={"rollback_to": 1})],
        gui=[saying(call("open", target="Mousepad"), REPORT)],
        auditor=[finds_nothing()],
    )
    assert stage.events("rolled_back") and not is_told_of_it(stage.briefs("gui")[-1])
    assert any("Untitled 1 - Mousepad" in each.text for each in stage.events("tool_returned"))
    assert not list(stage.run.folder.glob("machine/unsaved/*.txt"))
