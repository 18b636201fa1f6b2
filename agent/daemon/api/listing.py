"""Routes that find runs, and clear them away."""

from contextlib import closing
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel

from longdesk.agent.daemon import waiting
from longdesk.agent.daemon.api.context import TheContext, TheRun
from longdesk.agent.daemon.catalogue import Card, folded
from longdesk.agent.routines.schedules.store import ScheduleStore
from longdesk.agent.runs import Run
from longdesk.agent.runs.run import RunOpen
from longdesk.agent.views.summary import RunStatus

router = APIRouter(tags=["listing"])
Seconds = Annotated[float, Query(allow_inf_nan=False, description="Seconds since 1970.")]


class Found(BaseModel):
    runs: list[Card]
    total: int
    """How many fit, whatever the limit."""
    unread: int
    """Runs that have not been looked at yet, as in a store that is new to it. Ask again."""
    waiting: list[waiting.Waiting]
    """All that waits on the user, whatever was searched for."""


@router.get("/search")
def search_runs(
    context: TheContext,
    words: Annotated[str, Query(max_length=500)] = "",
    status: Annotated[tuple[RunStatus, ...], Query()] = (),
    since: Seconds = 0,
    before: Seconds = 2**53,
    routine: str = "",
    limit: Annotated[int, Query(ge=0, le=100_000)] = 50,
) -> Found:
    """Newest first. Each word must be in the task, a message, the reply, the id or the routine."""
    everything, unread = context.catalogue.current()
    fitting, store = everything, context.catalogue.store
    for word in folded(words).split():
        fitting = [each for each in fitting if word in each.words]
    cards = [
        card
        for card in (each.card for each in fitting)
        if since <= card.created < before
        and (not status or card.status in status)
        and (not routine or card.routine == routine)
    ]
    waits = [
        *waiting.waiting_runs((each.card for each in everything), store),
        *waiting.stopped_schedules(ScheduleStore(store.home)),
    ]
    return Found(runs=cards[:limit], total=len(cards), unread=unread, waiting=waits)


@router.post("/runs/{run_id}/dismiss", status_code=204)
def dismiss_run(run: TheRun) -> None:
    """Take an ended run off the list of what waits."""
    waiting.dismiss(run.run.folder, run.run.journal.latest()[0].seq)


@router.delete("/runs/{run_id}", status_code=204)
def delete_run(run: TheRun, context: TheContext) -> None:
    """With its outputs, its machine's disk and the undo of what it applied."""
    # Not the follower's own, which other requests are reading.
    with closing(Run(run.run.folder)) as doomed:
        if doomed.live or doomed.latest_turns()[:1] == ["queued"]:
            raise HTTPException(409, "The run has not ended. Stop it first.")
        with context.catalogue.lock:
            try:
                doomed.delete()
            except RunOpen:
                context.runs.let_go(run)
                doomed.delete()
