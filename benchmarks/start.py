"""How long `longdesk --help` and a new sandbox take, beside a bare start of Python."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.stage import new_machine

TRIES = 9


def timed(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def command(*words: object) -> float:
    return timed(lambda: subprocess.run(list(map(str, words)), check=True, capture_output=True))


def sandbox() -> float:
    with new_machine() as machine:
        return timed(lambda: (machine.check(), machine.start().files.stat("~")))


if __name__ == "__main__":
    trials = {
        "python -c pass (baseline)": lambda: command(sys.executable, "-c", "pass"),
        "longdesk --help": lambda: command(Path(sys.executable).with_name("longdesk"), "--help"),
        "a new sandbox, to its first answer over SSH": sandbox,
    }
    for name, trial in trials.items():
        print(f"{name}: {statistics.median(trial() for _ in range(TRIES)) * 1000:.0f} ms")
