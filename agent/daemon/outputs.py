"""The files that a run has copied out, by the names under which they are shown and fetched."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from pydantic import BaseModel

from longdesk.agent.daemon.following import NotFound
from longdesk.agent.delivery.receipts import Receipts
from longdesk.agent.runs import Run
from longdesk.core.files import any_length

# Control characters, backslashes and bytes that are not UTF-8, which addresses and zips garble.
UNUSABLE = re.compile("[\x00-\x1f\\\\\udc80-\udcff]")


class OutputFile(BaseModel):
    path: str
    size: int


def output_paths(run: Run) -> dict[str, Path]:
    return {usable(name): path for name, path in run.output_files().items()}


def output_path(run: Run, name: str) -> Path:
    """Most are found without a look at all the others."""
    if name == usable(name) and not run.options.output:
        path = os.sep.join([any_length(os.path.realpath(run.outputs)), *name.split("/")])
        if os.path.realpath(path) == path and os.path.isfile(path):
            return Path(path)
    if found := output_paths(run).get(name):
        return found
    raise NotFound("There is no such output.")


def guest_paths(run: Run) -> dict[str, str]:
    """Where each output is on the machine."""
    places = ((receipt.place, path) for path, receipt in Receipts(run.folder).items())
    return {usable(place): path for place, path in places if place}


def output_files(run: Run) -> list[OutputFile]:
    paths = output_paths(run).items()
    return [OutputFile(path=name, size=path.stat().st_size) for name, path in paths]


def usable(name: str) -> str:
    name = name.replace(os.sep, "/")
    return UNUSABLE.sub(lambda found: quote(os.fsencode(found[0])), name)
