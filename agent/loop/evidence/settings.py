"""Which apps' settings files a round has touched, since the measured changes leave those out."""

import posixpath
import re
import time
from contextlib import suppress

from longdesk.agent.journal import Journal
from longdesk.agent.ledger import Ledger
from longdesk.core.errors import ToolError
from longdesk.vm.computer.files import Files

SETTINGS = re.compile(r"(/Preferences|/Bookmarks|rc|\.(conf|cfg|ini|json|list|toml|xcu|xml))$")
MOST_LISTED = 8


def written_settings(journal: Journal, ledger: Ledger, files: Files) -> list[str]:
    """The latest first. Only after work on the screen that has left no other trace."""
    round = ledger.unaudited
    if not (round and round.contract.on_screen):
        return []
    if round.submissions or ledger.files.changes.get(round.number):
        return []
    with suppress(ToolError):
        began = journal.latest("execution_started")[0].time + files.clock() - time.time()
        times = files.shown_by((), [posixpath.join(ledger.home, ".config")])
        written = [path for path in times if times[path] >= began and SETTINGS.search(path)]
        return sorted(written, key=times.__getitem__, reverse=True)[:MOST_LISTED]
    return []
