"""Gathers what an audit will most likely need, so that it takes one model call."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import PIL.Image

from longdesk.agent import briefs, events
from longdesk.agent.journal import Journal
from longdesk.agent.ledger import Ledger, Record, Round
from longdesk.agent.workspace.workspace import Workspace
from longdesk.auditors.differences import difference
from longdesk.auditors.documents import ReadRequest
from longdesk.auditors.notebook import Notebook
from longdesk.auditors.paths import quoted
from longdesk.core.errors import ToolError
from longdesk.core.tool import Content, Image, ToolResult, content_of

MAX_PATHS = 16
MAX_CHANGED = 6
MAX_EXPIRED = 6
ROOM = 24_000
"""Characters that the files share."""
MAX_SOURCES = 16
SOURCES_ROOM = 16_000
"""Apart from the rest, so that an executor cannot crowd out the files that it changed."""
MAX_EXCERPT = 10_000
MAX_COMPARED = 3
MAX_DIFFERENCE = 5000
MAX_STEP = 3000
EARLIER_FILES_FIRST = ("deleted", "modified", "renamed", "created")


def expired_records(ledger: Ledger) -> list[Record]:
    untrusted = [record for record in ledger.records.values() if record.status == "untrusted"]
    required = [record for record in untrusted if record in ledger.requirements]
    return required + [r for r in untrusted if r.kind != "requirement"][-MAX_EXPIRED:]


def gather(notebook: Notebook, ledger: Ledger, journal: Journal, workspace: Workspace) -> Content:
    round, results = ledger.unaudited, []
    changes = ledger.changes.get(round.number, []) if round else []
    if round:
        listed = sorted(changes, key=lambda change: EARLIER_FILES_FIRST.index(change.change))
        text = briefs.write("changes", ledger, changes=listed)
        results.append(notebook.note("changes", "Files that this round changed, as measured", text))
    if ledger.closing and len(ledger.rounds) > bool(round):
        results.append(notebook.note("changes", "Files that the whole run changed", _net(ledger)))
    paths = _paths(notebook, ledger, changes)
    results += _readings(notebook, paths, ROOM)
    edited = {change.path for change in changes if change.change == "modified"}
    if ledger.closing:
        edited |= {path for path in paths if ledger.net_changes.get(path) == "modified"}
    results += islice(_differences(notebook, workspace, edited), MAX_COMPARED)
    if round and round.report:
        sources = [path for path in _absolute(notebook, round.report.sources) if path not in paths]
        results += _readings(notebook, sources[:MAX_SOURCES], SOURCES_ROOM)
    if round:
        results += _steps(notebook, journal, round, changes)
    for check in ledger.checks.values():
        results.append(notebook.note("check", f"The user's check `{check.command}`", check.output))
    if ledger.rounds:
        contract = ledger.rounds[-1].contract
        if "processes" in contract.evidence_views:
            results.append(notebook.list_processes())
        if "screen" in contract.evidence_views or contract.executor == "gui":
            results.append(notebook.look())
    return content_of(results)


def _readings(notebook: Notebook, paths: list[str], room: int) -> Iterator[ToolResult]:
    """Small files come first, and leave the room that they do not need to the large."""

    def size(path: str) -> int:
        with suppress(ToolError):
            return notebook.reader.computer.files.stat(path).size
        return 0

    for done, path in enumerate(sorted(paths, key=size) if len(paths) > 2 else paths):
        result = notebook.read(path, ReadRequest(), min(MAX_EXCERPT, room // (len(paths) - done)))
        room -= len(result.text)
        yield result


def _differences(
    notebook: Notebook, workspace: Workspace, edited: set[str]
) -> Iterator[ToolResult]:
    for request, sight in list(notebook.sights.values()):
        now = sight.fingerprints[0]
        if (
            sight.is_error
            or not sight.reading.lines
            or notebook.secrets.hide(now.path) not in edited
        ):
            continue
        if now.kind == "file" and (earlier := workspace.earlier_version(now.path)):
            after, before = earlier
            since = f"round {after}" if after else "the run began"
            with suppress(ToolError):
                name, copy = now.path.rpartition("/")[2], workspace.copies.path(now.digest)
                text = difference(notebook.reader, name, before, copy, MAX_DIFFERENCE)
                subject = f"Lines removed (-) and added (+) since {since}, in {now.path}"
                yield notebook.note_sight("changes", subject, text, request, sight)


def _paths(notebook: Notebook, ledger: Ledger, changes: list[events.FileChange]) -> list[str]:
    round = ledger.unaudited
    made = [change.path for change in changes if change.change != "deleted"]
    records = expired_records(ledger)
    if ledger.closing:
        records = [record for record in ledger.requirements if not record.happened] + records
        if not round:
            made = [path for path, how in ledger.net_changes.items() if how != "deleted"]
    wanted = [
        *(round.contract.evidence_paths if round else ()),
        *sorted(made, key=lambda path: ("/." in path, path.count("/")))[:MAX_CHANGED],
        *(each.path for record in records for each in record.proof.fingerprints),
    ]
    return _absolute(notebook, wanted)[:MAX_PATHS]


def _absolute(notebook: Notebook, wanted: list[str]) -> list[str]:
    """Each once. A database's log is read with the database."""
    paths = []
    for path in wanted:
        with suppress(ToolError):
            paths.append(notebook.reader.computer.files.absolute(path))
    return [path for path in dict.fromkeys(paths) if not path.endswith("-wal")]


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


def _steps(
    notebook: Notebook, journal: Journal, round: Round, changes: list[events.FileChange]
) -> Iterator[ToolResult]:
    """The harness's own record of the steps that the report points at, or that were cut short."""
    if round.report and not round.report.steps:
        return
    calls: dict[int, events.ToolCalled] = {}
    returns: dict[int, tuple[float, events.ToolReturned]] = {}
    began = journal.query("SELECT max(seq) FROM events WHERE kind = 'execution_started'")[0][0]
    for entry in journal.entries(began, ("tool_called", "tool_returned")):
        event = entry.event
        if isinstance(event, events.ToolCalled) and event.episode == round.episode:
            calls[event.step] = event
        elif isinstance(event, events.ToolReturned) and event.episode == round.episode:
            returns[event.step] = entry.time, event
    steps = sorted(set(round.report.steps)) if round.report else sorted(calls)[-2:]
    for step in steps:
        if step not in calls or calls[step].tool == "report":
            continue
        text = f"{calls[step].tool} {briefs.clip(str(calls[step].arguments), MAX_STEP)}\n"
        images: list[Image] = []
        if step in returns:
            when, returned = returns[step]
            later = [quoted(change.path) for change in changes if change.time > when][:10]
            text += _quoted_output(returned.text)
            text += f"\nSteps that followed: {max(calls) - step - bool(round.report)}. "
            text += f"Files changed after it: {', '.join(later) or 'none'}."
            images = [_stored_image(journal, name) for name in returned.images[-1:]]
        else:
            text += "It was cut short, so it may or may not have taken effect."
        yield notebook.note("step", f"The executor's step {step}, as recorded", text, images)


def _quoted_output(text: str) -> str:
    if len(text) > MAX_STEP:
        text = f"{text[: MAX_STEP // 3]}\n[…]\n{text[-2 * MAX_STEP // 3 :]}"
    return "\n".join(f"| {line}" for line in text.splitlines())


def _stored_image(journal: Journal, name: str) -> Image:
    path = journal.blobs.path(name)
    with PIL.Image.open(path) as picture:
        png = picture.format == "PNG"
        return Image(path.read_bytes(), "image/png" if png else "image/jpeg", *picture.size)
