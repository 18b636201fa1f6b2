"""An application that is cut short, at any of its steps, loses nothing."""

import errno
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from benchmarks.trees import survey
from longdesk.agent.api import apply_task
from longdesk.core.errors import LongdeskError
from tests.support.ordinary_user import as_ordinary_user
from tests.support.stage import LONGDESK
from tests.support.tasks import make_tree, one_step, texts

FILES = {name: name for name in ("edited", "moved", "gone", "x", "y", "file", "folder/in")}
WORK = (
    "cd Desktop/bills; echo ! >> edited; mkdir new; mv moved new; rm -r gone file folder; "
    "mv x t; mv y x; mv t y; mkdir file; echo in > file/in; echo was > folder; ln -s x link"
)
WRITES = {"os.rename", "os.link", "os.remove", "os.mkdir", "os.rmdir", "os.utime", "os.chmod"}


@pytest.fixture(params=["the same disk", "another disk"])
def bills(request, tmp_path):
    if request.param == "the same disk":
        yield make_tree(tmp_path / "bills", FILES)
        return
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        assert os.stat(folder).st_dev != tmp_path.stat().st_dev
        yield make_tree(Path(folder, "bills"), FILES)


def cut_short(step, fault, **options):
    """Applies in a process that meets the fault at that write. Returns whether it got so far."""
    if (child := os.fork()) == 0:
        writes = itertools.count()

        def hook(event, arguments):
            opens = (
                event == "open" and arguments[2] & os.O_CREAT and "lock" not in str(arguments[0])
            )
            if (event in WRITES or opens) and next(writes) == step:
                fault()

        try:
            sys.addaudithook(hook)
            apply_task("last", yes=True, **options)
        except LongdeskError:
            os._exit(9)
        finally:
            os._exit(0 if next(writes) <= step else 8 if sys.exception() else 9)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code != 8
    return code == 9


def dies():
    os._exit(9)


def disk_is_full():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.slow
@pytest.mark.parametrize("then", ["finish", "undo"])
@pytest.mark.parametrize("undoing", [False, True])
def test_a_kill_at_any_step_can_be_finished_or_undone(stage, bills, undoing, then):
    stage.play(inputs=[bills], **one_step(WORK))
    stage.run.close()
    before = survey(bills)
    apply_task("last", yes=True)
    after, final = survey(bills, folder_dates=False), texts(bills)
    apply_task("last", yes=True, undo=True)
    for step in itertools.count():
        if undoing:
            apply_task("last", yes=True)
        killed = cut_short(step, dies, undo=undoing)
        for name, text in texts(bills).items():
            assert text in (FILES.get(name), final.get(name)) or ".longdesk-" in name
        assert {"edited", "x", "y"} <= texts(bills).keys()
        if then == "finish":
            assert apply_task("last", yes=True).exit_code == 0
            assert survey(bills, folder_dates=False) == after
        if list(stage.run.folder.glob("applied/*/changes.jsonl")):
            assert apply_task("last", yes=True, undo=True).status == "undone"
        assert survey(bills) == before
        if not killed:
            break
    assert step > 15


def test_a_write_that_fails_at_any_step_leaves_all_or_nothing(stage, bills):
    stage.play(inputs=[bills], **one_step(WORK))
    stage.run.close()
    before = survey(bills)
    for step in itertools.count():
        failed = cut_short(step, disk_is_full)
        if list(stage.run.folder.glob("applied/*/done")):
            assert texts(bills)["new/moved"] == "moved" and "gone" not in texts(bills)
            apply_task("last", yes=True, undo=True)
        assert survey(bills) == before
        if not failed:
            break
    assert step > 15


@pytest.mark.slow
def test_a_disk_that_really_fills_up_is_left_as_it_was(stage, tmp_path):
    small = make_tree(tmp_path, {"small/": ""}) / "small"
    bills = make_tree(small / "bills", FILES)
    stage.play(inputs=[bills], **one_step(f"{WORK}; head -c 3M /dev/urandom > z"))
    script = (
        'cp -a "$0" "$0.copy"; mount -t tmpfs -o size=1m none "$0"; cp -a "$0.copy/." "$0"; '
        '"$@"; echo "exit $?"; diff -r "$0.copy" "$0" && echo the same'
    )
    own_mounts = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, small]
    command = [*own_mounts, *LONGDESK, "apply", "last", "--yes"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.stdout.endswith("exit 1\nthe same\n") and "No space left" in ended.stderr


@pytest.mark.slow
def test_an_ordinary_user_sorts_applies_and_undoes(stage, state_home, tmp_path):
    bills = make_tree(tmp_path / "bills", FILES | {"locked/a": "a"})
    (bills / "edited").chmod(0o444)
    (bills / "locked").chmod(0o555)
    user = as_ordinary_user(tmp_path, state_home)

    def longdesk(*arguments):
        environment = os.environ | {"HOME": str(tmp_path)}
        return subprocess.run([*user, *LONGDESK, *arguments], env=environment, cwd=tmp_path)

    before = survey(bills)
    stage.script(**one_step(f"{WORK}; echo b > locked/a"))
    assert longdesk("run", "Sort", "--input", "bills", "--apply", "--no-dashboard").returncode == 3
    assert longdesk("apply", "last", "--yes", "--conflicts", "skip").returncode == 0
    assert (texts(bills)["edited"], texts(bills)["locked/a"]) == ("edited!\n", "a")
    assert longdesk("apply", "last", "--yes", "--undo").returncode == 0
    assert survey(bills) == before
    assert longdesk("rm", "last", "--yes").returncode == 0
    (bills / "locked").chmod(0o755)
    shutil.rmtree(bills)
