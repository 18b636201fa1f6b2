"""What an edit changed in a file, so that a small wrong change in a long document stands out."""

from difflib import unified_diff
from itertools import islice
from pathlib import Path

from longdesk.auditors.documents import ReadRequest, render
from longdesk.auditors.paths import PathReader

WHOLE = 200_000
MAX_LINES = 3000
"""Comparing takes time in the square of this."""


def difference(reader: PathReader, name: str, before: Path, after: Path, room: int) -> str:
    """Raises `ToolError` if either version cannot be read."""
    old, new = (
        render(version, name, ReadRequest(view="content"), limit=WHOLE, check=reader.check)
        for version in (before, after)
    )
    changes = unified_diff(old.lines[:MAX_LINES], new.lines[:MAX_LINES], n=0, lineterm="")
    lines = [f"| {line}" for line in islice(changes, 2, None) if not line.startswith("@@")]
    text = "\n".join(lines) or "No line of its content differs. Its formatting may."
    if len(text) > room:
        text = f"{text[:room]}\n[Cut: {len(lines)} lines differ in all.]"
    if any(len(each.lines) > MAX_LINES or len(each.text) > WHOLE // 2 for each in (old, new)):
        text += "\n[It is long, so only part of it may have been compared.]"
    return text
