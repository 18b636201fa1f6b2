"""Routes that tell of the batches that `longdesk jobs run` has made."""

from fastapi import APIRouter

from longdesk.agent.daemon.following import NotFound
from longdesk.agent.jobs.results.folder import ResultsFolder
from longdesk.agent.jobs.results.page import Page, page_of
from longdesk.agent.jobs.results.registry import KnownBatch, known_batches
from longdesk.agent.jobs.results.summary import Summary

router = APIRouter(tags=["batches"])


@router.get("/batches")
def list_batches() -> list[KnownBatch]:
    """Newest first."""
    return known_batches()


@router.get("/batches/{batch_id}")
def show_batch(batch_id: str) -> Summary:
    """Its scores so far."""
    for batch in known_batches():
        if batch.id == batch_id:
            return Summary.of(ResultsFolder.open(batch.folder))
    raise NotFound("There is no such batch.")


@router.get("/batches/{batch_id}/page")
def show_batch_page(batch_id: str) -> Page:
    """The same, as the headlines and tables of `summary.html`."""
    return page_of(show_batch(batch_id))
