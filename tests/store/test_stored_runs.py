"""Runs stored by a released version must open whole. Never edit or remake these folders."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from longdesk.agent.journal import FORMAT_VERSION, JournalError
from longdesk.agent.runs import RunStore
from tests.support.stage import longdesk


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, state_home):
    source = Path(__file__).with_name(f"format-{request.param}")
    shutil.copytree(source / "runs", state_home / "runs")
    with closing(RunStore().open("last")) as run:
        yield run, json.loads((source / "summary.json").read_text())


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
    assert len({body["kind"] for body in bodies}) >= 30 and within(bodies, read)
    for name in (path.name for path in (run.folder / "blobs").iterdir()):
        assert hashlib.sha256(run.journal.blobs.path(name).read_bytes()).hexdigest() == name


def test_it_shows_and_exports_as_it_did(stored, tmp_path):
    run, summary = stored
    assert within(summary, json.loads(longdesk("show", run.id, "--json").stdout))
    assert "Desktop/notes é.txt" in longdesk("show", run.id).stdout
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


def test_it_is_shown_on_a_terminal_that_has_only_ascii(stored):
    shown = longdesk("show", "last", environment={"PYTHONIOENCODING": "ascii"})
    assert shown.returncode == 0 and "Both files are written." in shown.stdout
