"""Gathers what an audit will most likely need, so that it takes one model call."""

from collections.abc import Sequence

from longdesk.agent.journal import Journal
from longdesk.agent.ledger import Ledger
from longdesk.agent.loop import briefs
from longdesk.agent.loop.evidence.files import ReadCheckpoint, file_readings
from longdesk.agent.loop.evidence.steps import recorded_steps
from longdesk.agent.workspace.background import Job, unsettled
from longdesk.auditors.observer import Observer
from longdesk.core.tool import Content, content_of

MAX_JOBS = 10


def gather(
    observer: Observer,
    ledger: Ledger,
    journal: Journal,
    read_checkpoint: ReadCheckpoint,
    jobs: Sequence[Job],
    confined: bool,
) -> Content:
    round, results = ledger.unaudited, []
    changes = ledger.files.changes.get(round.number, []) if round else []
    if round:
        unsure = ledger.files.unsure.get(round.number, [])
        text = briefs.write("changes", ledger, changes=changes, unsure=unsure, sizes=True)
        results.append(observer.note("changes", "Files that this round changed, as measured", text))
    if ledger.evidence.closing and len(ledger.rounds) > bool(round):
        net = ledger.files.net.listed()
        unsure = [change for each in ledger.files.unsure.values() for change in each]
        text = briefs.write("changes", ledger, changes=net, unsure=unsure, sizes=False)
        results.append(observer.note("changes", "Files that the whole run changed", text))
    results += file_readings(observer, ledger, changes, read_checkpoint, confined)
    if round:
        results += recorded_steps(observer, journal, round, changes)
    for check in ledger.evidence.checks.values():
        results.append(observer.note("check", f"The user's check `{check.command}`", check.output))
    if ledger.rounds:
        contract = ledger.rounds[-1].contract
        if "processes" in contract.evidence_views:
            results.append(observer.list_processes())
        if "screen" in contract.evidence_views or contract.on_screen:
            results.append(observer.look())
    if workers := [job for job in jobs if not job.is_service][:MAX_JOBS]:
        busy = unsettled(jobs, ledger.files.net.results)
        text = briefs.write("jobs", ledger, jobs=workers, unsettled=busy)
        results.append(observer.note("processes", "Background jobs that have not ended", text))
    return content_of(results)
