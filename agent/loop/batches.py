"""One approval covers the rows that its question showed, and no others."""

import json
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from longdesk.agent.journal import Journal, events
from longdesk.agent.ledger import Ledger
from longdesk.agent.loop.rows import row_marks
from longdesk.core.bearings import Place
from longdesk.core.contract import Contract
from longdesk.core.errors import ToolError
from longdesk.core.secrets import Secrets
from longdesk.core.text import one_line, quoted
from longdesk.executors.context import ExecutorContext
from longdesk.executors.gui import params
from longdesk.executors.gui.tables import load_job
from longdesk.executors.progress import Held, Job, Row, digest, ranges, standing

#: Rows of a table that a question for approval spells out. The rest are counted.
MOST_ROWS = 50
TABLE_FILES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")


def rows_in_words(
    job: Job, held: Mapping[str, Held], secrets: Secrets, most: int = MOST_ROWS
) -> Iterator[str]:
    """With the columns that its steps enter, or all while those are not known."""
    used = {name.casefold() for name in job.used or job.rows[0].cells}
    going = [row for row in job.rows if row.key not in held]
    yield f"{len(going):,} of its {len(job.rows):,} rows will be sent:"
    for row in going[:most]:
        cells = [f"{name}: {cell}" for name, cell in row.cells.items() if name.casefold() in used]
        cells += (f"{slot.rpartition(':')[0]} as {cell}" for slot, cell in row.forms.items())
        yield f"- {one_line(secrets.hide('; '.join(cells)), 300)}"
    if len(going) > most:
        yield f"- and {len(going) - most:,} more"
    for state, fate in (("skipped", "Left out"), ("begun", "Sent only if found missing")):
        if rows := [r.number for r in job.rows if r.key in held and held[r.key].state == state]:
            yield f"{fate}: {ranges(rows)}."


def batch_of(job: Job, journal: Journal) -> events.Batch:
    held = _held(job, journal)
    listed = json.dumps(list(map(_identity, _unsettled(job, held)))).encode()
    lines = (f"{quoted(job.path)}:", *rows_in_words(job, held, journal.secrets))
    table = journal.cleaned(job.path)
    return events.Batch(table=table, digest=journal.blobs.put([listed]), lines=lines)


def batches_of(
    contract: Contract, context: ExecutorContext, journal: Journal, ledger: Ledger
) -> list[events.Batch]:
    found = dict(ledger.agenda.held) if contract.on_screen else {}
    for path in map(context.computer.files.absolute, contract.tables or _named(contract, ledger)):
        asked = params.ForEach(table=path, steps=[params.Step(tool="wait")])
        try:
            batch = batch_of(load_job(context, asked, Place()), journal)
        except ToolError as error:
            why = f"The rows of {quoted(path)} cannot be shown: {one_line(str(error), 200)}"
            batch = events.Batch(table=path, digest=journal.blobs.put([b"[]"]), lines=(why,))
        found.setdefault(batch.table, batch)
    return list(found.values())


def _named(contract: Contract, ledger: Ledger) -> Iterable[str]:
    known = (*contract.evidence_paths, *ledger.files.copies, *ledger.files.net.results)
    tables = (path for path in known if path.lower().endswith(TABLE_FILES))
    return [path for path in tables if posixpath.basename(path) in contract.goal][:5]


@dataclass(frozen=True)
class Approval:
    journal: Journal
    batches: tuple[events.Batch, ...]
    open_ended: bool
    """It says nothing of other tables, such as those that a routine's steps are yet to make."""

    def check(self, job: Job) -> None:
        """Before any row is entered. Rows that go into a document are sent nowhere."""
        is_shown = self.journal.cleaned(job.path) in (each.table for each in self.batches)
        if not job.site or (self.open_ended and not is_shown):
            return
        blobs = (self.journal.blobs.path(each.digest).read_bytes() for each in self.batches)
        approved = {identity for blob in blobs for identity in json.loads(blob)}
        rows = _unsettled(job, _held(job, self.journal))
        if unseen := [row.number for row in rows if _identity(row) not in approved]:
            self.journal.append(events.BatchHeld(batch=batch_of(job, self.journal)))
            raise ToolError(
                f"Nothing was done: the user's approval does not cover {ranges(unseen)} of this "
                "table. Do not send them in any other way. Report it, and the user will be asked."
            )


def _identity(row: Row) -> str:
    return digest(row.key, list(row.cells))


def _held(job: Job, journal: Journal) -> dict[str, Held]:
    marks = standing(row_marks(journal)).get(job.id, {}).values()
    return {
        mark.key: Held("skipped" if mark.state in ("done", "skipped") else "begun", "")
        for mark in marks
        if mark.state != "failed"
    }


def _unsettled(job: Job, held: Mapping[str, Held]) -> list[Row]:
    return [row for row in job.rows if row.key not in held or held[row.key].state == "begun"]
