"""The little Markdown that the pages need."""

import re
from collections.abc import Iterable, Iterator, Sequence

Blocks = Iterator[str]
"""A page's headings, paragraphs and tables. An empty one is left out."""


def joined(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks))


def code(*names: object) -> str:
    return ", ".join(f"`{name}`" for name in names)


def prose(text: str | None) -> str:
    """On one line, and with nothing outside backticks that would be read as markup."""
    parts = re.split("(`[^`]*`)", " ".join((text or "").split()))
    return "".join(it if it[:1] == "`" else re.sub(r"([<*$])", r"\\\1", it) for it in parts)


def paragraphs(text: str | None) -> str:
    return joined(map(prose, (text or "").split("\n\n")))


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Without the columns that are empty."""
    if not (body := list(rows)):
        return ""
    filled = [at for at in range(len(headings)) if any(row[at] for row in body)]
    lines = [
        "| " + " | ".join(row[at].replace("|", "\\|") for at in filled) + " |"
        for row in (headings, *body)
    ]
    return "\n".join([lines[0], "|---" * len(filled) + "|", *lines[1:]])
