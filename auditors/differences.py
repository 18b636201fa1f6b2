"""What an edit changed in a file, so that a small wrong change in a long document stands out."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from longdesk.auditors.documents import ReadRequest, render
from longdesk.auditors.paths import PathReader

WHOLE = 200_000
CONTEXT = 30
MAX_LINES = 3000
"""Comparing takes time in the square of this."""


def difference(reader: PathReader, name: str, before: Path, after: Path, room: int) -> str:
    """Raises `ToolError` if either version cannot be read."""
    old, new = (
        render(version, name, ReadRequest(view="content"), limit=WHOLE, check=reader.check)
        for version in map(reader.without_secrets, (before, after))
    )
    hidden = [list(map(reader.secrets.hide, each.lines[:MAX_LINES])) for each in (old, new)]
    lines = [f"| {line}" for line in _changes(*hidden)]
    text = "\n".join(lines) or "No line of its content differs. Its formatting may."
    if len(text) > room:
        text = f"{text[:room]}\n[Cut: {len(lines)} lines differ in all.]"
    if any(len(each.lines) > MAX_LINES or len(each.text) > WHOLE // 2 for each in (old, new)):
        text += "\n[It is long, so only part of it may have been compared.]"
    return text


def _changes(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        removed, added = old[start:end], new[new_start:new_end]
        if kind == "replace" and len(removed) == len(added):
            for before, after in zip(removed, added, strict=True):
                yield "-" + _around_the_change(before, after)
                yield "+" + _around_the_change(after, before)
        elif kind != "equal":
            yield from (*("-" + line for line in removed), *("+" + line for line in added))


def _around_the_change(line: str, other: str) -> str:
    """An app that renames a style on saving touches every paragraph, each in one place."""
    start = max(0, _agreement(line, other) - CONTEXT)
    same_end = _agreement(line[::-1], other[::-1])
    end = min(len(line), max(len(line) - same_end, start + CONTEXT) + CONTEXT)
    return "…" * (start > 0) + line[start:end] + "…" * (end < len(line))


def _agreement(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))
