"""Routes that show a run's results, and carry them back to the user's own files."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from longdesk.agent.daemon import outputs
from longdesk.agent.daemon.api.context import TheRun
from longdesk.agent.daemon.api.steering import Body
from longdesk.agent.daemon.following import NotFound
from longdesk.agent.daemon.previews import Preview, preview
from longdesk.agent.delivery.applications import (
    Settle,
    Status,
    applications,
    is_half_applied,
)
from longdesk.agent.delivery.inputs import given_inputs
from longdesk.agent.delivery.plan import Remark
from longdesk.agent.delivery.preview import HARM_FIRST
from longdesk.agent.ledger import Ledger
from longdesk.agent.runs import Run
from longdesk.agent.workspace.versions import Versions
from longdesk.core.blobs import BlobStore
from longdesk.core.errors import ToolError
from longdesk.core.query import ORIGINAL
from longdesk.documents.differences import Difference, difference

router = APIRouter(tags=["reviewing"])
DIFFERENCE_ROOM = 100_000
Index = Annotated[int, Query(ge=0, le=10**8)]


class Review(BaseModel):
    changes: dict[str, str]
    """By its name among the outputs, each input's file that was `modified` or `renamed`."""
    originals: list[str]
    """The inputs that are the user's own, by their paths on the host."""
    uploads: list[str]
    """The inputs that came as copies, and so have no original to apply to."""
    applied: bool
    half_applied: bool
    own_folder: bool
    """The outputs are in a folder that the user named, and outlast the run."""


class Applying(Body):
    seen: str = ""
    """The `digest` of the changes that the user agreed to. Without it, nothing is changed."""
    undo: bool = False
    conflicts: Settle | None = None
    unverified: bool = False


class PlannedChange(BaseModel):
    action: str
    path: str
    old_path: str
    output: str
    """The output that it carries, if any."""


class Applied(BaseModel):
    status: Status
    digest: str
    changes: list[PlannedChange]
    conflicts: list[Remark]
    left_out: list[Remark]


@router.get("/runs/{run_id}/review")
def show_review(run: TheRun) -> Review:
    """What became of its inputs, and whether that has been applied."""
    inputs, changes = given_inputs(run.run.journal), {}
    if inputs:
        names = {path: name for name, path in outputs.guest_paths(run.run).items()}
        for change in Ledger.replay(run.run.journal).files.net.listed():
            if change.change in ("modified", "renamed") and change.path in names:
                changes[names[change.path]] = change.change
    return Review(
        changes=changes,
        originals=list(
            dict.fromkeys(outputs.usable(each.origin) for each in inputs if each.origin)
        ),
        uploads=[outputs.usable(each.name) for each in inputs if not each.origin],
        applied=bool(applications(run.run.folder)),
        half_applied=is_half_applied(run.run.folder),
        own_folder=bool(run.run.options.output),
    )


@router.get("/runs/{run_id}/previews/{path:path}")
def show_preview(
    run: TheRun, path: str, part: Index = 0, page: Index = 0, original: bool = False
) -> Preview:
    """One page of an output, or of that file as it was given."""
    file, secrets = outputs.output_path(run.run, path), run.run.options.secret_values()
    if not original:
        return preview(file, path, part, page, secrets)
    with _original(run.run, path) as before:
        return preview(before, path, part, page, secrets)


@router.get("/runs/{run_id}/differences/{path:path}")
def show_difference(run: TheRun, path: str) -> Difference:
    """How an output differs from that file as it was given."""
    after = outputs.output_path(run.run, path)
    with _original(run.run, path) as before:
        return difference(before, after, path, DIFFERENCE_ROOM, run.run.options.secret_values())


@router.post("/runs/{run_id}/apply")
def apply_run(run: TheRun, asked: Applying) -> Applied:
    """As `longdesk apply`. If the changes are no longer those that were `seen`, none is made."""
    # With a lock of its own, so that two requests cannot both hold the run.
    with closing(Run(run.run.folder)) as own:
        result = own.apply(
            lambda planned: planned.digest() == asked.seen, **asked.model_dump(exclude={"seen"})
        )
    usable, folder = outputs.usable, os.path.join(run.run.outputs, "")
    return Applied(
        status=result.status,
        digest=result.digest(),
        changes=[
            PlannedChange(
                action=each.action,
                path=usable(each.path),
                old_path=usable(each.old_path),
                output=usable(each.source.removeprefix(folder)) * each.source.startswith(folder),
            )
            for each in sorted(result.changes, key=lambda each: HARM_FIRST.index(each.action))
        ],
        conflicts=[Remark(usable(each.path), usable(each.reason)) for each in result.conflicts],
        left_out=[Remark(usable(each.path), usable(each.reason)) for each in result.left_out],
    )


@contextmanager
def _original(run: Run, name: str) -> Iterator[Path]:
    """From the run's own copy of its inputs, whatever has become of the user's file."""
    versions = Versions(run.journal, Ledger.replay(run.journal), lambda *_: None)
    try:
        chunks = versions.read(ORIGINAL, outputs.guest_paths(run).get(name, ""))
    except ToolError:
        chunks = None
    if chunks is None:
        raise NotFound("The run has no earlier version of this file.")
    with TemporaryDirectory(prefix="longdesk-original-") as folder:
        copies = BlobStore(Path(folder))
        yield copies.path(copies.put(chunks))
