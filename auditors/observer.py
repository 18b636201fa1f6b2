"""Makes one audit's observations, each with the id by which a finding cites it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from longdesk.auditors import processes, screen
from longdesk.core.audit import Observation, Source
from longdesk.core.blobs import BlobStore
from longdesk.core.errors import ToolError
from longdesk.core.query import ORIGINAL, when
from longdesk.core.text import printable, quoted
from longdesk.core.tool import Image, ToolResult
from longdesk.documents import Reading, ReadRequest
from longdesk.documents.limits import DEFAULT_LIMIT
from longdesk.documents.paths import PathReader, PathReading
from longdesk.documents.tool import ReadVersion
from longdesk.vm.computer import ReadOnlyComputer


class Observer:
    def __init__(
        self,
        computer: ReadOnlyComputer,
        reader: PathReader,
        images: BlobStore,
        first_number: int,
        store: Callable[[Observation], None],
    ) -> None:
        self.computer, self.files, self.reader = computer, computer.files, reader
        self.readings: dict[str, tuple[ReadRequest, PathReading]] = {}
        self._images, self._number, self._store = images, first_number, store

    @property
    def next_id(self) -> str:
        return f"o{self._number}"

    def note(
        self, source: Source, subject: str, text: str, images: Sequence[Image] = (), **more: Any
    ) -> ToolResult:
        """`more` are further fields of the observation."""
        id, self._number = self.next_id, self._number + 1
        text = f"[{id}] {quoted(subject)}\n{text}".rstrip()
        stored = tuple(self._images.put([image.data]) for image in images)
        self._store(
            Observation(id=id, source=source, subject=subject, text=text, images=stored, **more)
        )
        return ToolResult(text, tuple(images))

    def attempt(self, asked: ReadVersion, limit: int) -> PathReading:
        try:
            return self.reader.see(asked, limit)
        except ToolError as error:
            return PathReading(Reading(str(error)), is_error=True)

    def read(self, asked: ReadVersion, limit: int = DEFAULT_LIMIT) -> ToolResult:
        with suppress(ToolError):
            asked = asked.model_copy(update={"path": self.files.absolute(asked.path)})
        found = self.attempt(asked, limit)
        if asked.sql:
            found = found.saying(f"{_indented(asked.sql)}\n{found.reading.text}")
        source: Source = "changes" if asked.compare else "path"
        return self.note_reading(source, subject_of(asked), asked.request, found)

    def note_reading(
        self, source: Source, subject: str, request: ReadRequest, found: PathReading
    ) -> ToolResult:
        """An observation that holds for only as long as what was read does."""
        if found.fingerprints:
            self.readings[self.next_id] = request, found
        noted = self.note(
            source,
            subject,
            found.reading.text,
            found.reading.images,
            fingerprints=found.fingerprints,
            computation=found.computation,
            present=bool(found.fingerprints) or found.of_record,
        )
        return replace(noted, is_error=found.is_error)

    def look(self, asked: screen.Look) -> ToolResult:
        subject = f"The window {asked.window!r}" if asked.window else "The screen"
        try:
            seen = screen.answer(self.computer, self.reader.vision, asked)
        except ToolError as error:
            return replace(self.note("screen", subject, str(error)), is_error=True)
        return self.note("screen", subject, seen.text, seen.images)

    def list_windows(self) -> ToolResult:
        return self.note("screen", "Open windows", screen.open_windows(self.computer.screen()))

    def list_processes(self) -> ToolResult:
        text = processes.describe(self.computer)
        return self.note("processes", "Processes", text)


def _indented(sql: str) -> str:
    """Whole and line by line, since an executor may have written it and a comment ends a line."""
    return "\n".join(f"> {line}" for line in printable(sql).splitlines())


def subject_of(asked: ReadVersion) -> str:
    path = f"{asked.path} as it was {when(asked.version)}" if asked.version else asked.path
    if asked.sql is not None:
        return f"A query of {', '.join([path, *asked.also])}"
    if asked.compare:
        since = "the run began" if asked.version in ("", ORIGINAL) else f"round {asked.version}"
        return f"Lines removed (-), added (+) or changed since {since}, in {asked.path}"
    return f"{path} and {len(asked.also)} more" if asked.also else path
