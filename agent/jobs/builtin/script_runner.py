"""Calls a task's Python checks in their confinement. It speaks JSON on standard streams."""

import json
import os
import resource
import runpy
import sys
import traceback
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

#: The memory of a job's Python checks.
MEMORY_BYTES = 4 * 2**30
load = cache(runpy.run_path)


def mark(call: dict[str, Any]) -> dict[str, Any]:
    function = load(call["script"])[call["function"]]
    given = [Path(each["path"]) if "path" in each else each["value"] for each in call["arguments"]]
    try:
        score = function(*given, **call["options"])
    except AssertionError as error:
        return {"score": 0, "note": str(error)}
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError) as error:
        return {"score": 0, "note": f"there is no file {Path(error.filename or '').name}"}
    if score is not None and not (isinstance(score, int | float) and 0 <= score <= 1):
        raise ValueError(f"it returned {score!r}, which is no score from 0 to 1")
    return {"score": 1.0 if score is None else float(score)}


def main() -> None:
    with suppress(ValueError):  # the host's own cap is lower
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    marks = []
    for call in json.load(sys.stdin):
        try:
            marks.append(mark(call))
        except Exception as error:  # noqa: BLE001  (a check's own fault must never read as a 0)
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f" at line {f.lineno}" for f in frames if f.filename == call["script"]]
            sys.exit(f"The check {call['function']} failed{''.join(lines[-1:])}: {error!r}")
    with answer:
        json.dump(marks, answer)


if __name__ == "__main__":
    main()
