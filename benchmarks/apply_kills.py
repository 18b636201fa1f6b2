"""Has a run sort a folder of mixed files, then applies and undoes that, with seeded kills.

The applied folder must be the guest's, byte for byte. After each kill every file must be whole,
every original must be in place or kept, and an undo must restore every byte and date.
"""

import argparse
import os
import random
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.one_step import LONGDESK, finished_run
from benchmarks.trees import survey

SAMPLES = Path(__file__).parents[1] / "agent/jobs/suite"
NAMES = (
    "{} final",
    "Résumé {}",
    "-{}",
    "請求書 {}",
    "scan_{}",
    "it's #{}",
    os.fsdecode(b"caf\xe9 {}"),
)
SORT = """python3 - <<'END'
import os, pathlib, time
for n, path in enumerate(sorted(p for p in pathlib.Path().rglob("*") if p.is_file())):
    year = time.gmtime(path.stat().st_mtime).tm_year
    if n % 20 == 0:
        path.unlink()
        continue
    if path.suffix in (".csv", ".txt"):
        path.write_bytes(path.read_bytes().upper() + b"checked\\n")
    if n % 7:
        os.renames(path, f"{path.suffix[1:]}/{year}/{n:04} {path.name}")
os.makedirs("To do/Later")
pathlib.Path("index.txt").write_text("\\n".join(sorted(os.listdir())))
END"""


def fill(folder: Path, count: int, chance: random.Random) -> None:
    """With real PDF, office, archive, database and text files."""
    samples = sorted(path for path in SAMPLES.glob("*/*.files/**/*.*") if path.is_file())
    for number in range(count):
        sample = chance.choice(samples)
        place = folder.joinpath(*chance.sample(["Inbox", "Old", "Misc é", "2019"], number % 3))
        place.mkdir(parents=True, exist_ok=True)
        file = shutil.copyfile(
            sample, place / (chance.choice(NAMES).format(number) + sample.suffix)
        )
        os.chmod(file, chance.choice([0o644, 0o644, 0o600, 0o755]))
        os.utime(file, ns=(0, chance.randrange(14 * 10**17, 17 * 10**17)))


def apply(*flags: str) -> subprocess.Popen[bytes]:
    command = [*LONGDESK, "apply", "last", "--yes", *flags]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def until_it_acts(process: subprocess.Popen[bytes]) -> float:
    """It lists its changes just before it makes them."""
    assert process.stdout
    next(line for line in process.stdout if line.startswith(b"In all"))
    return time.perf_counter()


def trial(files: int, kills: int, seed: int) -> Counter[str]:
    chance, tally = random.Random(seed), Counter[str]()
    with TemporaryDirectory() as place:
        fill(folder := Path(place, "papers"), files, chance)
        before = survey(folder)
        with finished_run(folder, SORT) as run:
            after = survey(run.folder / "machine/disk/home/user/Desktop/papers", folder_dates=False)
            assert survey(folder) == before
            seconds = {}
            for flags in ((), ("--undo",)):
                began = until_it_acts(process := apply(*flags))
                assert process.wait() == 0
                seconds[flags] = time.perf_counter() - began
                assert survey(folder, folder_dates=bool(flags)) == (before if flags else after)
            while tally["kills"] < kills:
                flags = chance.choice(list(seconds))
                assert not flags or apply().wait() == 0
                until_it_acts(process := apply(*flags))
                time.sleep(chance.random() * seconds[flags])
                process.kill()
                process.wait()
                now = survey(folder, folder_dates=False)
                whole = (now[name] in (before.get(name), after.get(name)) for name in _files(now))
                kept = {entry[1] for entry in survey(run.folder / "applied").values()}
                kept |= {entry[1] for entry in now.values()}
                assert all(whole) and all(before[name][1] in kept for name in _files(before))
                if _files(now) not in (_files(before), _files(after)):
                    tally["kills"] += 1
                    tally["during an undo" if flags else "during an apply"] += 1
                if chance.random() < 0.5:
                    assert apply().wait() == 0 and survey(folder, folder_dates=False) == after
                assert apply("--undo").wait() in (0, 2) and survey(folder) == before
    return tally


def _files(found: dict[str, tuple[object, ...]]) -> set[str]:
    return {name for name in found if found[name][0] == "file" and ".longdesk-" not in name}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=2000)
    parser.add_argument("--kills", type=int, default=100, help="Those that land half-way count.")
    parser.add_argument("--seed", type=int, default=1)
    print(f"Nothing was lost, as user {os.getuid()}:", dict(trial(**vars(parser.parse_args()))))
