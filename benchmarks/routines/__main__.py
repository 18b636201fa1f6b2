"""python -m benchmarks.routines [record | replay | drifts] [--only NAME] [--keep DIR] [--manual]

Records three routines, replays each on five new inputs, and then under twenty drifts. With no
action it does all three. Every input comes from a seed, and every result is checked by code.

Without --manual, scripts play the roles. Under a drift the auditor passes whatever it is shown, and
the executor that takes over offers the whole table again. So it is the harness that must prevent a
false done, a stale value and a row entered twice. Three controls each break one of those rules on
purpose, and the trial fails unless it notices.
"""

import argparse
import json
import os
import shutil
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.routines.bench import Bench, Played
from benchmarks.routines.drifts import CONTROLS, DRIFTS, TRIALS, under
from longdesk.agent.journal.reviews import Review
from longdesk.agent.routines.store import RoutineStore
from longdesk.agent.routines.wording import outline
from longdesk.agent.runs import Run
from longdesk.agent.settings import state_home
from longdesk.core.text import one_line

NEW_INPUTS = 5


def how_to_play(run: Run) -> None:
    print(
        f"To play: LONGDESK_HOME={os.environ['LONGDESK_HOME']} longdesk play {run.id}", flush=True
    )


def record(name: str, kept: Path, manual: bool) -> bool:
    by_hand = {"flags": {"model": "manual"}, "announce": how_to_play} if manual else {}
    with Bench(TRIALS[name], **by_hand).in_a_new_home() as bench:
        played, stored = bench.record(bench.week(0), kept / f"{name}.toml")
        shutil.copytree(
            played.run.folder,
            kept / "runs" / played.run.id,
            ignore=shutil.ignore_patterns("machine"),
            symlinks=True,
        )
        print(f"{name}, first run: {_outcome(played)}, {played.usage.tokens:,} tokens")
        if stored is None or played.faults:
            print(f"  {played.summary.reply} {played.faults}")
            return False
    steps = stored.routine.steps
    print(
        f"  {len(steps)} steps, {sum(not it.tool for it in steps)} of judgement, in {stored.path}"
    )
    (kept / f"{name}.json").write_text(json.dumps({"tokens": played.usage.tokens}))
    return True


def replay(name: str, kept: Path, manual: bool) -> bool:
    """Each in a new home, so that the admin starts empty. The review is carried over."""
    by_hand = {"flags": {"model": "manual"}, "announce": how_to_play} if manual else {}
    first, good = json.loads((kept / f"{name}.json").read_text())["tokens"], True
    times: dict[str, list[float]] = {}
    earlier = None
    for seed in range(1, NEW_INPUTS + 1):
        with Bench(TRIALS[name], **by_hand).in_a_new_home() as bench:
            if earlier:
                earlier.keep(state_home(), name)
            stored = RoutineStore().load(str(kept / f"{name}.toml"))
            played = bench.replay(stored, bench.week(seed))
            earlier = Review.kept(state_home(), name, outline(stored.routine)[0])
            tokens, stale = played.usage.tokens, played.stale(bench.week(0))
            share = f"{tokens:,} tokens, {tokens / first:.1%} of the first run's"
            print(f"{name}, input {seed}: {_outcome(played)}, {share}{', STALE' * bool(stale)}")
            good &= played.summary.status == "done" and not (played.faults or stale)
            for tool, seconds in played.gui_steps():
                times.setdefault(tool, []).append(seconds * 1000)
    if times:
        times = {"all GUI steps": [each for its in times.values() for each in its], **times}
    for tool, its in times.items():
        median, mean = statistics.median(its), statistics.mean(its)
        print(f"  {tool}: median {median:.0f} ms, mean {mean:.0f} ms, of {len(its)}")
    return good


def drifts(names: list[str], kept: Path, wanted: str) -> bool:
    good = True
    cases = [*DRIFTS, *(("admin", control) for control in CONTROLS)]
    for seed, (name, drift) in enumerate(cases, 11):
        if name in names and wanted in drift:
            result = under(name, drift, seed, kept / f"{name}.toml")
            told = "; then ".join(map(_outcome, result.runs))
            breaches = ", ".join(result.breaches).upper() or "no breach"
            print(f"{name}, {drift}{' (a control)' * (drift in CONTROLS)}: {breaches}. {told}")
            good &= CONTROLS[drift] in result.breaches if drift in CONTROLS else not result.breaches
    return good


def _outcome(played: Played) -> str:
    summary, calls = played.summary, played.usage.requests
    surprise = summary.routine.surprise if summary.routine else ""
    repaired = f" after a surprise ({one_line(surprise, 110)})" * bool(surprise)
    result = "wrong or unfinished" if played.faults else "right"
    if played.faults and played.last_error:
        result += f" (last error: {one_line(played.last_error, 200)})"
    return f"{summary.status}{repaired}, {result}, {calls} model call{'s' * (calls != 1)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", nargs="?", choices=["record", "replay", "drifts"])
    parser.add_argument("--only", choices=list(TRIALS))
    parser.add_argument("--keep", type=Path, help="the folder of the routines and their first runs")
    parser.add_argument("--manual", action="store_true", help="play every model's part yourself")
    parser.add_argument("--drift", default="", help="only the drifts with these words")
    asked = parser.parse_args()
    if asked.action and not asked.keep:
        parser.error(f"{asked.action} needs --keep")
    names, results = [asked.only] if asked.only else list(TRIALS), []
    with TemporaryDirectory() as scratch:
        (kept := (asked.keep or Path(scratch)).absolute()).mkdir(parents=True, exist_ok=True)
        if asked.action in (None, "record") and not all(
            record(name, kept, asked.manual) for name in names
        ):
            return 1
        if asked.action in (None, "replay"):
            results += [replay(name, kept, asked.manual) for name in names]
        if asked.action in (None, "drifts"):
            results.append(drifts(names, kept, asked.drift))
    return 0 if all(results) else 1


if __name__ == "__main__":
    raise SystemExit(main())
