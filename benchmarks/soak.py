"""Kills a run at random moments, resumes it, and checks that nothing is lost or doubled."""

import argparse
import random
import time
from collections import Counter
from contextlib import suppress
from multiprocessing.process import BaseProcess

import psutil

from benchmarks.counting import Counting, start_longdesk
from benchmarks.stage import scripted_home
from longdesk.agent.ledger import Ledger
from longdesk.agent.runs import Run, RunStore
from longdesk.agent.settings import RunOptions

EVENTS_IN_TWO_ROUNDS = 52
ORPHAN_WAIT_S = 10


def soak(kills: int, seed: int) -> dict[str, object]:
    """Raises `AssertionError` at the first thing lost, doubled or left running."""
    chance, script, moments = random.Random(seed), Counting(10**6), Counter[str]()
    with scripted_home(script):
        limits = RunOptions(max_rounds=10**4, max_cost=10**4, max_tokens=10**12, checks=("true",))
        run = RunStore().create("Count", limits)
        while moments.total() < kills:
            if moment := _kill_once(run, start_longdesk("resume", run.id), chance):
                moments[moment] += 1
        numbers = run.folder / "machine/disk/home/user/numbers"
        script.target = len(numbers.read_text().split() if numbers.exists() else ()) + 1
        start_longdesk("resume", run.id).join()
        ledger = Ledger.replay(run.journal)
        assert run.summary().status == "done", run.summary().reply
        assert all(each.audited for each in ledger.rounds)
        wanted = [str(number) for number in range(1, script.target + 1)]
        assert (run.outputs / "numbers").read_text().split() == wanted
        assert run.journal._query("PRAGMA integrity_check") == [("ok",)]
        run.close()
    cut = sum(each.ending == "interrupted" for each in ledger.rounds)
    return {
        "kills": kills,
        "rounds": len(ledger.rounds),
        "rounds cut short": cut,
        "side effects, each once": script.target,
        "last event before a kill": dict(moments.most_common()),
    }


def _kill_once(run: Run, process: BaseProcess, chance: random.Random) -> str:
    """Counted in events rather than seconds, so that a slow host is killed in the same places."""

    def latest() -> tuple[int, str]:
        return tuple(run.journal._query("SELECT max(seq), kind FROM events")[0])

    goal = latest()[0] + (1 if chance.random() < 0.1 else chance.randrange(EVENTS_IN_TWO_ROUNDS))
    while process.is_alive() and latest()[0] < goal:
        time.sleep(0.002)
    time.sleep(chance.random() * (0.5 if latest()[1] == "run_started" else 0.005))
    family = []
    with suppress(psutil.Error):
        family = psutil.Process(process.pid).children(recursive=True)
    before = run.journal._query("SELECT * FROM events")
    process.kill()
    process.join()
    if process.exitcode != -9:
        assert run.summary().status == "blocked", run.summary().reply
        return ""
    deadline = time.monotonic() + ORPHAN_WAIT_S
    while alive := [each for each in family if is_alive(each)]:
        assert time.monotonic() < deadline, f"left running: {alive}"
        time.sleep(0.01)
    assert run.journal._query("SELECT * FROM events")[: len(before)] == before
    return latest()[1]


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    for name, value in soak(**vars(parser.parse_args())).items():
        print(f"{name}: {value}")
