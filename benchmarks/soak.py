"""Kills a run at random moments, resumes it, and checks that nothing is lost or doubled.

The run appends the next number to a file in each round, so a repeated step would show. Whenever
the manager is asked, the outputs must be the guest's results, byte for byte.

With `--copying`, each round also rewrites, renames and deletes many files, and every kill lands
while they are being copied to the outputs. Each file there must then be whole. With `--files 6000`,
the home is large enough for scans and checkpoints to go by the kernel's reports.
"""

import argparse
import random
import time
from collections import Counter
from multiprocessing.process import BaseProcess
from pathlib import Path

from benchmarks.counting import Counting, start_longdesk
from benchmarks.killing import await_event, kill, latest_event
from benchmarks.rounds import fill
from benchmarks.stage import scripted_home
from benchmarks.trees import survey
from longdesk.agent.ledger import Ledger
from longdesk.agent.runs import Run, RunStore
from longdesk.agent.scripted import Reply, ScriptedRequest
from longdesk.agent.settings import RunOptions
from longdesk.vm.machines.sandbox.layout import prepare_disk

EVENTS_IN_A_ROUND = 26
RECEIPTS_OF_A_ROUND = 20_000
"""In bytes, and somewhat less than there are."""
CHURN = """python3 - $n <<'END'
import pathlib, random, shutil, sys
dice, work = random.Random(sys.argv[1]), pathlib.Path("work")
for _ in range(150):
    path, other = (work / str(dice.randrange(6)) / str(dice.randrange(25)) for _ in range(2))
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir():
        shutil.rmtree(path)
    if (deed := dice.random()) < 0.1:
        path.unlink(missing_ok=True)
    elif deed < 0.2 and other.exists():
        other.rename(path)
    else:
        if deed < 0.3:
            path.unlink(missing_ok=True)
            path.mkdir()
            path /= "inner"
        lines = dice.choice([1, 9, 900, 30_000])
        (part := pathlib.Path(".longdesk-part")).write_text(f"{lines} {sys.argv[1]}\\n" * lines)
        part.rename(path)
END"""


def soak(kills: int, seed: int, files: int = 0, copying: bool = False) -> dict[str, object]:
    """Raises `AssertionError` at the first thing lost, doubled or left running."""
    chance, counting, moments = random.Random(seed), Counting(10**6, CHURN * copying), Counter()
    unlike: list[object] = []

    def script(request: ScriptedRequest) -> Reply:
        if request.role == "manager":
            unlike.extend(_results(home) ^ _results(run.outputs))
        return counting(request)

    with scripted_home(script):
        limits = RunOptions(max_rounds=10**4, max_cost=10**4, max_tokens=10**12, checks=("true",))
        run = RunStore().create("Count", limits)
        home = run.folder / "machine/disk/home/user"
        if files:
            prepare_disk(home.parent.parent)
            fill(home, files)
        while moments.total() < kills:
            process = start_longdesk("resume", run.id)
            if copying:
                _await_copying(run, process, chance)
            else:
                _await_any_moment(run, process, chance, rounds=5 if files else 2)
            if not kill(run, process):
                assert run.summary().status == "blocked", run.summary().reply
            elif not copying or _results(home) != _results(run.outputs):
                moments[latest_event(run)[1]] += 1
            assert not unlike, unlike
            assert all(_is_whole(it) for it in run.outputs.glob("work/**/*") if it.is_file())
        numbers = home / "numbers"
        counting.target = len(numbers.read_text().split() if numbers.exists() else ()) + 1
        start_longdesk("resume", run.id).join()
        ledger = Ledger.replay(run.journal)
        assert run.summary().status == "done", run.summary().reply
        assert all(each.audited for each in ledger.rounds)
        wanted = [str(number) for number in range(1, counting.target + 1)]
        assert (run.outputs / "numbers").read_text().split() == wanted
        assert not unlike and _results(home) == _results(run.outputs), unlike
        assert not list(run.outputs.glob(".longdesk-*"))
        assert run.journal._query("PRAGMA integrity_check") == [("ok",)]
        run.close()
    cut = sum(each.ending == "interrupted" for each in ledger.rounds)
    return {
        "kills": kills,
        "rounds": len(ledger.rounds),
        "rounds cut short": cut,
        "side effects, each once": counting.target,
        "last event before a kill": dict(moments.most_common()),
    }


def _await_any_moment(run: Run, process: BaseProcess, chance: random.Random, rounds: int) -> None:
    ahead = 1 if chance.random() < 0.1 else chance.randrange(rounds * EVENTS_IN_A_ROUND)
    await_event(run, process, latest_event(run)[0] + ahead)
    time.sleep(chance.random() * (0.5 if latest_event(run)[1] == "run_started" else 0.005))


def _await_copying(run: Run, process: BaseProcess, chance: random.Random) -> None:
    def noted() -> int:
        receipts = run.folder / "outputs.jsonl"
        return receipts.stat().st_size if receipts.exists() else 0

    goal = noted() + chance.randrange(1, 2 * RECEIPTS_OF_A_ROUND)
    while process.is_alive() and noted() < goal:
        time.sleep(0.001)


def _results(folder: Path) -> set[object]:
    numbers = (folder / "numbers").read_text() if (folder / "numbers").exists() else ""
    work = survey(folder / "work").items()
    return {numbers, *((name, it[0], it[0] == "file" and it[1]) for name, it in work)}


def _is_whole(file: Path) -> bool:
    lines = file.read_text().splitlines()
    return bool(lines) and lines == lines[:1] * int(lines[0].split()[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--files", type=int, default=0)
    parser.add_argument("--copying", action="store_true")
    for name, value in soak(**vars(parser.parse_args())).items():
        print(f"{name}: {value}")
