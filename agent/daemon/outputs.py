"""The files that a run has copied out, by the names under which they are shown and fetched."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from pydantic import BaseModel

from longdesk.agent.store import Run

# Control characters and bytes that are not UTF-8, which no address or archive can carry.
UNUSABLE = re.compile("[\x00-\x1f\udc80-\udcff]")


class OutputFile(BaseModel):
    path: str
    size: int


def output_paths(run: Run) -> dict[str, Path]:
    """Links are left out, since a guest chose where they lead."""
    return {
        _usable(path.relative_to(run.outputs).as_posix()): path
        for path in sorted(run.outputs.rglob("*"))
        if path.is_file() and not path.is_symlink()
    }


def output_files(run: Run) -> list[OutputFile]:
    paths = output_paths(run).items()
    return [OutputFile(path=name, size=path.stat().st_size) for name, path in paths]


def _usable(name: str) -> str:
    return UNUSABLE.sub(lambda found: quote(os.fsencode(found[0])), name)
