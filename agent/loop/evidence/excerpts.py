"""How much of each file an audit is shown unasked.

A short file comes whole. Of a long one, a part proves little: its differences or a query must
tell, so there is only a glimpse of it, with the names that a query needs.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from longdesk.agent.workspace.authorship import is_named
from longdesk.auditors.observer import Observer
from longdesk.core.audit import Fingerprint
from longdesk.core.errors import ToolError
from longdesk.core.text import one_line, quoted
from longdesk.core.tool import ToolResult
from longdesk.documents import Reading, ReadRequest
from longdesk.documents.paths import PathReading

# In characters.
WHOLE, WHOLE_BESIDE_DIFFERENCE, EXCERPT, GLIMPSE, FIRST_ROWS = 7000, 4500, 4000, 1200, 600
WHOLE_EDITED_TEXT = 12_000
SMALL_FILE_BYTES, LONG_TABLE_BYTES = 100_000, 1_000_000
MAX_TRIED = 24
MAX_PICTURES = 6
TABLE = re.compile(r"\.(csv|tsv|xls[xmb]?|ods|jsonl?|db|sqlite3?)$", re.I)
BOOK = re.compile(r"\.(xls[xmb]?|ods)$", re.I)
PROSE = re.compile(r"\.(doc[xm]?|od[tp]|ppt[xm]?|rtf)$", re.I)
NO_FORMATTING = '[Its formatting has no room here: ask with view="formatting", or for a picture]'
CHECKSUMS = re.compile(r"check.?sum|sha.?256|\bhash", re.I)
LOOKS = re.compile(
    r"format|styl|font|bold|italic|underl|colou?r|highlight|background|border|align|cent(re|er)"
    r"|spac(e|ing)|indent|margin|width|height|size|layout|chart|plot|graph\b|pivot|merge|freez|frozen"
    r"|hid(e|den)|filter|validat|template|theme|heading|header|footer|script\b|slide|page|image",
    re.I,
)


class Excerpts:
    def __init__(
        self, observer: Observer, words: str, new: Collection[str], compared: Collection[str]
    ) -> None:
        """`words` are all that is asked for. A `new` file is a result with no differences shown."""
        self._observer, self._words, self._new, self._compared = observer, words, new, compared
        self._reader = observer.reader.with_smaller_pictures()
        self._looks, self._checksums = bool(LOOKS.search(words)), bool(CHECKSUMS.search(words))
        self._shown: dict[str, tuple[ReadRequest, PathReading]] = {}
        self._first_with: dict[tuple[str, ...], str] = {}
        self._summed: list[Fingerprint] = []
        self._pictures = 0

    def of(self, paths: Sequence[str], room: int) -> Iterator[ToolResult]:
        """Small files come first, and leave the room that they do not need to the large."""
        paths, left_out = [path for path in paths if path not in self._shown], []
        for done, path in enumerate(sorted(paths, key=self.size) if len(paths) > 2 else paths):
            request, found = self._fitting(path, room // (len(paths) - done))
            self._pictures += len(found.reading.images)
            if found.reading.images and self._pictures > MAX_PICTURES:
                left_out.append(quoted(path))
                continue
            yield (result := self._note(path, request, found))
            room -= len(result.text)
        if left_out:
            text = ", ".join(left_out)
            yield self._observer.note("path", "Pictures that are not shown", text, present=False)

    def as_room_allows(self, paths: Sequence[str], room: int) -> Iterator[ToolResult]:
        """Those that the task names come first, then the short ones. A table may be a glimpse."""
        new = [path for path in dict.fromkeys(paths) if path not in self._shown][:MAX_TRIED]
        small = [path for path in new if self.size(path) <= SMALL_FILE_BYTES]
        read = {
            path: self._fitting(path, room) if TABLE.search(path) else self._read(path, 2 * room)
            for path in small
        }

        def interest(path: str) -> tuple[bool, int]:
            return not is_named(path, self._words), len(read[path][1].reading.text)

        for path in sorted(read, key=interest):
            request, found = read[path]
            if not found.reading.images and (size := len(path + found.reading.text)) <= room:
                room -= size
                yield self._note(path, request, found)

    def difference(self, path: str, subject: str, found: PathReading) -> ToolResult:
        """For a file that a program keeps rewriting, it holds for as long as the excerpt does."""
        request, excerpt = self._shown.get(path, (ReadRequest(), found))
        found = replace(found, reading=replace(found.reading, lines=excerpt.reading.lines))
        return self._observer.note_reading("changes", subject, request, found)

    def _fitting(self, path: str, room: int) -> tuple[ReadRequest, PathReading]:
        compared = path in self._compared
        is_table = TABLE.search(path)
        # Whether an edit reached all that it should have, only the rest of a text can tell.
        beside_difference = WHOLE_BESIDE_DIFFERENCE if is_table else WHOLE_EDITED_TEXT
        whole = min(room, beside_difference if compared else WHOLE)
        if not is_table or self.size(path) <= LONG_TABLE_BYTES:
            request, found = self._read(path, 2 * WHOLE)
            if len(found.reading.text) <= whole or found.is_error:
                return request, found
            if PROSE.search(path) and request.view is None:  # All it says, before how some looks.
                request, found = self._read(path, 2 * WHOLE, ReadRequest(view="content"))
                if len(found.reading.text) <= whole:
                    return request, found.saying(f"{found.reading.text}\n{NO_FORMATTING}")
        # A workbook's formatting needs room beside its rows.
        plain = is_table and (not BOOK.search(path) or self._request(path).view == "content")
        limit = FIRST_ROWS if plain else GLIMPSE if compared or is_table else EXCERPT
        request, found = self._read(path, min(room, limit))
        with suppress(ToolError):
            if is_table and not found.is_error and found.fingerprints[0].kind == "file":
                outline = one_line(self._reader.outline(found), GLIMPSE)
                found = found.saying(f"{found.reading.text}\nFor sql: {outline}")
        return request, found

    def _request(self, path: str) -> ReadRequest:
        """Formatting comes only where the task may be about it, or nothing else tells of it."""
        return ReadRequest(view=None if self._looks or path in self._new else "content")

    def _read(
        self, path: str, limit: int, request: ReadRequest | None = None
    ) -> tuple[ReadRequest, PathReading]:
        request = request or self._request(path)
        try:
            if self._checksums and self._observer.files.stat(path).kind == "folder":
                return request, self._reader.checksum(path, request, limit)
            return request, self._reader.read(path, request, limit)
        except ToolError as error:
            return request, PathReading(Reading(str(error)), is_error=True)

    def _note(self, path: str, request: ReadRequest, found: PathReading) -> ToolResult:
        self._shown[path] = request, found
        self._summed += found.fingerprints[1:]
        if found.fingerprints and (own := found.fingerprints[0]).kind == "file":
            digests = tuple(each.digest for each in found.fingerprints)
            first = self._first_with.setdefault(digests, self._observer.next_id)
            if first != self._observer.next_id and (
                len(found.reading.text) > FIRST_ROWS or found.reading.images
            ):
                head = found.reading.text.partition("\n")[0]
                same = Reading(f"{head}\nIts bytes are those of {first}.", (), found.reading.lines)
                found = replace(found, reading=same)
            elif self._checksums and own not in self._summed:
                found = found.saying(f"{found.reading.text}\nSHA-256 {own.digest}")
        return self._observer.note_reading("path", path, request, found)

    def size(self, path: str) -> int:
        with suppress(ToolError):
            return self._observer.files.stat(path).size
        return 0
