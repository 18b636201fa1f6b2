"""What changed between two versions of a file, by meaning, with a program's save noise left out.

Rows, paragraphs and slides are paired first, so that an insertion or a sort does not make all that
follows differ. Bookmarks, the stacking order of shapes and the look of blank paragraphs are never
compared. Nor are fine settings such as tab stops, if two programs saved the two versions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from longdesk.core.errors import ToolError
from longdesk.core.secrets import Secrets
from longdesk.documents import formats, limits
from longdesk.documents.confined import confined
from longdesk.documents.differences.files import compare
from longdesk.documents.document import Source
from longdesk.documents.excerpt import shortened
from longdesk.documents.request import ReadRequest

MIN_ROOM = 600
IN_PROCESS_BYTES = 20_000
"""Such a text takes less time to compare than the capped process does to start."""


@dataclass(frozen=True)
class Difference:
    text: str
    same: bool
    """No change was found, and no content was left uncompared."""


def difference(
    before: Path,
    after: Path,
    name: str,
    room: int,
    secrets: Secrets | None = None,
    check: Callable[[], None] = lambda: None,
) -> Difference:
    """In at most `room` characters. Raises `ToolError` if the two cannot be compared."""
    try:
        if max(before.stat().st_size, after.stat().st_size) > limits.MAX_BYTES:
            raise ToolError(f"it is larger than the limit of {limits.MAX_BYTES // limits.MB} MB")
        job = before.resolve(), after.resolve(), name, max(room, MIN_ROOM)
        if _is_short_text(before, name) and _is_short_text(after, name):
            return Difference(*compare(*job, secrets=secrets or Secrets()))
        function = f"{__name__}.files:compare"
        return Difference(*confined(function, *job, secrets=secrets or Secrets(), check=check))
    except ToolError as error:
        why = shortened(str(error), 1000).rstrip(".")
        raise ToolError(f"Cannot compare the versions of {shortened(name)}: {why}.") from error


def _is_short_text(path: Path, name: str) -> bool:
    is_short = path.stat().st_size <= IN_PROCESS_BYTES
    return is_short and formats.sniff(Source(path, name, ReadRequest())) == "text"
