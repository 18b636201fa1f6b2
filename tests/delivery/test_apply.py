"""Carrying a run's changes back to the originals, and undoing that."""

import json
import os
import random
import shlex
import shutil
import stat

import pytest

from benchmarks.trees import survey
from longdesk.agent.api import apply_task, run_task
from longdesk.core.errors import LongdeskError, UsageError
from tests.support.parts import asks
from tests.support.stage import eventually, longdesk
from tests.support.tasks import make_tree, one_step, texts
from tests.support.terminal import AtATerminal

FILES = {name: name for name in ("same", "edited", "moved", "gone", "old/deep")} | {"empty/": ""}
WORK = "echo ! >> edited; mkdir -p 2027 void; mv moved 2027; rm -r gone old empty; echo new > new"
SORTED = {"same": "same", "edited": "edited!\n", "2027/moved": "moved", "new": "new\n"}


@pytest.fixture
def bills(tmp_path):
    return make_tree(tmp_path / "bills", FILES)


@pytest.fixture
def work(stage, bills):
    def work(command=WORK, **settings):
        step = one_step(f"cd Desktop/bills; {command}")
        if stage.run:
            return stage.resume("More", **step, **settings)
        return stage.play(**{"inputs": [bills]} | step | settings)

    return work


def apply(**options):
    return apply_task("last", yes=True, **options)


@pytest.mark.quick
def test_the_originals_change_only_after_a_yes_and_undo_restores_them(stage, bills):
    before, inode = survey(bills), (bills / "moved").stat().st_ino
    stage.script(**one_step(f"echo note > note; cd Desktop/bills; {WORK}"))
    ran = longdesk("run", "Sort it", "--input", bills, "--no-dashboard")
    assert "longdesk apply 20" in ran.stdout
    shown = longdesk("apply", "last")
    assert shown.returncode == 4 and survey(bills) == before
    for line in (f"delete {bills}/gone", f"{bills}/moved -> {bills}/2027/moved", "outputs/note"):
        assert line in shown.stdout

    applied = longdesk("apply", "last", "--yes", "--json")
    assert (applied.returncode, json.loads(applied.stdout)["status"]) == (0, "applied")
    assert texts(bills) == SORTED and (bills / "void").is_dir() and not (bills / "empty").exists()
    assert survey(bills)["2027/moved"] == before["moved"]
    assert (bills / "2027/moved").stat().st_ino == inode
    assert apply().status == "unchanged"
    assert "undo" in longdesk("rm", "last").stderr

    assert longdesk("apply", "last", "--undo").returncode == 4 and texts(bills) == SORTED
    assert longdesk("apply", "last", "--undo", "--yes").returncode == 0
    assert survey(bills) == before
    assert longdesk("apply", "last", "--undo", "--yes").returncode == 2
    assert "undo" not in longdesk("rm", "last").stderr


def test_at_a_terminal_it_asks_and_minds_what_changed_meanwhile(work, bills):
    def answers(text, meanwhile=lambda: None):
        terminal = AtATerminal("apply", "last")
        eventually(lambda: "[y/N]" in terminal.shown())
        meanwhile()
        terminal.type(text)
        code = terminal.process.wait()
        terminal.close()
        return code

    work()
    before = texts(bills)
    assert (answers("n"), texts(bills)) == (4, before)
    assert answers("y", lambda: (bills / "gone").write_text("mine")) == 1
    assert texts(bills) == before | {"gone": "mine"}
    (bills / "gone").write_text("gone")
    assert (answers("y"), texts(bills)) == (0, SORTED)


def test_run_apply_does_it_on_done_and_only_then(stage, bills):
    before = survey(bills)
    stage.script(**one_step(f"cd Desktop/bills; {WORK}", completion="incomplete"))
    assert run_task("Sort it", [bills], apply=True).status == "blocked"
    with pytest.raises(UsageError, match="not done"):
        apply()
    assert survey(bills) == before and apply_task("last", unverified=True).changes
    summary = stage.resume("Go on", **one_step("true"))
    assert (summary.status, summary.originals, texts(bills)) == ("done", "applied", SORTED)


def test_run_apply_changes_nothing_on_a_conflict(work, stage, bills):
    work("echo ! >> edited; rm gone")
    (bills / "edited").write_text("mine")
    summary = work("true", apply=True)
    assert (summary.exit_code, summary.reason, texts(bills)["gone"]) == (3, "conflict", "gone")
    assert [each.path for each in summary.undelivered] == [str(bills / "edited")]
    assert apply(conflicts="skip").status == "applied" and "gone" not in texts(bills)


@pytest.mark.parametrize("settle", ["skip", "both"])
def test_whatever_the_user_has_changed_since_is_kept(work, bills, settle):
    work()
    was = (bills / "edited").stat()
    mine = {"edited": "EDITED", "moved": "mine", "gone": "mine", "new": "mine", "old/own": "mine"}
    make_tree(bills, mine)
    os.utime(bills / "edited", ns=(was.st_atime_ns, was.st_mtime_ns))
    before = survey(bills)
    refused = longdesk("apply", "last", "--yes", "--json")
    conflicts = {os.path.basename(each["path"]) for each in json.loads(refused.stdout)["conflicts"]}
    assert (refused.returncode, conflicts) == (3, {"edited", "moved", "gone", "new"})
    assert survey(bills) == before

    assert apply(conflicts=settle).exit_code == 0
    ours = {"edited (2)": "edited!\n", "new (2)": "new\n", "2027/moved": "moved"}
    assert texts(bills) == mine | {"same": "same"} | (ours if settle == "both" else {})
    assert not apply(conflicts=settle).changes
    apply(undo=True)
    assert survey(bills) == before


def test_undo_has_the_same_rule_for_conflicts(work, bills):
    work()
    apply()
    mine = {"edited": "mine", "new": "mine", "2027/moved": "mine", "gone": "mine", "void/a": "mine"}
    before = survey(make_tree(bills, mine))
    assert (apply(undo=True).status, survey(bills)) == ("conflict", before)
    apply(undo=True, conflicts="skip")
    kept = mine | {"same": "same", "old/deep": "old/deep"}
    assert texts(bills) == kept
    apply(undo=True, conflicts="both")
    assert texts(bills) == kept | {"edited (2)": "edited", "gone (2)": "gone"}
    with pytest.raises(UsageError, match="no undo"):
        apply(undo=True)


def test_a_follow_up_is_applied_on_top_and_undone_in_turn(work, stage, bills):
    states = [survey(bills)]
    work()
    apply()
    (bills / "edited").write_text("mine")
    states.append(survey(bills))
    work("mv 2027/moved back; rm new; echo again > gone")
    assert apply().status == "applied"
    assert texts(bills) == {"same": "same", "edited": "mine", "back": "moved", "gone": "again\n"}
    apply(undo=True)
    assert survey(bills) == states[1]
    stage.resume("Go back", manager=[asks("Well?", rollback_to=0)])
    with pytest.raises(LongdeskError, match="--undo first"):
        apply(unverified=True)


def test_the_users_modes_stay_and_their_edit_of_a_result_is_carried(work, stage, bills):
    (bills / "edited").chmod(0o444)
    (bills / "moved").chmod(0o400)
    work("echo ! | tee -a edited gone new; mv moved there; chmod 4755 same")
    (bills / "gone").chmod(0o600)
    (stage.run.outputs / "Desktop/bills/new").write_text("mine")
    apply()
    modes = {"edited": 0o444, "there": 0o400, "gone": 0o600, "same": 0o755}
    assert {name: stat.S_IMODE((bills / name).stat().st_mode) for name in modes} == modes
    assert texts(bills)["new"] == "mine" and apply().status == "unchanged"


def test_nothing_is_written_outside_the_inputs_whatever_the_guest_planted(work, bills, tmp_path):
    outside = make_tree(tmp_path / "outside", {"victim": "private"})
    for name in ("door", "own"):
        (bills / name).symlink_to(outside)
    before = survey(outside)
    work(
        f"rm -r door old edited; mkdir door; echo x > door/victim; ln -s {outside} old; "
        f"ln -s {outside}/victim edited; ln -s ../outside up; ln -s . here; ln -s here/.. hop; "
        "ln -s ~/Desktop/bills/same inside; mv own own2; mkfifo pipe"
    )
    result = apply()
    assert survey(outside) == before and texts(bills)["door/victim"] == "x\n"
    links = {path.name: os.readlink(path) for path in bills.iterdir() if path.is_symlink()}
    assert links == {"here": ".", "hop": ".", "inside": "same", "own2": str(outside)}
    left = {os.path.basename(remark.path) for remark in result.left_out}
    assert left == {"old", "edited", "up", "pipe"}


def test_a_folder_that_has_become_a_link_is_a_conflict(work, bills, tmp_path):
    work("echo ! >> old/deep; echo new > old/new")
    shutil.move(bills / "old", tmp_path / "old")
    (bills / "old").symlink_to(tmp_path / "old")
    assert len(apply().conflicts) == 2 and not apply(conflicts="both").changes
    assert texts(tmp_path / "old") == {"deep": "old/deep"}


@pytest.mark.parametrize(
    ("command", "remaining"),
    [
        ("cp -a . ~/backup; mv moved ~; rm gone", {"same", "edited", "moved", "old/deep"}),
        (
            "mv ../bills ../sorted; echo ! >> edited",
            {"same", "edited", "moved", "gone", "old/deep"},
        ),
    ],
)
def test_an_original_that_only_left_its_input_is_not_deleted(work, bills, command, remaining):
    work(command)
    apply()
    assert texts(bills).keys() == remaining


def test_caches_and_lock_files_go_only_if_the_run_deletes_them(work, bills):
    names = ("__pycache__/a", "old/__pycache__/b", ".~lock.c#", ".mypy_cache/kept")
    make_tree(bills, dict.fromkeys(names, ""))
    work("rm -r __pycache__ old .~lock.*; mkdir .pytest_cache")
    apply()
    assert texts(bills).keys() == {"same", "edited", "moved", "gone", ".mypy_cache/kept"}
    assert not any((bills / name).exists() for name in ("__pycache__", "old", ".pytest_cache"))


def test_single_files_and_several_inputs(work, bills, tmp_path):
    make_tree(tmp_path, {"a/list": "a", "b/list": "b", "c/note": "c", "done/": ""})
    inputs = [bills, *(tmp_path / name for name in ("a/list", "b/list", "c/note", "done"))]
    work("mv moved ../done; cd ..; echo ! >> 'list (2)'; mv note memo", inputs=inputs)
    apply()
    found = {name: text for name, text in texts(tmp_path).items() if not name.startswith("bills")}
    assert found == {"a/list": "a", "b/list": "b!\n", "c/note": "c", "done/moved": "moved"}
    assert not (bills / "moved").exists()


@pytest.mark.parametrize("spoilt", ["chmod 0 old", "mv moved there; chmod 0 there", "chmod 0 .."])
def test_nothing_is_applied_while_a_file_is_undelivered(work, bills, spoilt):
    before = survey(bills)
    work(f"rm gone; {spoilt}")
    with pytest.raises(LongdeskError, match="not delivered"):
        apply(unverified=True)
    assert survey(bills) == before


def test_a_result_that_has_left_the_outputs_is_named(work, stage, bills):
    work()
    (stage.run.outputs / "Desktop/bills/new").unlink()
    with pytest.raises(LongdeskError, match="bills/new is no longer there"):
        apply()


def random_commands(chance, count):
    names = ["a", "b", "c", "d d", "é", "$'\\xff'"]

    def path():
        parts = chance.choices(names, k=chance.choice([1, 1, 2, 3]))
        return "/".join(part if "$" in part else shlex.quote(part) for part in parts)

    kinds = [
        *("echo {n} > {0}", "echo {n} >> {0}", "echo same > {0}", "mkdir -p {0}", "mkdir -p {0}"),
        *("mv {0} {1}", "mv {0} {1}", "cp -a {0} {1}", "rm -r {0}", "chmod 750 {0}", "touch {0}"),
    ]
    return "; ".join(chance.choice(kinds).format(path(), path(), n=n) for n in range(count))


@pytest.mark.parametrize("seed", range(6))
def test_after_any_work_the_originals_are_as_the_guests_copy(work, stage, bills, seed):
    chance = random.Random(seed)
    start = f"cd {shlex.quote(str(bills))} && {{ {random_commands(chance, 150)}; }} 2>/dev/null"
    os.system(f"bash -c {shlex.quote(start)}")
    states = []
    for _ in range(2):
        states.append(survey(bills))
        assert work(f"{random_commands(chance, 60)}; true").status == "done"
        assert apply().status == "applied"
        wanted = survey(stage.home / "Desktop/bills", folder_dates=False)
        assert survey(bills, folder_dates=False) == wanted
    for state in reversed(states):
        apply(undo=True)
        assert survey(bills) == state
