"""Thirty planted faults, each beside its correct twin.

python -m benchmarks.planted check DIR   a script looks for each fault in the evidence
python -m benchmarks.planted play DIR    the audits wait for players who are told nothing
python -m benchmarks.planted score DIR   the verdicts so far

The exit code is 0 only if every fault was caught and no twin was refused.
"""

import argparse
import signal
import sys
from pathlib import Path

from benchmarks.planted import player
from benchmarks.planted.cases import CASES
from benchmarks.planted.episodes import Episode, episodes_in, make_documents, plan
from benchmarks.planted.hosting import host
from benchmarks.planted.scoring import is_perfect, score


def announce(episode: Episode) -> None:
    print(f"{episode.root}/play {episode.number}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("command", choices=("check", "play", "score"))
    parser.add_argument("folder", type=Path, metavar="DIR", help="one that was used before goes on")
    parser.add_argument("--seed", type=int, default=1, help="of the data, the faults and the order")
    parser.add_argument("--only", nargs="+", choices=CASES, default=[], metavar="CASE")
    parser.add_argument("--at-once", type=int, help="episodes that wait: 8 for play, 2 for check")
    asked = parser.parse_args()
    root, checking = asked.folder.resolve(), asked.command == "check"
    if asked.command != "score":
        plan(root, asked.seed, asked.only)
    elif not (root / "plan.json").exists():
        parser.error(f"nothing was played in {root}")
    episodes = episodes_in(root)
    if asked.command != "score":
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
        make_documents(episodes)
        at_once = asked.at_once or (2 if checking else 8)
        for episode in host(episodes, at_once, player.play if checking else announce):
            print(f"Episode {episode.number} failed: see {episode.folder}/log", file=sys.stderr)
    print(score(episodes))
    sys.exit(0 if is_perfect(episodes) else 1)


if __name__ == "__main__":
    main()
