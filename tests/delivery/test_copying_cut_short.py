"""However often the copying of outputs is killed, no copy of ours comes to pass for the user's."""

from contextlib import suppress
from itertools import product

import pytest

from longdesk.agent.delivery.outputs import Outputs
from longdesk.agent.delivery.receipts import Receipts
from longdesk.agent.journal import Journal, events
from longdesk.agent.ledger import Ledger
from longdesk.agent.workspace.results import Results
from tests.support.tasks import texts

STATES = {
    "old": "mkdir to-file; for f in edited gone to-folder to-file/a; do echo old > $f; done",
    "new": "mkdir to-folder; for f in edited to-file to-folder/a; do echo new > $f; done",
}


class Killed(BaseException):
    pass


class Mortal(Receipts):
    """Dies just before or just after it writes, when its moments are used up."""

    moments = -1

    def record(self, path, receipt):
        for step in (lambda: None, lambda: Receipts.record(self, path, receipt)):
            step()
            self.moments -= 1
            if not self.moments:
                raise Killed


@pytest.mark.slow
def test_two_kills_at_any_receipts_leave_exactly_the_results(sandbox, tmp_path):
    computer = sandbox.start()

    def copy(run, moments, wanted, gone=""):
        (run / "out").mkdir(parents=True, exist_ok=True)
        (receipts := Mortal(run)).moments = moments
        outputs = Outputs(run / "out", receipts, computer.files, "/srv")
        with suppress(Killed):
            outputs.remove([f"/srv/{name}" for name in gone.split()], deleted=True)
            outputs.fetch(f"/srv/{name}" for name in wanted.split())

    runs = {tmp_path / f"{a}-{b}": (a, b, -1) for a, b in product(range(1, 17), [1, 8, 10])}
    computer.shell.run(f"cd /srv; {STATES['old']}", timeout=60)
    for run in runs:
        copy(run, -1, "edited gone to-folder to-file to-file/a")
    computer.shell.run(f"cd /srv; rm -r *; {STATES['new']}", timeout=60)
    for run, kills in runs.items():
        for moments in kills:
            copy(
                run,
                moments,
                "edited to-file to-folder to-folder/a",
                "gone to-file/a to-folder to-file",
            )
        assert texts(run / "out") == dict.fromkeys(["edited", "to-file", "to-folder/a"], "new\n")


@pytest.mark.slow
def test_a_folder_in_a_files_place_stays_ours_when_its_copying_is_repeated(sandbox, tmp_path):
    computer, ledger, out = sandbox.start(), Ledger(), tmp_path / "out"
    machine = {"description": "", "home": "/home/user", "screen": False, "checkpoints": False}
    ledger.apply(events.MachineStarted(**machine))
    results = Results(Journal(tmp_path), ledger, out)

    def twice(command, **changes):
        computer.shell.run(command, timeout=60)
        found = [
            events.FileChange(path=f"/home/user/{name}", change=change)
            for change, names in changes.items()
            for name in names.split()
        ]
        results.follow(computer, found)
        results.follow(computer, found)

    twice("echo old > x", created="x")
    twice("rm x; mkdir x; echo inner > x/a", deleted="x", created="x/ x/a")
    assert texts(out) == {"x/a": "inner\n"}
    twice("rm -r x; echo new > x", deleted="x/ x/a", created="x")
    assert texts(out) == {"x": "new\n"}
