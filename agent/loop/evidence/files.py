"""Which files and queries an audit is shown unasked."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from longdesk.agent.ledger import Ledger
from longdesk.agent.ledger.files import Origin
from longdesk.agent.ledger.records import Record
from longdesk.agent.loop.evidence.excerpts import Excerpts
from longdesk.agent.loop.evidence.steps import Steps
from longdesk.agent.loop.verdicts import all_that_is_asked
from longdesk.agent.workspace.authorship import is_named
from longdesk.auditors.observer import Observer, subject_of
from longdesk.core.errors import ToolError
from longdesk.core.query import ORIGINAL
from longdesk.core.text import first_of, quoted
from longdesk.core.tool import ToolResult
from longdesk.documents.paths import SQLITE_HEADER, PathReading
from longdesk.documents.tool import ReadVersion
from longdesk.documents.wildcards import fixed_part, matching

MAX_PATHS = 16
MAX_CHANGED = 6
MAX_EXPIRED = 6
MAX_COMPARED = 12
MAX_QUERIES = 8
SMALL_FOLDER = 12
FEW_FILES = 5
FOR_PEOPLE = re.compile(r"/Downloads/|\.(xls.?|doc.?|ppt.?|od[stpg]|pdf|csv|png|jpe?g)$", re.I)
"""Any other file that changed while pages were submitted is taken for a web app's own store."""

# In characters. Sources have a room of their own, so that an executor cannot crowd out its changes.
ROOM = 14_000
SOURCES_ROOM = 9000
CONTENTS_ROOM = 3000
DIFFERENCES_ROOM, MAX_DIFFERENCE, MIN_DIFFERENCE = 7000, 4000, 600
MAX_ANSWER = 1500


def expired_records(ledger: Ledger) -> list[Record]:
    """What needed a screen or a step waits for the closing audit, unless its files have changed."""
    changed = {change.path for change in ledger.files.changes.get(len(ledger.rounds), ())}
    untrusted = [record for record in ledger.records.values() if record.status == "untrusted"]
    untrusted = [record for record in untrusted if not _may_wait(record, changed)]
    required = [record for record in untrusted if record in ledger.records.requirements]
    return required + [r for r in untrusted if r.kind != "requirement"][-MAX_EXPIRED:]


def _may_wait(record: Record, changed: set[str]) -> bool:
    return record.proof.fleeting and changed.isdisjoint(it.path for it in record.proof.fingerprints)


def file_readings(
    observer: Observer, ledger: Ledger, steps: Steps, confined: bool
) -> Iterator[ToolResult]:
    round, words, records = ledger.unaudited, all_that_is_asked(ledger), expired_records(ledger)
    if ledger.evidence.closing:
        records = [*ledger.records.open_requirements, *records]
    named = _meant(observer, round.contract.evidence_paths if round else ())
    sources = _meant(observer, round.report.sources[:MAX_PATHS] if round and round.report else ())
    unasked = partial(_without_apps_own, observer, ledger, named + sources)
    edited = list(islice(unasked(all_edited := _edited(ledger)), MAX_COMPARED))
    differences = dict(_differences(observer, ledger, edited))
    cited = [path for record in records for path in _rested_on(record)]
    made = islice(unasked(_made(ledger)[:MAX_PATHS]), MAX_CHANGED)
    paths = list(dict.fromkeys([*named, *made, *unasked(cited)]))[:MAX_PATHS]
    compared = {path for path, (_, found) in differences.items() if not found.is_error}
    excerpts = Excerpts(observer, words, ledger.files.net.results.keys() - compared, compared)
    yield from excerpts.of(paths, ROOM)
    for path, (asked, found) in differences.items():
        yield excerpts.difference(path, subject_of(asked), found)
    if left := [path for path in all_edited if path not in edited]:
        text = first_of(list(map(quoted, left)), FEW_FILES)
        yield observer.note("changes", "Edited, but not compared unasked", text, present=False)
    yield from _queries(observer, ledger, records, steps)
    if round:
        read = [
            *sources,
            *(it for it in unasked(steps.files_read()[:MAX_PATHS]) if excerpts.size(it)),
        ]
        yield from excerpts.of(list(dict.fromkeys(read))[:MAX_PATHS], SOURCES_ROOM)
        # On the user's own machine, a file is sent to a model only if some role has named it.
        given = _absolute(observer, ledger.files.copies[:SMALL_FOLDER])
        inputs = [path for path in given if is_named(path, words)]
        nearby = [*inputs, *_contents(observer, (sources + named) * confined)]
        # What an earlier audit had and did not cite is unlikely to be needed now.
        proofs = (record.proof for record in ledger.records.values())
        idle = ledger.evidence.judged - {each.path for it in proofs for each in it.fingerprints}
        nearby = list(unasked(path for path in nearby if path not in idle))
        yield from excerpts.as_room_allows(nearby, CONTENTS_ROOM)


def _rested_on(record: Record) -> list[str]:
    """A folder stands for its files if there are many, since a few of them would prove nothing."""
    paths = list(dict.fromkeys(each.path for each in record.proof.readings))
    counts = Counter(map(posixpath.dirname, paths))
    crowded = {folder for folder in paths if counts[folder] > FEW_FILES}
    return [path for path in paths if path in counts or posixpath.dirname(path) not in crowded]


def _differences(
    observer: Observer, ledger: Ledger, edited: list[str]
) -> Iterator[tuple[str, tuple[ReadVersion, PathReading]]]:
    room = DIFFERENCES_ROOM
    for done, path in enumerate(edited):
        share = min(MAX_DIFFERENCE, max(MIN_DIFFERENCE, room // (len(edited) - done)))
        for version in _versions(ledger, path):
            asked = ReadVersion(path=path, version=version, compare=True)
            if not (found := observer.attempt(asked, share)).is_error:
                break
        room -= len(found.reading.text)
        yield path, (asked, found)


def _versions(ledger: Ledger, path: str) -> list[str]:
    """What to compare with: in a closing audit the original, else the state before this round."""
    round = ledger.unaudited
    before = str(round.follows) if round and round.follows else ORIGINAL
    was_there = ledger.files.net.results.get(path) != Origin("") or path in ledger.files.net.vacated
    if not was_there:
        return [before]
    return list(
        dict.fromkeys([ORIGINAL, before] if ledger.evidence.closing else [before, ORIGINAL])
    )


def _queries(
    observer: Observer, ledger: Ledger, records: list[Record], steps: Steps
) -> Iterator[ToolResult]:
    """Those that proofs rest on, and those that the report proposes."""
    queries = [each.query for record in records for each in record.proof.queries]
    if (round := ledger.unaudited) and round.report:
        queries = [*round.report.queries, *queries]
    asked = [*(ReadVersion(**dict(query)) for query in queries), *steps.readings_pointed_at()]
    for one in list({each.model_dump_json(): each for each in asked}.values())[:MAX_QUERIES]:
        # A plain reading comes with the executor's other sources.
        if one != ReadVersion(path=one.path):
            yield observer.read(one, MAX_ANSWER)


def _contents(observer: Observer, folders: list[str]) -> Iterator[str]:
    for folder in dict.fromkeys(folders):
        with suppress(ToolError):
            if observer.files.stat(folder).kind == "folder":
                listing = observer.files.listing(folder, limit=SMALL_FOLDER)
                paths = [entry.path for entry in listing.entries if listing.total <= SMALL_FOLDER]
                yield from (path for path in paths if not posixpath.basename(path).startswith("."))


def _made(ledger: Ledger) -> list[str]:
    """The files that the round has left new or changed, those that a person would want first."""
    round, results = ledger.unaudited, ledger.files.net.results
    changes = ledger.files.changes.get(round.number, []) if round else []
    made = [change.path for change in changes if change.change != "deleted"]
    moved = {change.path for change in changes if change.old_path and not change.edited}
    if ledger.evidence.closing:
        made = [*made, *_edited(ledger)] if round else list(results)
        moved = {path for path, origin in results.items() if origin.path and not origin.edited}
    made = [path for path in dict.fromkeys(made) if not path.endswith("/")]
    return sorted(made, key=lambda path: ("/." in path, path in moved, path.count("/")))


def _edited(ledger: Ledger) -> list[str]:
    """The earlier files whose content has changed, under whatever names they have now."""
    round, net = ledger.unaudited, ledger.files.net
    changes = ledger.files.changes.get(round.number, []) if round else []
    edited = {change.path for change in changes if change.change == "modified" or change.edited}
    if ledger.evidence.closing:
        edited |= {path for path in net.vacated if net.results.get(path) == Origin("")}
        edited |= {path for path, origin in net.results.items() if origin.edited and origin.path}
    files = (path for path in edited if path in net.results and not path.endswith("/"))
    return sorted(files, key=lambda path: ("/." in path, path))


def _without_apps_own(
    observer: Observer, ledger: Ledger, named: list[str], paths: Iterable[str]
) -> Iterator[str]:
    """An app's own database holds its users' secrets, so somebody must have named it."""
    words = all_that_is_asked(ledger)
    submitting = (round.number for round in ledger.rounds if round.submissions)
    served = {it.path for number in submitting for it in ledger.files.changes.get(number, ())}
    for path in _absolute(observer, paths):
        stored = path in served and not (FOR_PEOPLE.search(path) or path in ledger.files.copies)
        if path in named or is_named(path, words) or not (stored or _is_database(observer, path)):
            yield path


def _is_database(observer: Observer, path: str) -> bool:
    with suppress(ToolError):
        return observer.files.starts_with(path, SQLITE_HEADER)
    return False


def _meant(observer: Observer, wanted: Iterable[str]) -> list[str]:
    """A path with a star stands for its files if they are few, and else for their folder."""
    paths = []
    for path in _absolute(observer, wanted):
        found = []
        with suppress(ToolError):
            found = matching(observer.files, path).files
        paths += found if 0 < len(found) <= FEW_FILES else [fixed_part(path)]
    return paths


def _absolute(observer: Observer, wanted: Iterable[str]) -> list[str]:
    """Each once. A database's logs are read with the database."""
    paths = []
    for path in wanted:
        with suppress(ToolError):
            paths.append(observer.files.absolute(path))
    return [path for path in dict.fromkeys(paths) if not path.endswith(("-wal", "-shm"))]
