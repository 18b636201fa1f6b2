"""Which files an audit is shown unasked, and how much of each."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from longdesk.agent.journal import events
from longdesk.agent.ledger import Ledger
from longdesk.agent.ledger.files import Origin
from longdesk.agent.ledger.records import Record
from longdesk.agent.workspace.workspace import Workspace
from longdesk.auditors.differences import difference
from longdesk.auditors.documents import ReadRequest
from longdesk.auditors.notebook import Notebook
from longdesk.core.errors import ToolError
from longdesk.core.tool import ToolResult

MAX_PATHS = 16
MAX_CHANGED = 6
MAX_EXPIRED = 6
MAX_COMPARED = 3
SMALL_FOLDER = 12
SMALL_FILE_BYTES = 100_000
MAX_CONTENTS = 24

# In characters. Sources have a room of their own, so that an executor cannot crowd out its changes.
ROOM = 24_000
SOURCES_ROOM = 16_000
CONTENTS_ROOM = 8000
MAX_EXCERPT = 10_000
MAX_DIFFERENCE = 5000


def expired_records(ledger: Ledger) -> list[Record]:
    untrusted = [record for record in ledger.records.values() if record.status == "untrusted"]
    required = [record for record in untrusted if record in ledger.records.requirements]
    return required + [r for r in untrusted if r.kind != "requirement"][-MAX_EXPIRED:]


def file_readings(
    notebook: Notebook, ledger: Ledger, workspace: Workspace, changes: list[events.FileChange]
) -> Iterator[ToolResult]:
    paths = _paths(notebook, ledger, changes)
    yield from _readings(notebook, paths, ROOM)
    edited = {change.path for change in changes if change.change == "modified" or change.edited}
    if ledger.evidence.closing:
        edited |= _edited(ledger)
    yield from islice(_differences(notebook, workspace, edited), MAX_COMPARED)
    if not (round := ledger.unaudited):
        return
    sources = _absolute(notebook, round.report.sources[:MAX_PATHS] if round.report else [])
    yield from _readings(notebook, [path for path in sources if path not in paths], SOURCES_ROOM)
    # On the user's own machine, a file is sent to a model only if some role has named it.
    if workspace.machine.abilities.confined:
        named = sources + _absolute(notebook, round.contract.evidence_paths)
        yield from _contents(notebook, named)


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


def _contents(notebook: Notebook, named: list[str]) -> Iterator[ToolResult]:
    """What the small folders among these hold: each entry whole, or not at all."""
    seen = {sight.fingerprints[0].path: sight for _, sight in notebook.sights.values()}
    entries = [
        posixpath.join(path, name)
        for path in dict.fromkeys(map(notebook.secrets.reveal, named))
        if path in seen and seen[path].fingerprints[0].kind == "folder"
        if len(seen[path].reading.lines) <= SMALL_FOLDER
        for name in seen[path].reading.lines
        if not name.startswith(".")
    ]
    sights = {}
    for path in [path for path in entries if path not in seen][:MAX_CONTENTS]:
        with suppress(ToolError):
            if notebook.reader.computer.files.stat(path).size <= SMALL_FILE_BYTES:
                sights[path] = notebook.reader.read(path, ReadRequest())
    room = CONTENTS_ROOM
    for path, sight in sorted(sights.items(), key=lambda item: len(item[1].reading.text)):
        if not sight.reading.images and (room := room - len(sight.reading.text)) >= 0:
            yield notebook.note_sight("path", path, sight.reading.text, ReadRequest(), sight)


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
    moved = {change.path for change in changes if change.old_path and not change.edited}
    records = expired_records(ledger)
    if ledger.evidence.closing:
        records = [
            record for record in ledger.records.requirements if not record.happened
        ] + records
        results, edited = ledger.files.net.results, _edited(ledger)
        made = [*made, *sorted(edited)] if round else list(results)
        moved = {path for path, origin in results.items() if origin.path} - edited
    made = [path for path in dict.fromkeys(made) if not path.endswith("/")]
    wanted = [
        *(round.contract.evidence_paths if round else ()),
        *sorted(made, key=lambda path: ("/." in path, path in moved, path.count("/")))[
            :MAX_CHANGED
        ],
        *(each.path for record in records for each in record.proof.fingerprints),
    ]
    return _absolute(notebook, wanted)[:MAX_PATHS]


def _edited(ledger: Ledger) -> set[str]:
    """The earlier files whose content the run has changed, under whatever names they have now."""
    net = ledger.files.net
    made_anew = {path for path in net.vacated if net.results.get(path) == Origin("")}
    return made_anew | {path for path, origin in net.results.items() if origin.edited}


def _absolute(notebook: Notebook, wanted: list[str]) -> list[str]:
    """Each once. A database's log is read with the database."""
    paths = []
    for path in wanted:
        with suppress(ToolError):
            paths.append(notebook.reader.computer.files.absolute(path))
    return [path for path in dict.fromkeys(paths) if not path.endswith("-wal")]
