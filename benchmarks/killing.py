"""What the trials that kill a run have in common."""

import time
from contextlib import suppress
from multiprocessing.process import BaseProcess

import psutil

from longdesk.agent.runs import Run

ORPHAN_WAIT_S = 10


def latest_event(run: Run) -> tuple[int, str]:
    return tuple(run.journal._query("SELECT max(seq), kind FROM events")[0])


def await_event(run: Run, process: BaseProcess, number: int) -> None:
    """Counted in events rather than seconds, so that a slow host is killed in the same places."""
    while process.is_alive() and latest_event(run)[0] < number:
        time.sleep(0.002)


def kill(run: Run | None, process: BaseProcess) -> bool:
    """False if it had ended. The journal must keep what it held, and no process may be left."""

    def journal() -> list[object]:
        return run.journal._query("SELECT * FROM events") if run else []

    family = []
    with suppress(psutil.Error):
        family = psutil.Process(process.pid).children(recursive=True)
    before = journal()
    process.kill()
    process.join()
    deadline = time.monotonic() + ORPHAN_WAIT_S
    while alive := list(filter(is_alive, family)):
        assert time.monotonic() < deadline, f"left running: {alive}"
        time.sleep(0.01)
    assert journal()[: len(before)] == before
    return process.exitcode == -9


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
