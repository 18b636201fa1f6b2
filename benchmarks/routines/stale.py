"""python -m benchmarks.routines.stale [--cases FILE] [--model manual]

Saves each case as a routine. What the rules let through is reviewed, several tasks at a time, so
that no review sees two ways of doing one task.

A model that had not seen the product wrote the cases, and labelled those that hold one week's data
in a way that is hard to notice.
"""

import argparse
import json
import os
import random
import re
from collections import Counter
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from benchmarks.routines.__main__ import how_to_play
from longdesk.agent.journal import events
from longdesk.agent.journal.reviews import Review, review_path
from longdesk.agent.journal.routine import BoundRoutine, BoundStep
from longdesk.agent.loop.control import Operator
from longdesk.agent.routines.replaying import new_replay
from longdesk.agent.routines.routine import Routine
from longdesk.agent.routines.wording import outline
from longdesk.agent.runner import run_to_end
from longdesk.agent.settings import load_options, state_home
from longdesk.core.bearings import Aim, Bearings, Place
from tests.routines.recording import Recording, act, bash, written

Case = dict[str, Any]


def _bearings(call: Case) -> Bearings:
    given, page = call["arguments"], Place(address="https://app.example/")
    names = [each.get("target", "") for each in given.get("fields", [given])]
    aims = [Aim(role=role, name=name) for role, name in zip(call.get("roles", ()), names)]  # noqa: B905
    return Bearings(before=page, aims=aims, steps=[*map(_bearings, given.get("steps", ()))])


def saved(scenario: Case, case: Case, folder: Path) -> Routine:
    inputs = written(Path(mkdtemp(dir=folder)), scenario["files"])
    recording = Recording(scenario["task"], inputs).round(bash(**scenario["look"]))
    on_screen = case["executor"] == "gui"
    acts = [
        act(it["tool"], bearings=_bearings(it) if on_screen else None, **it["arguments"])
        for it in case["calls"]
    ]
    return recording.round(*acts, executor=case["executor"]).saved().routine


def joined(routines: list[Routine]) -> Routine:
    """One routine with a part for each, whose placeholders are kept apart."""
    whole: Case = {"format": 1, "task": "", "inputs": {}, "values": {}, "parts": []}
    for number, routine in enumerate(routines, 1):
        text = re.sub(r"<<(?!home|!)(?=\w+(:.*?)?>>)", f"<<t{number}_", routine.model_dump_json())
        own = json.loads(text)
        whole["task"] += f"Task {number}: {own['task']}\n"
        whole["inputs"] |= {f"t{number}_{name}": it for name, it in own["inputs"].items()}
        whole["values"] |= {
            f"t{number}_{x}": it | {"input": None} for x, it in own["values"].items()
        }
        whole["parts"].append(own["parts"][-1] | {"goal": f"Do task {number}"})
    return Routine(**whole, requirements=[{"id": "r1", "text": "Each task is done"}])


def doubted_parts(routine: Routine, model: str) -> list[bool]:
    text, ids = outline(routine)
    step = BoundStep(executor="cli", purpose="Nothing")
    bound = BoundRoutine(
        name="stale", task="A review", requirements=(), steps=(step,), outline=text, to_review=ids
    )
    review_path(state_home(), bound.name).unlink(missing_ok=True)
    operator = Operator()
    with new_replay(bound, load_options(model=model)) as run:
        how_to_play(run)
        run.journal.listeners.append(
            lambda entry: isinstance(entry.event, events.RoutineGiven) and operator.stop.set()
        )
        run_to_end(run, operator=operator)
    review = Review.kept(state_home(), bound.name, text)
    assert review, "The review gave no verdict."
    numbers = iter(range(1, len(routine.steps) + 1))
    return [
        bool({f"s{next(numbers)}" for _ in part.steps} & review.doubts.keys())
        for part in routine.parts
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=Path, default=Path(__file__).with_suffix(".json"))
    parser.add_argument("--model", default="manual")
    asked, chance = parser.parse_args(), random.Random(1)
    counts, passed = Counter[tuple[str, str]](), []

    def note(case: Case, outcome: str) -> None:
        kind = "stale" if case["stale"] else "clean"
        counts[kind, outcome] += 1
        print(f"{kind}, {outcome}: {case['why']}", flush=True)

    with TemporaryDirectory() as scratch:
        os.environ["LONGDESK_HOME"] = scratch
        for scenario in json.loads(asked.cases.read_text("utf-8")):
            own = []
            for case in scenario["cases"]:
                routine = saved(scenario, case, Path(scratch))
                if routine.steps and all(step.tool for step in routine.steps):
                    own.append((case, routine))
                else:
                    note(case, "stopped by the rules")
            passed.append(chance.sample(own, len(own)))
        for row in zip_longest(*passed):
            cases, routines = zip(*filter(None, row), strict=True)
            doubts = doubted_parts(joined([*routines]), asked.model)
            for case, doubted in zip(cases, doubts, strict=True):
                note(case, "stopped by the review" if doubted else "replayed")
    for (kind, outcome), count in sorted(counts.items()):
        print(f"{count:3} {kind}, {outcome}")


if __name__ == "__main__":
    main()
