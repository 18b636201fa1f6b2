"""The harness's own time and memory for each round, with a model that answers at once.

A round is timed from one request of the manager's to the next: four model calls through the SDK,
a checkpoint, a command, the scan for changes, the outputs and the audit's evidence. The baseline
is what a plain harness would do to the same home each round: copy it, and hash it.

Rounds that only write a file go by the kernel's reports of what changed. The last five also make a
folder in the home, and so look at every file. Memory is the resident size of the `longdesk`
process, without the sandbox and its checkpoint process.
"""

import argparse
import statistics
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

import psutil

from benchmarks.counting import Counting
from benchmarks.stage import scripted_home
from longdesk.agent.scripted import Reply, ScriptedRequest
from longdesk.vm.machines.sandbox.layout import prepare_disk

LONGDESK = [sys.executable, "-P", "-m", "longdesk.agent.cli"]
UNLIMITED = ["--max-rounds", "9999", "--max-cost", "9999", "--no-dashboard"]
WITH_FOLDERS = 5


def fill(home: Path, files: int) -> None:
    for number in range(files):
        folder = home / "files" / str(number // 100)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text(f"{number}\n" * 20)


def measure(rounds: int, files: int) -> tuple[list[float], list[int], float]:
    """Each round's seconds and the harness's memory then, and the baseline's seconds."""
    also = f"[ $n -le {rounds} ] || mkdir folder-$n"
    counting, times, memory = Counting(rounds + WITH_FOLDERS, also), [], []

    def script(request: ScriptedRequest) -> Reply:
        if request.role == "manager":
            times.append(time.perf_counter())
            memory.append(harness.memory_info().rss)
        return counting(request)

    with scripted_home(script) as state:
        prepare_disk(disk := state / "sandboxes/bench/disk")
        fill(disk / "home/user", files)
        command = [*LONGDESK, "run", "Count", "--machine", "sandbox:bench", *UNLIMITED]
        harness = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        said = harness.communicate()[0]
        assert harness.returncode == 0, said[-2000:]
        began = time.perf_counter()
        plain = "cp -a home copy && find home -type f -exec sha256sum {} +"
        subprocess.run(plain, shell=True, cwd=disk, check=True, stdout=subprocess.DEVNULL)
        baseline = time.perf_counter() - began
    return [b - a for a, b in pairwise(times)], memory, baseline


def median_ms(seconds: list[float]) -> str:
    return f"{statistics.median(seconds) * 1000:.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="*", default=[0, 20_000, 200_000])
    parser.add_argument("--rounds", type=int, default=25)
    asked = parser.parse_args()
    for files in asked.files:
        seconds, memory, baseline = measure(asked.rounds, files)
        print(
            f"{files:,} files, {asked.rounds} rounds: "
            f"{median_ms(seconds[: asked.rounds])} a round (the first {median_ms(seconds[:1])}, "
            f"the second {median_ms(seconds[1:2])}, "
            f"with a new folder {median_ms(seconds[asked.rounds :])}; "
            f"baseline {median_ms([baseline])}), "
            f"at most {max(memory) / 1e6:.0f} MB"
        )
        for start in range(0, asked.rounds, 50) if asked.rounds > 50 else ():
            part = slice(start, start + 50)
            megabytes = max(memory[part]) / 1e6
            print(f"  from round {start + 1}: {median_ms(seconds[part])}, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
