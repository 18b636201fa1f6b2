"""Keeps a script or a single form from being sent twice. It has no rows, so it counts as one."""

from collections.abc import Sequence
from functools import cached_property

from longdesk.agent.delivery.inputs import Manifest
from longdesk.agent.journal import Journal, events
from longdesk.agent.journal.sent import Sending
from longdesk.agent.loop.replay.record import SentRecord
from longdesk.core.errors import ToolError
from longdesk.executors.progress import digest

EVERYTHING = "everything"


def as_one_row(journal: Journal, occasion: str) -> str:
    """The likeness of all that a run sends, where no `for_each` tells its rows apart."""
    added = (it.manifest for it in journal.of_type(events.InputsAdded) if it.manifest)
    entries = (entry for it in added for entry in Manifest.load(journal.blobs, it).entries.values())
    key = digest(occasion, *sorted(entry.content for entry in entries))
    return f"{key} {key} {EVERYTHING}"


class WholeSending:
    def __init__(self, record: SentRecord) -> None:
        self._record = record
        self._site = record.routine.occasion and record.site(EVERYTHING)

    @cached_property
    def _likeness(self) -> str:
        return as_one_row(self._record.journal, self._record.routine.occasion)

    def claim(self) -> None:
        """Raises if an earlier run may have sent the same."""
        record, sent = self._record, self._record.sent
        if not self._site:
            return
        likeness = self._likeness
        while True:
            with sent.transaction():
                others = [it for it in sent.alike(likeness, ()) if it.run != record.run]
                live = [it for it in others if it.held and record.is_live(it.run)]
                if not (same := [it.run for it in live if it.exact]):
                    sent.reserve(record.run, likeness, self._site)
                    break
            record.await_end(same[0])
        ended = [it for it in others if it not in live and (it.state != "reserved" or it.loose)]
        if record.routine.resend == "all":
            ended = record.despite_resend(ended)
        if why := _may_have_gone(ended, self._site):
            raise ToolError(f"{why}. Send nothing that has gone already, unless the user says so")

    def begin(self) -> None:
        if self._site:
            self._record.sent.mark(self._record.run, self._likeness, self._site, "begun")


def _may_have_gone(newest_first: Sequence[Sending], site: str) -> str:
    """After a run that broke off, other inputs may well be the same ones, corrected."""
    there = [it for it in newest_first if it.site == site]
    if same := next((it for it in there if it.exact and it.state == "proved"), None):
        return f"run {same.run} has already sent this, from the very same inputs and values"
    doubtful = [it for it in there if it.state != "proved" and (it.exact or it is there[0])]
    if doubtful:
        return f"run {doubtful[0].run} may have sent some of this, and was never proved"
    return ""
