"""Finds the records whose evidence no longer holds, with no model.

A renewed record never stands in for the closing audit: an unchanged count can hide ruined values.
"""

from functools import cache

from longdesk.agent.journal import events
from longdesk.agent.ledger import Ledger
from longdesk.auditors import guard
from longdesk.core.audit import Computation
from longdesk.documents.paths import PathReader


def review(ledger: Ledger, reader: PathReader) -> list[events.Event]:
    """A query whose files have changed is run again, and the same answer keeps its record."""
    records = [record for record in ledger.records.values() if record.can_expire]
    resting = [(record.id, each) for record in records for each in record.proof.readings]
    found = guard.changes_since(reader, [each for _, each in resting])
    causes = {id: cause for (id, _), cause in zip(resting, found, strict=True) if cause}
    computed = {it.id: it.proof.queries for it in records if it.id not in causes}
    read = (each for queries in computed.values() for it in queries for each in it.fingerprints)
    now = reader.files.fingerprints(each.path for each in read)

    @cache
    def again(stored: str) -> tuple[Computation, str]:
        then = Computation.model_validate_json(stored)
        untouched = all(each.matches(now[each.path]) for each in then.fingerprints)
        return (then, "") if untouched else guard.ask_again(reader, then)

    renewed = {}
    for id, queries in computed.items():
        outcomes = [again(each.model_dump_json()) for each in queries]
        if cause := next((cause for _, cause in outcomes if cause), ""):
            causes[id] = cause
        elif (fresh := tuple(each for each, _ in outcomes)) != queries:
            renewed[id] = fresh
    expired: list[events.Event] = [events.EvidenceExpired(causes=causes)] * bool(causes)
    return expired + [events.EvidenceRenewed(queries=renewed)] * bool(renewed)
