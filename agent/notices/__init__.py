"""Tells the user of an end or a question, wherever they are.

A process of its own does the sending, so no receiver can fail a run or hold it up, and a notice
outlives the process that it tells of.
"""

import atexit
import json
import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from longdesk.agent.notices.wording import Notice
from longdesk.core.processes import detached

#: How long a command waits, after its result, to hear that a notice was not delivered.
LINGER_S = 5
log = logging.getLogger(__name__)
_under_way: set[threading.Thread] = set()


def send(urls: Sequence[str], notice: Notice, run_folder: Path | None = None) -> None:
    """Returns at once. What is not delivered is logged, and noted in that run's journal."""
    if not urls:
        return
    order = {"urls": list(urls), "notice": notice, "run": run_folder and os.fspath(run_folder)}
    try:
        # Not among its arguments, which every user can read.
        with TemporaryFile() as given:
            given.write(json.dumps(order).encode())
            given.seek(0)
            sender = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__name__}.sending"],
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                **detached(),
            )
    except OSError as error:
        log.warning("A notice was not delivered: %s.", error.strerror)
        return
    listener = threading.Thread(target=_report, args=[sender], daemon=True)
    _under_way.add(listener)
    listener.start()


def _report(sender: subprocess.Popen[bytes]) -> None:
    for line in sender.communicate()[0].decode(errors="replace").splitlines():
        log.warning("%s", line)
    _under_way.discard(threading.current_thread())


def settled(seconds: float) -> bool:
    """Waits until each notice has been delivered or given up."""
    deadline = time.monotonic() + seconds
    for listener in list(_under_way):
        listener.join(max(0, deadline - time.monotonic()))
    return not _under_way


@atexit.register
def _linger() -> None:
    """The result has been given by now. Whoever is still there should hear of a failure."""
    with suppress(KeyboardInterrupt):
        if not settled(LINGER_S):
            log.warning("A notice is not delivered yet. `longdesk show` will say if it never is.")


def leave_at_once() -> None:
    """For a process that nobody watches."""
    atexit.unregister(_linger)
