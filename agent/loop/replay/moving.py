"""A routine is bound before its machine is known, which may put its files elsewhere."""

import json
import posixpath
import re
from collections.abc import Mapping

from longdesk.agent.journal.routine import USUAL_HOME, BoundRoutine
from longdesk.core.text import quoted

NEEDS_NO_QUOTES = re.compile(r"[\w./-]+")
MOVED = {"requirements", "steps", "boundaries", "evidence_paths", "sources", "queries", "makes"}


def moved(routine: BoundRoutine, home: str, placed: Mapping[str, str]) -> BoundRoutine:
    """An input whose name was taken must not be mistaken for the earlier file that has it."""
    names = {old: new for old, path in placed.items() if (new := posixpath.basename(path)) != old}
    if home == USUAL_HOME and not names:
        return routine
    text = json.dumps(routine.model_dump(mode="json", include=MOVED), ensure_ascii=False)
    steps = json.dumps([step.arguments for step in routine.steps], ensure_ascii=False)
    has_scripts = any(step.tool in ("bash", "office", "edit_file") for step in routine.steps)
    for old, new in {USUAL_HOME: home, **names}.items():
        whole = re.compile(rf"(?<![\w.-]){re.escape(_in_json(old))}(?![\w-]|\.\w)")
        stem = _in_json(posixpath.splitext(old)[0])
        # A pattern, or a name that is put together, would still find the earlier file.
        otherwise = stem in whole.sub("", steps) or (has_scripts and "*" in steps)
        unnamed = old in names and (otherwise or not whole.search(steps))
        if unnamed or (has_scripts and not NEEDS_NO_QUOTES.fullmatch(new)):
            why = f"its steps expect {quoted(old)}, which on this machine is {quoted(new)}"
            return routine.model_copy(update={"surprise": why})
        text = _in_json(new).join(whole.split(text))
    # A query calls each file by its stem.
    changes = json.loads(text) | ({"queries": []} if names else {})
    return BoundRoutine.model_validate(routine.model_dump() | changes)


def _in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
