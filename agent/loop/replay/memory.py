"""Keeps a routine's runs from sending a row twice, also runs that overlap."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing

from longdesk.agent.journal import Journal, events
from longdesk.agent.journal.routine import BoundRoutine
from longdesk.agent.journal.sent import Sending, SentRows
from longdesk.agent.loop.replay.record import SentRecord, lasting_site
from longdesk.agent.loop.replay.whole import EVERYTHING, as_one_row
from longdesk.agent.loop.rows import row_marks
from longdesk.agent.settings import RunOptions
from longdesk.executors.progress import Held, Job, RowMark, standing


def note_proved(
    journal: Journal, options: RunOptions, name: str, irreversible: bool, occasion: str = ""
) -> None:
    """For a run whose closing audit has passed."""
    marks = [mark for job in standing(row_marks(journal)).values() for mark in job.values()]
    # The run is done, so whatever `for_each` did not finish may have gone in by hand.
    rows = [
        (it.likeness, it.site, "proved" if it.state == "done" else "stopped")
        for it in marks
        if it.state != "skipped"
    ]
    rows += [(as_one_row(journal, occasion), EVERYTHING, "proved")] if occasion else []
    sites = {site for _, site, _ in rows}
    lasting = {site: lasting_site(site, options, irreversible=irreversible) for site in sites}
    if rows := [row for row in rows if lasting[row[1]]]:
        with closing(SentRows(journal.folder.parent.parent, name)) as sent, sent.transaction():
            for likeness, site, state in rows:
                sent.mark(journal.folder.name, likeness, lasting[site], state)
            sent.release(journal.folder.name)


class RowMemory:
    def __init__(
        self,
        journal: Journal,
        routine: BoundRoutine,
        options: RunOptions,
        check_stop: Callable[[], None],
    ) -> None:
        self.record = record = SentRecord(journal, routine, options, check_stop)
        self._loose = False
        self._journal, self._run, self._sent = record.journal, record.run, record.sent

    def close(self) -> None:
        self._sent.close()

    def loosen(self) -> None:
        """A model is about to work, which could enter any row by hand."""
        self._loose = True
        if self._sent.path.exists():
            self._sent.loosen(self._run)

    def mark(self, mark: RowMark) -> None:
        if mark.state != "skipped" and (site := self.record.site(mark.site)):
            self._sent.mark(self._run, mark.likeness, site, mark.state)

    def held(self, job: Job) -> dict[str, Held]:
        """As things stand, with nothing claimed."""
        return self._held(job, self._sendings(job) if self.record.site(job.site) else {})

    def claim(self, job: Job) -> dict[str, Held]:
        """All of its rows or none, so that two runs never wait for each other."""
        self._note_table(job)
        if not self.record.site(job.site):
            return self.held(job)
        while isinstance(answer := self._try(job), str):
            self.record.await_end(answer)
        return answer

    def _try(self, job: Job) -> dict[str, Held] | str:
        """Or the run that is in the way."""
        sent, site = self._sent, self.record.site(job.site)
        with sent.transaction():
            for run in sent.holders():
                if run != self._run and not self.record.is_live(run):
                    sent.release(run)
            sendings = self._sendings(job)
            for each in (each for its in sendings.values() for each in its):
                if each.held and each.run != self._run:
                    return each.run
            held = self._held(job, sendings)
            sent.add_shape(self._journal.cleaned(job.used))
            for row in job.rows:
                if not (row.key in held and held[row.key].proved):
                    sent.reserve(self._run, job.likenesses[row.key], site)
            if self._loose:
                sent.loosen(self._run)
        return held

    def _sendings(self, job: Job) -> dict[str, list[Sending]]:
        """An earlier version of the routine may have entered other columns."""
        keys = [job.keys_by(shape) for shape in self._sent.shapes()]
        return {
            row.key: self._sent.alike(job.likenesses[row.key], [its[at] for its in keys])
            for at, row in enumerate(job.rows)
        }

    def _held(self, job: Job, sendings: Mapping[str, Sequence[Sending]]) -> dict[str, Held]:
        held, firsts, resend = {}, dict[str, int](), self.record.routine.resend
        site = self.record.site(job.site)
        for row in job.rows:
            first = firsts.setdefault(row.key.partition("-")[0], row.number)
            earlier = sendings.get(row.key, ())
            if wanted := resend == "all" or row.number in resend:
                earlier = self.record.despite_resend(earlier)
            why = self._why(earlier, site)
            if not (why or wanted) and job.site and first != row.number:
                why = Held("skipped", f"the same in every cell as row {first} of this table")
            if why:
                held[row.key] = why
        return held

    def _why(self, earlier: Iterable[Sending], site: str) -> Held | None:
        doubts = []
        for it in earlier:
            own = it.run == self._run
            run = "this run" if own else f"run {it.run}"
            if own and not it.exact:  # Rows of one table that differ at all are two rows.
                continue
            if it.state == "proved" and it.exact and it.site == site:
                return Held("skipped", f"sent by {run}, and proved by its audit", proved=True)
            if it.state == "proved" and it.exact:
                doubts.append(f"sent by {run}, but to {it.site}")
            elif it.state == "proved":
                doubts.append(f"{run} sent the same values, from a row that differs elsewhere")
            elif it.state in ("begun", "stopped", "done"):
                doubts.append(f"perhaps sent by {run}, and never proved")
            elif it.loose and not own:
                doubts.append(f"perhaps entered by hand in {run}")
        return Held("begun", doubts[0]) if doubts else None

    def _note_table(self, job: Job) -> None:
        """For the user's table of rows, which also has those that were never begun."""
        rows = [[row.number, list(row.cells.values())] for row in job.rows]
        columns, rows = self._journal.cleaned([list(job.rows[0].cells), rows])
        table = {"columns": columns, "rows": rows, "keys": [row.key for row in job.rows]}
        digest = self._journal.blobs.put([json.dumps(table).encode()])
        self._journal.append(events.TableRead(table=job.path, job=job.id, digest=digest))
