"""Gathers what an audit will most likely need, so that it takes one model call."""

from longdesk.agent import briefs
from longdesk.agent.evidence.files import file_readings
from longdesk.agent.evidence.steps import recorded_steps
from longdesk.agent.journal import Journal
from longdesk.agent.ledger import Ledger
from longdesk.agent.workspace.workspace import Workspace
from longdesk.auditors.notebook import Notebook
from longdesk.auditors.paths import quoted
from longdesk.core.tool import Content, content_of

EARLIER_FILES_FIRST = ("deleted", "modified", "renamed", "created")


def gather(notebook: Notebook, ledger: Ledger, journal: Journal, workspace: Workspace) -> Content:
    round, results = ledger.unaudited, []
    changes = ledger.changes.get(round.number, []) if round else []
    if round:
        listed = sorted(changes, key=lambda change: EARLIER_FILES_FIRST.index(change.change))
        text = briefs.write("changes", ledger, changes=listed)
        results.append(notebook.note("changes", "Files that this round changed, as measured", text))
    if ledger.closing and len(ledger.rounds) > bool(round):
        results.append(notebook.note("changes", "Files that the whole run changed", _net(ledger)))
    results += file_readings(notebook, ledger, workspace, changes)
    if round:
        results += recorded_steps(notebook, journal, round, changes)
    for check in ledger.checks.values():
        results.append(notebook.note("check", f"The user's check `{check.command}`", check.output))
    if ledger.rounds:
        contract = ledger.rounds[-1].contract
        if "processes" in contract.evidence_views:
            results.append(notebook.list_processes())
        if "screen" in contract.evidence_views or contract.executor == "gui":
            results.append(notebook.look())
    return content_of(results)


def _net(ledger: Ledger) -> str:
    lines = sorted(
        f"- renamed {quoted(how[0])} to {quoted(path)}"
        if isinstance(how, tuple)
        else f"- {how} {quoted(path)}"
        for path, how in ledger.net_changes.items()
    )
    lines.sort(key=lambda line: line.startswith("- created"))
    more = [f"- and {len(lines) - 40} more"] * (len(lines) > 40)
    return "\n".join(lines[:40] + more) or "None."
