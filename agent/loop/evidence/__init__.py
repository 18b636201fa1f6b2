"""Gathers what an audit will most likely need, so that it takes one model call."""

from longdesk.agent.journal import Journal
from longdesk.agent.ledger import Ledger
from longdesk.agent.loop import briefs
from longdesk.agent.loop.evidence.files import file_readings
from longdesk.agent.loop.evidence.steps import recorded_steps
from longdesk.agent.workspace.workspace import Workspace
from longdesk.auditors.notebook import Notebook
from longdesk.core.tool import Content, content_of

MAX_JOBS = 10


def gather(notebook: Notebook, ledger: Ledger, journal: Journal, workspace: Workspace) -> Content:
    round, results = ledger.unaudited, []
    changes = ledger.files.changes.get(round.number, []) if round else []
    if round:
        unsure = ledger.files.unsure.get(round.number, [])
        text = briefs.write("changes", ledger, changes=changes, unsure=unsure, sizes=True)
        results.append(notebook.note("changes", "Files that this round changed, as measured", text))
    if ledger.evidence.closing and len(ledger.rounds) > bool(round):
        net = ledger.files.net.listed()
        unsure = [change for each in ledger.files.unsure.values() for change in each]
        text = briefs.write("changes", ledger, changes=net, unsure=unsure, sizes=False)
        results.append(notebook.note("changes", "Files that the whole run changed", text))
    results += file_readings(notebook, ledger, workspace, changes)
    if round:
        results += recorded_steps(notebook, journal, round, changes)
    for check in ledger.evidence.checks.values():
        results.append(notebook.note("check", f"The user's check `{check.command}`", check.output))
    if ledger.rounds:
        contract = ledger.rounds[-1].contract
        if "processes" in contract.evidence_views:
            results.append(notebook.list_processes())
        if "screen" in contract.evidence_views or contract.on_screen:
            results.append(notebook.look())
    if ledger.evidence.closing and (
        jobs := [job for job in workspace.jobs() if not job.is_service]
    ):
        text = briefs.write("jobs", ledger, jobs=jobs[:MAX_JOBS], unsettled=workspace.unsettled())
        results.append(notebook.note("processes", "Background jobs that have not ended", text))
    return content_of(results)
