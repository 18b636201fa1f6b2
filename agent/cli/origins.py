"""How a batch was made, written down so that another person can make it again."""

import hashlib
import platform
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

from longdesk.agent.cli.flags import FLAGS
from longdesk.agent.jobs.results.folder import Origin
from longdesk.agent.jobs.running.planning import UNRECORDED, Plan
from longdesk.agent.settings import RunOptions

OWN_CODE = ("agent", "auditors", "core", "documents", "executors", "vm")


def origin_of(
    plan: Plan, command: list[str], copy: Path | None, flags: Mapping[str, Any]
) -> Origin:
    """The command is written from the settings in force, wherever they came from."""
    settings, usual = plan.settings, RunOptions().model_dump(mode="json")
    told = {
        FLAGS[name].name.partition("/")[0]: value
        for name, value in settings.options.items()
        if name in FLAGS and not name.endswith(UNRECORDED) and name != "max_cost"
        if name == "model" or value != usual[name] or name in ("screen", "timezone", "locale")
    }
    told |= {"--machine": settings.options["machine"]} if settings.machine_named else {}
    told |= {"--max-run-cost": settings.options["max_cost"], "--max-cost": plan.max_cost}
    told |= {"--repeats": plan.repeats, "--set": list(map("=".join, settings.extras.items()))}
    told |= {"--approve": settings.approve, "--force": not settings.checked, **flags}
    return Origin(
        command=shlex.join(["longdesk", "jobs", *command, "--results", "DIR", *_words(told)]),
        copy_commit=_commit(copy) if copy else "",
        longdesk=version("longdesk"),
        source_digest=_source_digest(),
        platform=f"{platform.platform()}, Python {platform.python_version()}",
        date=date.today().isoformat(),
    )


def _words(flags: Mapping[str, Any]) -> Iterator[str]:
    for flag, value in flags.items():
        for each in filter(None, value if isinstance(value, list) else [value]):
            yield from [flag] if each is True else [flag, str(each)]


def _commit(copy: Path) -> str:
    """The last one that changed it, which is none for a copy that merely lies in a repository."""
    folder = copy if copy.is_dir() else copy.parent
    with suppress(OSError, subprocess.SubprocessError):
        ask = ["git", "log", "-1", "--no-show-signature", "--format=%H", "--", "."]
        done = subprocess.run(ask, cwd=folder, capture_output=True, text=True, timeout=10)
        return done.stdout.strip()
    return ""


def _source_digest() -> str:
    root, digest = Path(__file__).parents[2], hashlib.sha256()
    for file in sorted(file for name in OWN_CODE for file in (root / name).rglob("*")):
        if file.is_file() and "__pycache__" not in file.parts:
            digest.update(file.read_bytes())
    return digest.hexdigest()[:12]
