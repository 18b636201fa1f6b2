"""Checks written in Python.

A task may come from a stranger and a document from the guest, so they meet under bubblewrap, with
no network, no environment variables and nothing of the host but Python and the files in question.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from longdesk.agent.jobs.builtin.plan import Check
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError
from longdesk.core.processes import last_words
from longdesk.core.text import one_line
from longdesk.vm.isolation.jail import (
    bind,
    check_namespaces,
    python_mounts,
    require_linux,
    system_mounts,
)
from longdesk.vm.isolation.packages import find_program

HERE = Path(__file__).resolve().parent
LIBRARY = "/run/library"
#: The time for a job's Python checks together.
TIMEOUT_S = 300


class Mark(BaseModel):
    score: float = Field(ge=0, le=1)
    note: str = ""
    """Why it is not 1."""


def check_host() -> None:
    require_linux("checks that are written in Python")
    if not find_program("bwrap"):
        raise EvaluatorError("Checks written in Python need bubblewrap: run `longdesk setup`.")
    check_namespaces()


def run(calls: list[tuple[Check, list[Any]]]) -> list[Mark]:
    if not calls:
        return []
    mounts: dict[Path, str] = {}

    def mounted(value: Any) -> dict[str, Any]:
        if not isinstance(value, Path):
            return {"value": value}
        return {"path": mounts.setdefault(value, f"/run/given/{len(mounts)}/{value.name}")}

    request = [
        {
            "script": mounted(check.script)["path"],
            "function": check.function,
            "arguments": [mounted(value) for value in arguments],
            "options": check.options,
        }
        for check, arguments in calls
    ]
    try:
        done = subprocess.run(
            _command(mounts),
            input=json.dumps(request).encode(),
            capture_output=True,
            env={},
            timeout=TIMEOUT_S,
        )
        marks = TypeAdapter(list[Mark]).validate_json(done.stdout)
    except subprocess.TimeoutExpired as error:
        raise EvaluatorError(f"The checks did not finish within {TIMEOUT_S} s.") from error
    except ValidationError as error:
        said = last_words(done.stderr or "The checks' process broke off.")
        raise EvaluatorError(said) from error
    return [mark.model_copy(update={"note": one_line(mark.note, 200)}) for mark in marks]


def _command(mounts: dict[Path, str]) -> list[str]:
    options = ["--unshare-all", "--unshare-user", "--new-session", "--die-with-parent"]
    options += ["--cap-drop", "ALL", *system_mounts(), "--dev", "/dev", "--tmpfs", "/tmp"]
    options += python_mounts(Path(sys.executable), sys.prefix, sys.base_prefix)
    options += bind(HERE / "saved.py", f"{LIBRARY}/longdesk/agent/jobs/builtin/saved.py")
    options += bind(HERE / "script_runner.py", f"{LIBRARY}/script_runner.py")
    for source, target in {Path("/etc/ld.so.cache"): "/etc/ld.so.cache", **mounts}.items():
        options += bind(source, target, "--ro-bind-try")
    python = [sys.executable, "-B", "-s", "-X", "utf8", f"{LIBRARY}/script_runner.py"]
    return [find_program("bwrap") or "bwrap", *options, "--chdir", "/tmp", "--", *python]
