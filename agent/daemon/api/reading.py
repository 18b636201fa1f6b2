"""Routes that tell of runs."""

import hashlib
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response
from pydantic import TypeAdapter

from longdesk.agent.daemon.api.context import After, TheContext, TheRun
from longdesk.agent.daemon.following import RunView
from longdesk.agent.views.steps import Step
from longdesk.agent.views.summary import RunSummary
from longdesk.agent.views.timeline import Chapter
from longdesk.core.audit import Observation

router = APIRouter(tags=["reading"])
SUMMARIES = TypeAdapter(list[RunSummary])


@router.get("/runs", response_model=list[RunSummary], responses={304: {"description": "Same."}})
def list_runs(
    context: TheContext,
    limit: Annotated[int, Query(ge=1, le=100_000)] = 100,
    if_none_match: Annotated[str, Header()] = "",
) -> Response:
    """Newest first, however they were started."""
    body = SUMMARIES.dump_json(context.runs.summaries(limit))
    headers = {"etag": f'"{hashlib.sha256(body).hexdigest()[:20]}"'}
    if if_none_match == headers["etag"]:
        return Response(status_code=304, headers=headers)
    return Response(body, headers=headers, media_type="application/json")


@router.get("/runs/{run_id}")
def show_run(run: TheRun) -> RunView:
    """Its status, ledger and spending."""
    return run.view()


@router.get("/runs/{run_id}/timeline")
def show_timeline(run: TheRun) -> list[Chapter]:
    """Its rounds, and what happened between them."""
    return run.chapters()


@router.get("/runs/{run_id}/rounds/{number}/steps")
def list_steps(run: TheRun, number: int, after: After = 0) -> list[Step]:
    """What the executor did in one round."""
    return run.steps(number, after)


@router.get("/runs/{run_id}/observations/{observation_id}")
def show_observation(run: TheRun, observation_id: str) -> Observation:
    """One piece of evidence, as the auditor was given it."""
    return run.observation(observation_id)
