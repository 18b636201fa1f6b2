"""The files that a run has copied out, by the names under which they are shown and fetched."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from pydantic import BaseModel

from longdesk.agent.runs import Run

# Control characters, backslashes and bytes that are not UTF-8, which addresses and zips garble.
UNUSABLE = re.compile("[\x00-\x1f\\\\\udc80-\udcff]")


class OutputFile(BaseModel):
    path: str
    size: int


def output_paths(run: Run) -> dict[str, Path]:
    return {_usable(name): path for name, path in run.output_files().items()}


def output_files(run: Run) -> list[OutputFile]:
    paths = output_paths(run).items()
    return [OutputFile(path=name, size=path.stat().st_size) for name, path in paths]


def _usable(name: str) -> str:
    return UNUSABLE.sub(lambda found: quote(os.fsencode(found[0])), name)
