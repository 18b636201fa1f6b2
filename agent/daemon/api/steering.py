"""Routes that steer runs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import AfterValidator, Base64Bytes, BaseModel, ConfigDict, Field

from longdesk.agent import api
from longdesk.agent.daemon.api.context import BODY_WITH_FILES, LAST_SEQ, TheContext, TheRun
from longdesk.agent.daemon.following import RunView
from longdesk.agent.delivery.inputs import pack_inputs
from longdesk.agent.delivery.names import LONGEST, disk_of, spellings
from longdesk.agent.runs.run import MAX_TEXT, checked_text
from longdesk.agent.settings import Positive
from longdesk.core.errors import UsageError
from longdesk.core.files import any_length

router = APIRouter(tags=["steering"])
Text = Annotated[str, Field(min_length=1, max_length=MAX_TEXT)]
Line = Annotated[str, Field(min_length=1, max_length=4096)]
Count = Annotated[int, Field(ge=1, le=2**53)]
Question = Annotated[int, Field(ge=0, le=LAST_SEQ)]


def _relative(name: str) -> str:
    if {"", ".", ".."} & set(name.split("/")) or "\0" in name:
        raise ValueError("a name must be a relative path, such as sales/march.csv")
    return name


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class InputFile(Body):
    name: Annotated[str, Field(max_length=1024), AfterValidator(_relative)]
    """Its path below the machine's desktop."""
    content: Base64Bytes


class Limits(Body):
    max_rounds: Count | None = None
    max_cost: Positive | None = None
    max_tokens: Count | None = None


class Message(Body):
    text: Text
    inputs: Annotated[list[InputFile], Field(max_length=10_000)] = []
    question: Question | None = None
    """The run's `question` as the sender saw it. If it is another by now, nothing is sent."""


@router.post("/runs/{run_id}/messages", max_body_size=BODY_WITH_FILES)
def send_message(run: TheRun, message: Message, context: TheContext) -> RunView:
    """Answer a question, write in mid-run, or follow up a run that has ended."""
    checked_text(message.text, "message")
    with on_disk(message.inputs) as paths:
        blobs, home, machine = run.run.journal.blobs, run.run.home, run.run.options.machine
        added = pack_inputs(paths, blobs, home, machine, uploaded=True) if paths else None

    def attach() -> None:
        if added:
            run.run.send("inputs", added.model_dump_json())

    text, question = message.text, message.question
    api.send(run.run, "message", text, hand_over=context.hand_over, question=question, check=attach)
    return run.view()


@router.post("/runs/{run_id}/approve")
def approve(
    run: TheRun, context: TheContext, seen: Annotated[int, Query(ge=0, le=LAST_SEQ)] = LAST_SEQ
) -> RunView:
    """Let the contract that waits run, unless it came after `seen`: its `question`, or a `seq`."""
    view = run.view()
    if not (view.approval and view.question):
        raise HTTPException(409, "No contract waits for approval.")
    api.send(run.run, "approve", hand_over=context.hand_over, question=min(view.question, seen))
    return run.view()


@router.post("/runs/{run_id}/pause")
def pause(run: TheRun) -> RunView:
    """Hold the agent before its next action."""
    if not run.view().live:
        raise HTTPException(409, "Only a running run can be paused.")
    run.run.send("pause")
    return run.view()


@router.post("/runs/{run_id}/resume")
def resume(run: TheRun, context: TheContext, limits: Limits | None = None) -> RunView:
    """End a pause, or queue a run that has ended, with a larger budget if one is given."""
    view = run.view()
    if view.status == "done":
        raise HTTPException(409, "The run is done. Send a message to follow it up.")
    if view.live and view.stopping:
        raise HTTPException(409, "The run is stopping. Resume it once it has.")
    changes = limits.model_dump(exclude_none=True) if limits else {}
    for name in view.budget.spent:
        if changes.get(name, 0) <= (used := view.budget.used[name]):
            raise UsageError(f"The run has used {round(used, 2):,}. Give a {name} above that.")
    if changes:
        with run.run.owned():
            run.run.configure(run.run.options.changed(**changes))
    run.run.journal.inbox.clear("pause", "stop")
    api.wake(run.run, context.hand_over)
    return run.view()


@router.post("/runs/{run_id}/stop")
def stop(run: TheRun) -> RunView:
    """Stop the run. It can be resumed."""
    run.run.stop()
    return run.view()


@contextmanager
def on_disk(files: Sequence[InputFile]) -> Iterator[list[Path]]:
    with TemporaryDirectory() as folder:
        disk, tops = disk_of(folder), {}
        for file in files:
            if any(len(part.encode(errors="replace")) > LONGEST for part in file.name.split("/")):
                raise UsageError(f"The input {file.name} is refused: its name is too long.")
            parts = [next(spellings(part, disk)) for part in file.name.split("/")]
            path, tops[parts[0]] = Path(any_length(folder), *parts), Path(folder, parts[0])
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as copy:
                    copy.write(file.content)
            except OSError as error:
                raise UsageError(f"The input {file.name} is refused: {error.strerror}.") from error
        yield list(tops.values())  # A routine may go by their order.
