import itertools
import os
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.killing import is_alive
from longdesk.agent.demo.playbook import Playbook
from longdesk.agent.ledger import Ledger
from longdesk.agent.runner import run_to_end
from longdesk.agent.runs import RunStore
from longdesk.agent.settings import load_options
from tests.support.parts import gives_up

ROLES = ("manager", "cli", "gui", "auditor")
LONGDESK = [sys.executable, "-P", "-m", "longdesk.agent.cli"]


class Stage:
    """The real loop on the real sandbox, with only the model scripted."""

    def __init__(self, server):
        self.server, self.run, self.summary = server, None, None

    def script(self, **parts):
        parts["manager"] = itertools.chain(parts.get("manager", ()), [gives_up()])
        self.server.script = Playbook(**parts)

    def play(self, task="Do the task", inputs=(), machine=None, **settings):
        self.script(**{role: settings.pop(role) for role in ROLES if role in settings})
        self.run = RunStore().create(task, load_options(**settings), inputs)
        self.summary = run_to_end(self.run, machine)
        return self.summary

    def resume(self, message="", inputs=(), **settings):
        self.script(**{role: settings.pop(role) for role in ROLES if role in settings})
        self.run = self.run or RunStore().open("last")
        self.run.amend(message, inputs, settings)
        self.summary = run_to_end(self.run)
        return self.summary

    @property
    def statuses(self):
        return {record.id: record.status for record in self.summary.records}

    @property
    def ledger(self):
        return Ledger.replay(self.run.journal)

    @property
    def home(self):
        return self.run.folder / "machine/disk/home/user"

    def outputs(self):
        files = (path for path in self.run.outputs.rglob("*") if not path.is_dir())
        return {str(path.relative_to(self.run.outputs)): path.read_text() for path in files}

    def briefs(self, role):
        return [each.brief for each in self.server.requests if each.role == role and not each.turn]

    def refusals(self, role):
        asked = (request for request in self.server.requests if request.role == role)
        return [result.text for request in asked for result in request.results if result.is_error]

    def events(self, kind):
        return [entry.event for entry in self.run.journal.entries(kinds=[kind])]


def longdesk(*arguments, environment=None, **options):
    return subprocess.run(
        [*LONGDESK, *map(str, arguments)],
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
        env=os.environ | (environment or {}),
        **options,
    )


def start_longdesk(*arguments):
    return subprocess.Popen(
        [*LONGDESK, *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def guest_file(state_home, name):
    return next(Path(state_home).glob(f"runs/*/machine/disk/home/user/{name}"), None)


def all_gone(processes):
    return not any(map(is_alive, processes))
