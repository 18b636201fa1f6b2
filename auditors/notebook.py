"""One audit's observations, each with the id by which a finding cites it."""

from collections.abc import Callable, Sequence

from longdesk.auditors import processes, screen
from longdesk.auditors.documents import ReadRequest
from longdesk.auditors.documents.limits import DEFAULT_LIMIT
from longdesk.auditors.paths import PathReader, Sight
from longdesk.core.audit import Fingerprint, Observation, Source
from longdesk.core.blobs import BlobStore
from longdesk.core.errors import ToolError
from longdesk.core.secrets import Secrets
from longdesk.core.text import quoted
from longdesk.core.tool import Image, ToolResult

Region = tuple[int, int, int, int]


class Notebook:
    def __init__(
        self,
        reader: PathReader,
        images: BlobStore,
        secrets: Secrets,
        first_number: int,
        store: Callable[[Observation], None],
    ) -> None:
        self.reader, self.secrets = reader, secrets
        self.sights: dict[str, tuple[ReadRequest, Sight]] = {}
        self._images, self._number, self._store = images, first_number, store

    def note(
        self,
        source: Source,
        subject: str,
        text: str,
        images: Sequence[Image] = (),
        fingerprints: tuple[Fingerprint, ...] = (),
        is_error: bool = False,
    ) -> ToolResult:
        id = f"o{self._number}"
        self._number += 1
        text = f"[{id}] {quoted(subject)}\n{text}".rstrip()
        stored = tuple(self._images.put([image.data]) for image in images)
        self._store(
            Observation(
                id=id,
                source=source,
                subject=subject,
                text=text,
                images=stored,
                fingerprints=fingerprints,
            )
        )
        return ToolResult(text, tuple(images), is_error)

    def read(self, path: str, request: ReadRequest, limit: int = DEFAULT_LIMIT) -> ToolResult:
        return self._note_path(path, request, lambda path: self.reader.read(path, request, limit))

    def checksum(self, path: str) -> ToolResult:
        return self._note_path(path, ReadRequest(), self.reader.checksum)

    def _note_path(
        self, path: str, request: ReadRequest, see: Callable[[str], Sight]
    ) -> ToolResult:
        try:
            path = self.reader.computer.files.absolute(self.secrets.reveal(path))
            sight = see(path)
        except ToolError as error:
            return self.note("path", path, str(error), is_error=True)
        return self.note_sight("path", path, sight.reading.text, request, sight)

    def note_sight(
        self, source: Source, subject: str, text: str, request: ReadRequest, sight: Sight
    ) -> ToolResult:
        """An observation that holds for only as long as what was read does."""
        self.sights[f"o{self._number}"] = request, sight
        images = sight.reading.images if source == "path" else ()
        return self.note(source, subject, text, images, sight.fingerprints, sight.is_error)

    def look(self, region: Region | None = None, window: str | None = None) -> ToolResult:
        subject = f"The window {window!r}" if window else "The screen"
        try:
            if not self.reader.computer.has_screen:
                raise ToolError("This machine has no screen.")
            seen = screen.look(
                self.reader.computer, self.reader.vision, region, window, self.secrets
            )
        except ToolError as error:
            return self.note("screen", subject, str(error), is_error=True)
        return self.note("screen", subject, seen.text, seen.images)

    def list_processes(self) -> ToolResult:
        text = processes.describe(self.reader.computer, secrets=self.secrets)
        return self.note("processes", "Processes", text)
