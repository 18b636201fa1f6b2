"""What every way in shares: which new runs are kept, and when one goes to the daemon."""

import subprocess
import sys
from contextlib import nullcontext

import pytest

from longdesk.agent import api
from longdesk.agent.journal import events
from longdesk.agent.runs import RunStore
from longdesk.agent.settings import RunOptions
from longdesk.core.errors import UsageError
from tests.support.stories import inbox

STARTED, ENDED = events.RunStarted(), events.RunEnded(status="stopped", reply="Stopped.")


@pytest.mark.parametrize(
    ("happened", "error", "kept"),
    [
        ([], UsageError, 0),
        ([], KeyboardInterrupt, 0),
        ([], OSError, 1),
        ([STARTED], UsageError, 1),
        ([events.Queued()], KeyboardInterrupt, 1),
    ],
)
def test_only_a_run_that_was_refused_before_it_began_is_deleted(happened, error, kept):
    with pytest.raises(error), api.new_run("Go", RunOptions()) as run:
        for event in happened:
            run.journal.append(event)
        raise error
    assert len(RunStore().all()) == kept


@pytest.mark.parametrize(
    ("happened", "held", "woken"),
    [
        ([STARTED], True, False),
        ([STARTED], False, True),
        ([STARTED, ENDED], False, True),
        ([STARTED, ENDED], True, True),  # Its process is on its way out, and reads no more.
        ([events.Queued()], False, False),
    ],
)
def test_a_message_wakes_a_run_unless_someone_will_read_it_anyway(happened, held, woken):
    run, handed = RunStore().create("Go", RunOptions()), []
    for event in happened:
        run.journal.append(event)
    with run.owned() if held else nullcontext():
        api.send(run, "message", "More", hand_over=handed.append)
    assert (inbox(run), handed) == ([("message", "More")], [run] * woken)


def test_applying_does_not_wait_for_the_runner_to_be_imported():
    code = "import sys, longdesk.agent.api; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert "longdesk.agent.runs" in loaded and "longdesk.agent.runner" not in loaded
