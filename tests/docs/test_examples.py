"""The manual's examples that need nothing from outside, run as they are written."""

import itertools
import os
import pty
import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from longdesk.agent.demo.playbook import Playbook
from longdesk.agent.runs import RunStore
from tests.docs.pages import blocks, commands
from tests.support.parts import checks, executes, gives_up, requirements, runs

pytestmark = pytest.mark.slow


@pytest.fixture
def start(tmp_path):
    """Starts a script at a terminal, where the reader answers every question with y."""
    path, started = f"{Path(sys.executable).parent}:{os.environ['PATH']}", []

    def start(script):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, b"y\n")
        process = subprocess.Popen(
            ["sh", "-ec", script],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            stdin=terminal,
            stdout=terminal,
            stderr=terminal,
            start_new_session=True,
        )
        os.close(terminal)
        started.append(Terminal(process, keyboard))
        return started[-1]

    yield start
    for each in started:
        each.close()
    for run in RunStore().all():  # Or its live link would go on for a quarter of an hour.
        run.delete()


class Terminal:
    def __init__(self, process, keyboard):
        self._process, self._keyboard, self._shown = process, keyboard, b""
        # A run's status line would fill a terminal that nobody reads, and then hold the run up.
        self._reader = threading.Thread(target=self._keep_reading, daemon=True)
        self._reader.start()

    def _keep_reading(self):
        with suppress(OSError):  # The last program has closed it.
            while more := os.read(self._keyboard, 65536):
                self._shown += more

    def read(self, until=None):
        while self._reader.is_alive() and not (until and until.encode() in self._shown):
            self._reader.join(0.05)
        return re.sub(r"\x1b\[[\d;?]*\w|\r", "", self._shown.decode(errors="replace"))

    def finish(self):
        shown = self.read()
        assert self._process.wait() == 0, shown
        return shown

    def close(self):
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._reader.join(10)
        os.close(self._keyboard)


def test_the_tutorial_shows_what_it_says(start, tmp_path, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.delenv(name)
    first_terminal, shown = None, ""
    for language, code in blocks("docs/tutorial.md", "sh", "text"):
        if language == "text":
            assert not [line for line in code.splitlines() if line not in shown], shown
        elif "--model manual" in code:
            first_terminal = start(code)
            assert "longdesk play" in first_terminal.read(until="longdesk play")
        else:
            if first_terminal and not code.startswith("longdesk play"):
                first_terminal.finish()
            shown = start(code).finish()
    assert [run.summary().status for run in RunStore().all()] == ["done", "done"]
    assert sorted(os.listdir(tmp_path / "sales")) == ["friday.csv", "monday.csv"]
    assert (tmp_path / "next-week/total.txt").read_text() == "45\n"


@pytest.fixture
def sales(server, tmp_path):
    (tmp_path / "sales").mkdir()
    (tmp_path / "sales/january.csv").write_text("region,sales\nNorth,1\n")
    (tmp_path / "task.txt").write_text("Write the report")
    server.script = Playbook(
        manager=itertools.repeat(executes(new=requirements(r1="There is a report"), last=True)),
        cli=itertools.repeat(runs("echo total > Desktop/report.xlsx")),
        auditor=itertools.repeat(checks(r1=("Desktop/report.xlsx", ""))),
    )


def example(page, words):
    return next(line for line in commands(page) if words in line)


def test_running_a_task_and_exporting_it(start, sales, tmp_path):
    start(example("README.md", " run ")).finish()
    start(example("docs/tasks.md", "--check")).finish()
    summary = RunStore().open("last").summary()
    assert (summary.status, summary.rounds) == ("done", 1)
    for page, file in (("dashboard", "run.html"), ("models", "trajectory.json")):
        start(example(f"docs/{page}.md", " export ")).finish()
        assert "There is a report" in (tmp_path / file).read_text()


def test_the_python_example(start, sales, tmp_path):
    (tmp_path / "example.py").write_text(blocks("docs/tasks.md", "python")[0][1])
    assert "\ndone " in start("python example.py").finish()


def test_running_one_job_of_the_suite(start, server, tmp_path):
    server.script = Playbook(manager=[gives_up()])
    start(example("docs/jobs.md", "--id ")).finish()
    assert [float(path.read_text()) for path in tmp_path.rglob("result.txt")] == [0]
