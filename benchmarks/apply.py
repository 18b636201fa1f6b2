"""Times `longdesk apply` beside `rsync -a`, each carrying a real run's results into a folder.

It needs rsync and GNU time. The small files hold up to 16 kB each, and a figure is the median of
five. Memory does not grow with the size of files, but does by about 1 kB for each change, since all
are reviewed before the first is made.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.one_step import LONGDESK, finished_run
from benchmarks.trees import survey

MANY = """python3 -c '
import os, random
for n in range({}):
    os.makedirs(f"d{{n // 100}}", exist_ok=True)
    open(f"d{{n // 100}}/f{{n}}", "wb").write(random.randbytes(random.randrange(16000)))'"""
CASES = {
    "5,000 files": MANY.format(5000),
    "50,000 files": MANY.format(50_000),
    "one file of 0.3 GB": "head -c 300MB /dev/urandom > video",
    "one file of 3 GB": "head -c 3GB /dev/urandom > video",
}


def measured(*command: object) -> tuple[float, float]:
    """Seconds, and the peak memory in MB. GNU time forks it, so ours is not counted."""
    os.sync()
    began = time.perf_counter()
    ended = subprocess.run(
        ["time", "-f", "%M", *map(str, command)], capture_output=True, text=True, check=True
    )
    return time.perf_counter() - began, int(ended.stderr.split()[-1]) / 1000


def compare(command: str, repeats: int) -> dict[str, list[tuple[float, float]]]:
    found: dict[str, list[tuple[float, float]]] = {"apply": [], "rsync -a": [], "undo": []}
    with TemporaryDirectory() as place:
        (ours := Path(place, "folder")).mkdir()
        with finished_run(ours, command) as run:
            results, theirs = run.outputs / "Desktop/folder", Path(place, "rsync")
            for _ in range(repeats):
                found["rsync -a"].append(measured("rsync", "-a", f"{results}/", theirs))
                found["apply"].append(measured(*LONGDESK, "apply", run.id, "--yes"))
                assert survey(ours, folder_dates=False) == survey(theirs, folder_dates=False)
                found["undo"].append(measured(*LONGDESK, "apply", run.id, "--yes", "--undo"))
                shutil.rmtree(theirs)
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", default="", help="Part of a case's name.")
    options = parser.parse_args()
    for case in filter(lambda name: options.only in name, CASES):
        for tool, runs in compare(CASES[case], options.repeats).items():
            seconds, memory = map(statistics.median, zip(*runs, strict=True))
            print(f"{case:20} {tool:9} {seconds:6.2f} s {memory:5.0f} MB", flush=True)
