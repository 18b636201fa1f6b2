"""Routes for routines. They take names in the store, and never the path of a file."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path
from pydantic import BaseModel, Field

from longdesk.agent import api
from longdesk.agent.daemon.api.context import BODY_WITH_FILES, TheContext
from longdesk.agent.daemon.api.starting import RunId, WithFiles, check_names
from longdesk.agent.daemon.api.steering import Body, Line, on_disk
from longdesk.agent.daemon.following import NotFound, RunView
from longdesk.agent.routines import api as routines
from longdesk.agent.routines import binding, matching
from longdesk.agent.routines.api import RoutineDetails, RoutineSummary
from longdesk.agent.routines.routine import Needs
from longdesk.agent.routines.store import NAME, RoutineStore, checked_name
from longdesk.agent.settings import load_options

router = APIRouter(tags=["routines"])
Name = Annotated[str, Path(pattern=f"^{NAME.pattern}$")]


def stored_name(name: Name) -> str:
    if name not in RoutineStore().names():
        raise NotFound("There is no such routine.")
    return checked_name(name)


TheRoutine = Annotated[str, Depends(stored_name)]


class Saving(Body):
    run: RunId
    replace: bool = False
    """Make it that routine's next version."""


class Replay(WithFiles):
    values: dict[str, Line] = Field(default_factory=dict)
    resend: Annotated[str, Field(max_length=4096)] = ""
    """Rows to send although they were sent before: `all`, or such as `4,7-9`."""


class Blank(BaseModel):
    name: str
    example: str
    required: bool


class RoutineForm(BaseModel):
    inputs: list[str]
    values: list[Blank]
    needs: Needs
    has_rows: bool


@router.get("/routines")
def list_routines() -> list[RoutineSummary]:
    """By name."""
    return routines.list_routines()


@router.get("/routines/{name}")
def show_routine(name: TheRoutine) -> RoutineDetails:
    """What it will do, and its file's text."""
    return routines.show_routine(name)


@router.get("/routines/{name}/form")
def show_routine_form(name: TheRoutine) -> RoutineForm:
    """What a replay is to be given."""
    routine = RoutineStore().load(name).routine
    needed = binding.needed(routine)
    unset = {
        key
        for key, value in routine.values.items()
        if key in needed and (value.default, value.ago, value.input) == (None, None, None)
    }
    return RoutineForm(
        inputs=[matching.described(*each) for each in routine.inputs.items()],
        values=[
            Blank(
                name=key,
                example=value.default
                or (binding.example(value) if value.unit and key in unset else ""),
                required=key in unset,
            )
            for key, value in routine.values.items()
        ],
        needs=routine.needs,
        has_rows=any(step.tool == "for_each" for step in routine.steps),
    )


@router.put("/routines/{name}")
def save_routine(name: Name, saving: Saving, context: TheContext) -> RoutineDetails:
    """Make a routine of a run that is done."""
    routines.check_unscheduled(name)
    run = context.runs.follower(saving.run).run
    return routines.save_routine(run.id, name, replace=saving.replace)


@router.delete("/routines/{name}", status_code=204)
def remove_routine(name: TheRoutine) -> None:
    """With its earlier versions and its record of sent rows."""
    routines.remove_routine(name)


@router.post("/routines/{name}/runs", status_code=201, max_body_size=BODY_WITH_FILES)
def run_routine(name: TheRoutine, replay: Replay, context: TheContext) -> RunView:
    """Queue a replay."""
    options = load_options(**replay.given())
    check_names(options)
    stored = RoutineStore().load(name)
    with (
        on_disk(replay.inputs) as paths,
        routines.new_routine_run(
            stored, options, replay.paths, replay.values, copies=paths, resend=replay.resend
        ) as run,
    ):
        api.wake(run, context.hand_over)
    return context.runs.follower(run.id).view()
