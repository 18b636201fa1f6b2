"""Reads a guest path, and notes exactly which state of it was read."""

import posixpath
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from longdesk.core.audit import Computation, Fingerprint
from longdesk.core.blobs import BlobStore
from longdesk.core.conventions import UNSAID, Writing
from longdesk.core.errors import GuestFault, ToolError
from longdesk.core.query import MAX_ALSO, ORIGINAL, Query, when
from longdesk.core.text import counted, first_of, one_line, quoted
from longdesk.core.tool import Image, ToolResult
from longdesk.core.vision import Vision
from longdesk.documents import MAX_BYTES, Reading, ReadRequest, Source, read_document, tables
from longdesk.documents.differences import difference
from longdesk.documents.limits import DEFAULT_LIMIT, MAX_JOINED_BYTES
from longdesk.documents.tool import ReadFile, ReadVersion
from longdesk.documents.wildcards import Matches, is_pattern, matching
from longdesk.vm.computer.files import ReadOnlyFiles, Stat

SQLITE_HEADER = b"SQLite format 3\0"
KEPT_OF_ANSWER = 4000
COPIED_ONCE_BYTES = 2**20
TABLE_NAME = re.compile(r"\.(csv|tsv|xls[xmb]?|ods|jsonl?)$", re.I)
"""No database, which may be an app's own and so must be named."""
LEAST_ENTRIES = 30
"""Of a folder, however little room there is."""
# For several files in one reading: characters of each, pictures in all, and the time to stop.
LEAST_SHARE, MOST_PICTURES, BATCH_S = 1500, 10, 60
LAST_FEW = 3
"""Files that are read although the room is used up, since a further turn would cost more."""
SMALLER_PICTURE = 1100
"""Tokens of a picture that is one of many."""
Earlier = Callable[[str, str], Iterable[bytes] | None]
"""A path's content in a version, or None if it did not exist. Raises `ToolError` if unknown."""


@dataclass(frozen=True)
class PathReading:
    reading: Reading
    fingerprints: tuple[Fingerprint, ...] = ()
    """Of the present state alone. The path's own comes first."""
    is_error: bool = False
    computation: Computation | None = None
    of_record: bool = False
    """It rests on a record of the harness's, which the next execution makes stale."""

    def saying(self, text: str) -> "PathReading":
        return replace(self, reading=replace(self.reading, text=text))


@dataclass(frozen=True)
class Copy:
    """A guest's file on the host."""

    file: Path
    log: Path | None
    """A database keeps its latest changes beside it."""
    fingerprints: tuple[Fingerprint, ...] = ()

    def table(self, name: str, version: str = "", writing: Writing = UNSAID) -> tables.TableFile:
        return tables.TableFile(self.file, name, self.log, version, writing=writing)


def _no_versions(version: str, path: str) -> None:
    raise ToolError("Earlier versions cannot be read here.")


@dataclass(frozen=True)
class PathReader:
    files: ReadOnlyFiles
    copies: BlobStore
    """Keeps the very bytes that were read."""
    vision: Vision = field(default_factory=Vision)
    check: Callable[[], None] = lambda: None
    earlier: Earlier = _no_versions
    records: Mapping[str, Callable[[], bytes]] = field(default_factory=dict)
    """The harness's own, which are read as if they were files at these paths."""
    writing: Writing = UNSAID
    _fetched: dict[str, Fingerprint] = field(default_factory=dict)

    def with_smaller_pictures(self) -> "PathReader":
        tokens = min(self.vision.max_tokens, SMALLER_PICTURE)
        return replace(self, vision=replace(self.vision, max_tokens=tokens))

    def answer(self, asked: ReadFile) -> ToolResult:
        found = self.see(asked)
        return ToolResult(found.reading.text, found.reading.images, found.is_error)

    def see(self, asked: ReadFile, limit: int = DEFAULT_LIMIT) -> PathReading:
        """Whatever `read_file` can be asked."""
        asked = ReadVersion(**dict(asked))
        path, request, version = self.files.absolute(asked.path), asked.request, asked.version
        if asked.sql is not None:
            query = Query(**asked.model_dump(include=set(Query.model_fields)))
            return self.compute(query, limit)
        if asked.also or is_pattern(self.files, path):
            if version or asked.compare or asked.checksum:
                raise ToolError("`version`, `compare` and `checksum` take one path at a time.")
            return self.several([path, *map(self.files.absolute, asked.also)], request, 2 * limit)
        if asked.compare:
            return self.compare(path, version or ORIGINAL, limit)
        if version:
            copy = self._earlier_copy(path, version)
            if asked.checksum:
                return PathReading(Reading(f"SHA-256 {copy.file.name}"))
            return self._shown(copy, path, request, limit)
        return self.checksum(path, request) if asked.checksum else self.read(path, request, limit)

    def read(self, path: str, request: ReadRequest, limit: int = DEFAULT_LIMIT) -> PathReading:
        if path in self.records:
            found = self._shown(self._present_copy(path), path, request, limit)
            return replace(found, of_record=not found.is_error)
        status = self.files.stat(path)
        if status.kind == "folder":
            return self._folder(status, request, limit)
        if status.kind == "file" and status.size <= MAX_BYTES:
            facts = f"(mode {status.mode:o}{_link_note(status)}) "
            return self._shown(self._copy(status), path, request, limit, facts)
        if status.kind == "missing":
            text = "No such file or folder." + _link_note(status)
            return PathReading(Reading(text), (Fingerprint(path=path, kind="missing"),))
        text = "Not read: it is a pipe, socket or device."
        if status.kind == "file":
            text = f"Not read: its {status.size:,} bytes are over the limit of {MAX_BYTES:,}."
        return PathReading(Reading(text), (self.files.fingerprints([path])[path],), is_error=True)

    def checksum(self, path: str, request: ReadRequest, limit: int = DEFAULT_LIMIT) -> PathReading:
        if (status := self.files.stat(path)).kind == "folder":
            return self._folder(status, request, limit // 2, checksums=True)
        found = self.files.fingerprints([path])[path]
        if found.kind != "file":
            return self.read(path, ReadRequest())
        return PathReading(Reading(f"SHA-256 {found.digest}"), (found,))

    def compute(self, query: Query, limit: int = DEFAULT_LIMIT) -> PathReading:
        path, also = self.files.absolute(query.path), list(map(self.files.absolute, query.also))
        meant = [Matches([path]) if query.version else self._tables_meant(path)]
        meant += map(self._tables_meant, also)
        first, others = meant[0].files, [file for each in meant[1:] for file in each.files]
        named = [*((it, query.version) for it in first), *((it, "") for it in others)]
        if len(named := list(dict.fromkeys(named))) > MAX_ALSO + 1:
            raise ToolError(f"That is {len(named):,} files, and a query takes {MAX_ALSO + 1}.")
        copies: list[Copy] = []
        for name, version in named:
            copies.append(
                self._earlier_copy(name, version) if version else self._present_copy(name)
            )
            if sum(copy.file.stat().st_size for copy in copies) > MAX_JOINED_BYTES:
                raise ToolError(f"Together they are over the limit of {MAX_JOINED_BYTES:,} bytes.")
        given = [copy.table(*name, self.writing) for copy, name in zip(copies, named, strict=True)]
        given[: len(first)] = [replace(it, encoding=query.encoding) for it in given[: len(first)]]
        answer = tables.query(given, query.sql, self.files.secrets, limit, self.check)
        if any(named[index][0] in self.records for index in answer.used):
            return PathReading(Reading(answer.text), of_record=True)
        prints = tuple(each for index in answer.used for each in copies[index].fingerprints)
        prints += tuple(folder for each in meant for folder in each.folders if prints)
        computation = Computation(
            query=query.model_copy(update={"path": path, "also": also}),
            digest=answer.digest,
            answer=one_line(answer.text, KEPT_OF_ANSWER),
            fingerprints=prints,
        )
        return PathReading(Reading(answer.text), prints, computation=computation)

    def _tables_meant(self, path: str) -> Matches:
        """A file, the tables in a folder, or those that match."""
        if path not in self.records and self.files.stat(path).kind == "folder":
            path = posixpath.join(path, "*")
        elif not is_pattern(self.files, path):
            return Matches([path])
        found = matching(self.files, path)
        if not (files := list(filter(TABLE_NAME.search, found.files))):
            raise ToolError(f"No table matches {quoted(path)}.")
        return found._replace(files=files)

    def several(self, paths: Sequence[str], request: ReadRequest, limit: int) -> PathReading:
        """One after another, while there is room. `offset` counts files here."""
        meant = [matching(self.files, path) for path in paths]
        files = list(dict.fromkeys(file for each in meant for file in each.files))
        prints = [folder for each in meant for folder in each.folders]
        each_file = request.model_copy(update={"offset": 0, "view": request.view or "content"})
        reader, deadline = self.with_smaller_pictures(), time.monotonic() + BATCH_S
        if (done := request.offset) and done >= len(files):
            raise ToolError(f"`offset` counts files here, and there are {len(files):,}.")
        texts, images = [f"{counted(len(files), 'file')}.{_left_out(meant)}"], list[Image]()
        for path in files[done:]:
            room = limit - sum(map(len, texts))
            full = room < LEAST_SHARE or len(images) >= MOST_PICTURES
            if (full and len(files) - done > LAST_FEW) or time.monotonic() > deadline:
                texts.append(f"[{len(files) - done:,} are not read yet: go on with offset={done}]")
                break
            try:
                found = reader.read(path, each_file, max(LEAST_SHARE, room // (len(files) - done)))
            except GuestFault as fault:
                found = PathReading(Reading(str(fault)))
            images += found.reading.images
            pictured = f" (picture {len(images)})" * bool(found.reading.images)
            texts.append(f"# {quoted(path)}{pictured}\n{found.reading.text}")
            prints += found.fingerprints
            done += 1
        reading = Reading("\n".join(texts), tuple(images))
        if any(path in self.records for path in files):
            return PathReading(reading, of_record=True)
        return PathReading(reading, tuple(prints))

    def compare(self, path: str, version: str, limit: int = DEFAULT_LIMIT) -> PathReading:
        before, after = self._earlier_copy(path, version), self._present_copy(path)
        if before.log or after.log:
            raise ToolError("A program has this database open. Compare its versions with sql.")
        if before.file == after.file:
            return PathReading(Reading("None: its bytes are the same."), after.fingerprints)
        name, secrets = posixpath.basename(path), self.files.secrets
        found = difference(before.file, after.file, name, limit, secrets, self.check)
        return PathReading(Reading(found.text), after.fingerprints)

    def table_file(self, path: str) -> tables.TableFile:
        return self._present_copy(path := self.files.absolute(path)).table(path, "", self.writing)

    def outline(self, found: PathReading) -> str:
        """The tables and columns that a query would see in a file that was just read."""
        file, *log = (self.copies.path(it.digest) for it in found.fingerprints if it.digest)
        table = Copy(file, next(iter(log), None)).table(found.fingerprints[0].path)
        return tables.outline(table, secrets=self.files.secrets, check=self.check)

    def _shown(
        self, copy: Copy, path: str, request: ReadRequest, limit: int, facts: str = ""
    ) -> PathReading:
        name = posixpath.basename(path)
        source = Source(copy.file, name, request, self.vision, copy.log, secrets=self.files.secrets)
        try:
            reading = read_document(source, limit, self.check)
        except ToolError as error:
            return PathReading(Reading(str(error)), copy.fingerprints, is_error=True)
        return PathReading(replace(reading, text=facts + reading.text), copy.fingerprints)

    def _present_copy(self, path: str) -> Copy:
        if path in self.records:
            return Copy(self.copies.path(self.copies.put([self.records[path]()])), None)
        if (status := self.files.stat(path)).kind != "file":
            raise ToolError(f"There is no file {quoted(path)}.")
        if status.size > MAX_BYTES:
            raise ToolError(f"{quoted(path)} is over the limit of {MAX_BYTES:,} bytes.")
        return self._copy(status)

    def _copy(self, status: Stat) -> Copy:
        prints, log = [self._fetch(status)], None
        if _is_database(file := self.copies.path(prints[0].digest)):
            beside = self.files.stat(f"{status.path}-wal")
            if beside.kind == "file":
                prints.append(self._fetch(beside))
                log = self.copies.path(prints[1].digest)
            elif beside.kind == "missing":
                prints.append(Fingerprint(path=beside.path, kind="missing"))
        return Copy(file, log, tuple(prints))

    def _fetch(self, status: Stat) -> Fingerprint:
        """An audit reads, compares and queries one file, and a large one is slow to copy."""
        path = status.path
        then = self._fetched.get(path) if status.size > COPIED_ONCE_BYTES else None
        kept = then and self.copies.path(then.digest).exists()
        if then and kept and then.matches(self.files.fingerprints([path])[path]):
            return then
        digest = self.copies.put(self.files.chunks(path, MAX_BYTES))
        self._fetched[path] = Fingerprint(path=path, kind="file", digest=digest)
        return self._fetched[path]

    def _earlier_copy(self, path: str, version: str) -> Copy:
        if (chunks := self.earlier(version, path)) is None:
            raise ToolError(f"There was no file {quoted(path)} {when(version)}.")
        file = self.copies.path(self.copies.put(chunks))
        log = self.earlier(version, f"{path}-wal") if _is_database(file) else None
        return Copy(file, None if log is None else self.copies.path(self.copies.put(log)))

    def _folder(
        self, status: Stat, request: ReadRequest, limit: int, *, checksums: bool = False
    ) -> PathReading:
        first = max(request.start or 1, 1)
        count = max(limit // 70, LEAST_ENTRIES)
        if request.end:
            count = max(0, min(count, request.end - first + 1))
        listing = self.files.listing(status.path, first - 1, count)
        summed = (entry.path for entry in listing.entries if checksums and entry.kind == "file")
        sums = self.files.fingerprints(summed)
        lines = [f"Folder of {listing.total:,} entries{_link_note(status)}"]
        lines += [f"{n}| {_entry(entry, sums)}" for n, entry in enumerate(listing.entries, first)]
        if (following := first + len(listing.entries)) <= listing.total:
            lines.append(f"More follow: give start={following}.")
        # With checksums, that the names remain is not enough for the reading to hold.
        names = () if checksums else tuple(posixpath.basename(it.path) for it in listing.entries)
        own = Fingerprint(path=status.path, kind="folder", digest=listing.digest)
        return PathReading(Reading("\n".join(lines), lines=names), (own, *sums.values()))


def _left_out(meant: Iterable[Matches]) -> str:
    if not (paths := [quoted(path) for each in meant for path in each.left_out]):
        return ""
    return f" Left out, as hidden or as folders: {first_of(paths, 5)}."


def _is_database(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(len(SQLITE_HEADER)) == SQLITE_HEADER


def _link_note(status: Stat) -> str:
    return f", a link to {quoted(status.link)}" if status.link else ""


def _entry(entry: Stat, sums: Mapping[str, Fingerprint]) -> str:
    name = quoted(posixpath.basename(entry.path))
    if entry.kind != "file":
        return f"{name}{'/' if entry.kind == 'folder' else ''}{_link_note(entry)}"
    changed = time.strftime("%Y-%m-%d %H:%M", time.localtime(min(max(entry.mtime, 0), 2**33)))
    checksum = f", SHA-256 {sums[entry.path].digest:.64}" if entry.path in sums else ""
    return f"{name}  {entry.size:,} bytes, {changed}{_link_note(entry)}{checksum}"
