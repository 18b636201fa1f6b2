"""What a released version has stored must go on working. Never edit or remake these files."""

import hashlib
import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from longdesk.agent.demo import routine as demo
from longdesk.agent.demo.playbook import saying
from longdesk.agent.journal import FORMAT_VERSION, JournalError
from longdesk.agent.mcp_server import Tools
from longdesk.agent.routines.api import run_routine, show_routine
from longdesk.agent.routines.schedules.api import show_schedule
from longdesk.agent.runs import RunStore
from longdesk.agent.settings import load_options
from tests.replay.support import send, table
from tests.support.parts import checks, executes, finds_nothing, runs, verdict
from tests.support.stage import longdesk

HERE = Path(__file__).parent
SCHEDULED = "scheduled-routine.tar.gz"
"""A run that sent a row, its routine, a replay that skipped it and sent another, and a schedule."""


def unpack(name, state_home):
    if name.endswith(".tar.gz"):
        with tarfile.open(HERE / name) as archive:
            archive.extractall(state_home, numeric_owner=True)
    else:
        shutil.copytree(HERE / name, state_home, dirs_exist_ok=True)


@pytest.fixture(params=[*(f"format-{n + 1}" for n in range(FORMAT_VERSION)), SCHEDULED])
def stored(request, state_home):
    unpack(request.param, state_home)
    with closing(RunStore().open("last")) as run:
        yield run, json.loads((state_home / "summary.json").read_text())


def within(old, new):
    """A later version may add fields, but neither drop nor change one."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


def test_every_event_and_blob_is_read_whole(stored):
    run, _ = stored
    with closing(sqlite3.connect(run.folder / "journal.sqlite")) as db:
        bodies = [
            json.loads(body) for (body,) in db.execute("SELECT body FROM events ORDER BY seq")
        ]
    read = [entry.event.model_dump(mode="json") for entry in run.journal.entries()]
    assert bodies and within(bodies, read)
    for name in (path.name for path in (run.folder / "blobs").iterdir()):
        assert hashlib.sha256(run.journal.blobs.path(name).read_bytes()).hexdigest() == name


def test_it_shows_and_exports_as_it_did(stored, tmp_path):
    run, summary = stored
    assert within(summary, json.loads(longdesk("show", run.id, "--json").stdout))
    assert summary["reply"] in longdesk("show", run.id).stdout
    for format in ("html", "atif"):
        output = tmp_path / f"run.{format}"
        assert longdesk("export", run.id, "--format", format, "--output", output).returncode == 0
        assert summary["reply"] in output.read_text()


def test_a_later_format_is_refused(stored):
    run, _ = stored
    with closing(sqlite3.connect(run.folder / "journal.sqlite")) as db:
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    with pytest.raises(JournalError, match="newer"):
        run.summary()


def test_it_is_shown_on_a_terminal_that_has_only_ascii(state_home):
    unpack("format-1", state_home)
    assert "Desktop/notes é.txt" in longdesk("show", "last").stdout
    shown = longdesk("show", "last", environment={"PYTHONIOENCODING": "ascii"})
    assert shown.returncode == 0 and "Both files are written." in shown.stdout


def test_a_run_that_was_killed_goes_back_to_its_old_checkpoint_and_on_to_done(stage, state_home):
    """Round 1 wrote a.txt. Round 2 wrote a wrong b.txt and deleted order.txt before the kill."""
    unpack("killed-in-0.1.0.tar.gz", state_home)
    notes = "Desktop/notes"
    summary = stage.resume(
        model="anthropic:claude-opus-5-6",
        manager=[executes("Write b.txt", ["r2"], decision={"rollback_to": 1}, last=True)],
        cli=[runs(f"test ! -e {notes}/b.txt && echo second > {notes}/b.txt")],
        auditor=[
            finds_nothing("b.txt is wrong."),
            checks(r1=(f"{notes}/a.txt", "first"), r2=(f"{notes}/b.txt", "second")),
        ],
    )
    assert (summary.status, summary.rounds) == ("done", 3), summary.reply
    assert f"deleted /home/user/{notes}/order.txt" in stage.briefs("auditor")[0]
    assert (stage.home / notes / "order.txt").read_text() == "pens\n"
    assert stage.outputs() == {f"{notes}/a.txt": "first\n", f"{notes}/b.txt": "second\n"}
    assert [each.passed for each in stage.events("check_ran")] == [True]
    assert longdesk("export", "last", "--output", state_home / "run.html").returncode == 0
    assert "a.txt is there." in (state_home / "run.html").read_text()


def test_a_saved_routine_file_is_replayed_with_no_executor(stage, tmp_path):
    results = {"r1": ("Desktop/totals.csv", "West,4500"), "r2": ("Desktop/summary.txt", "sold 720")}
    stage.script(auditor=[saying(verdict()), checks(**results)])
    file = HERE / "routine-format-1.toml"
    summary = run_routine(str(file), [demo.write_input(tmp_path, demo.NEXT)])
    assert (summary.status, summary.routine.replayed) == ("done", 6), summary.reply
    assert {request.role for request in stage.server.requests} == {"auditor"}


def test_a_stored_routine_keeps_its_schedule_and_its_record_of_sent_rows(state_home):
    unpack(SCHEDULED, state_home)
    assert show_routine("weekly").steps == 2
    schedule = show_schedule("weekly")
    assert (schedule.calendar.cron, schedule.max_total_cost) == ("0 9 * * 1", 7)
    assert schedule.options["allow"] == ["localhost:8765"]
    assert "routine: bills.csv: 1 of 2 skipped" in longdesk("show", "last", "--steps").stdout
    bills = table("Oil,70,c", "Tea,4,b", "Rent,500,a", site="http://localhost:8765")
    assert send(bills, allow=["localhost:8765"]) == {3: "skipped", 4: "skipped"}


def test_a_damaged_run_is_named_and_keeps_no_other_from_being_listed_or_deleted(state_home):
    unpack(SCHEDULED, state_home)
    damaged, _ = RunStore().all()
    (damaged.folder / "journal.sqlite").write_bytes(b"junk" * 500)
    assert len(Tools(load_options(), []).list_tasks()) == 1
    done = longdesk("rm", "--older-than", 0, "--yes")
    assert done.returncode == 0 and damaged.id in done.stderr
    assert RunStore().names() == [damaged.id]


def test_a_routine_and_its_sent_rows_are_deleted_only_on_a_yes(state_home):
    unpack(SCHEDULED, state_home)
    (state_home / "schedules/weekly.json").unlink()
    for flags, stays in (((), True), (("--yes",), False)):
        longdesk("routine", "rm", "weekly", *flags)
        assert (state_home / "sent/weekly.sqlite").exists() == stays
