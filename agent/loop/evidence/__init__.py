"""Gathers what an audit will most likely need, so that it takes one model call.

A second call costs about as much as 20,000 characters of evidence, which sets how much is shown.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from longdesk.agent.ledger import Ledger
from longdesk.agent.loop import briefs
from longdesk.agent.loop.evidence import submissions
from longdesk.agent.loop.evidence.files import file_readings
from longdesk.agent.loop.evidence.steps import Steps
from longdesk.agent.loop.verdicts import asked_about
from longdesk.agent.workspace.background import Job, unsettled
from longdesk.auditors.observer import Observer
from longdesk.auditors.screen import Look
from longdesk.core.errors import ToolError
from longdesk.core.text import one_line, quoted
from longdesk.core.tool import Content, ToolResult, content_of
from longdesk.executors.surroundings import state

MAX_JOBS = MAX_UNSAVED = 10


def gather(
    observer: Observer,
    ledger: Ledger,
    steps: Steps,
    jobs: Sequence[Job],
    settings: Sequence[str],
    confined: bool,
) -> Content:
    results: list[ToolResult] = []
    if observer.computer.has_shell:
        results += [*_changes(observer, ledger), *file_readings(observer, ledger, steps, confined)]
    if settings:
        subject, text = (
            "Apps' settings files written in this round",
            "\n".join(map(quoted, settings)),
        )
        results.append(observer.note("changes", subject, text, present=False))
    results += [*steps.pointed_at(), *_submissions(observer, ledger)]
    for check in ledger.evidence.checks.values():
        results.append(observer.note("check", f"The user's check `{check.command}`", check.output))
    results += [*_views(observer, ledger, steps), *_unsaved(observer, ledger)]
    if workers := [job for job in jobs if not job.is_service][:MAX_JOBS]:
        busy = unsettled(jobs, ledger.files.net.results)
        text = briefs.write("jobs", ledger, jobs=workers, unsettled=busy)
        results.append(observer.note("processes", "Background jobs that have not ended", text))
    return content_of(results)


def records(ledger: Ledger) -> dict[str, Callable[[], bytes]]:
    """What the harness has recorded, by the paths at which `read_file` offers it."""
    sent = submissions.submissions(ledger)
    return {submissions.TABLE: lambda: submissions.as_table(sent)} if sent else {}


def _submissions(observer: Observer, ledger: Ledger) -> Iterator[ToolResult]:
    round, sent = ledger.unaudited, submissions.submissions(ledger)
    on_screen = round and round.contract.on_screen
    if (sent and (ledger.evidence.closing or on_screen)) or (on_screen and _is_browsing(observer)):
        text = submissions.summary(sent, submissions.gaps(ledger), ledger.task)
        yield observer.note("step", "What web pages submitted, and the servers' answers", text)


def _is_browsing(observer: Observer) -> bool:
    """Then it tells much that nothing was submitted."""
    with suppress(ToolError):
        return any("chrom" in it.app.lower() for it in observer.computer.screen().windows())
    return False


def _changes(observer: Observer, ledger: Ledger) -> Iterator[ToolResult]:
    if round := ledger.unaudited:
        changes = ledger.files.changes.get(round.number, [])
        unsure = ledger.files.unsure.get(round.number, [])
        text = briefs.write("changes", ledger, changes=changes, unsure=unsure, sizes=True)
        yield observer.note("changes", "Files that this round changed, as measured", text)
    if ledger.evidence.closing and len(ledger.rounds) > bool(round):
        net = ledger.files.net.listed()
        unsure = [change for each in ledger.files.unsure.values() for change in each]
        text = briefs.write("changes", ledger, changes=net, unsure=unsure, sizes=False)
        yield observer.note("changes", "Files that the whole run changed", text)


def _unsaved(observer: Observer, ledger: Ledger) -> Iterator[ToolResult]:
    """LibreOffice is asked. Other apps say so in their titles."""
    lines = []
    with suppress(ToolError):
        found = observer.computer.office.documents()
        lines = [state(each) for each in found.documents if each.unsaved][:MAX_UNSAVED]
        lines += [f"{quoted(title)} (too busy to say)" for title in found.busy[:MAX_UNSAVED]]
    with suppress(ToolError):
        if any(round.contract.on_screen for round in ledger.rounds):
            titles = [window.title for window in observer.computer.screen().windows()]
            lines += [one_line(it) for it in titles if it.startswith(("*", "•", "●"))][:MAX_UNSAVED]
    if lines:
        yield observer.note("screen", "Open documents with unsaved changes", "\n".join(lines))


def _views(observer: Observer, ledger: Ledger, steps: Steps) -> Iterator[ToolResult]:
    """Where work on the screen has left other traces, a picture of it adds little."""
    if not ledger.rounds:
        return
    round = ledger.rounds[-1]
    if "processes" in round.contract.evidence_views:
        yield observer.list_processes()
    left_traces = round.report and (
        steps.last_is_pictured or ledger.files.changes.get(round.number) or round.submissions
    )
    shown = [id for id in asked_about(ledger) if ledger.records[id].proof.on_screen]
    needed = shown and not steps.last_is_pictured
    asked = "screen" in round.contract.evidence_views
    if asked or needed or (round.contract.on_screen and not left_traces):
        yield observer.look(Look())
    elif round.contract.on_screen and observer.computer.has_windows:
        yield observer.list_windows()
