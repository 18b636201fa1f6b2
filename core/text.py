"""Makes text from models, guests and users safe to show, on a terminal or in a brief."""

import json
import re
from collections.abc import Sequence

# Control characters but for tab and newline, and the marks that reorder what follows them.
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return UNSAFE.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, width: int = 160) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def without_middle(text: str, head: int, tail: int, gap: str = "\n[…]\n") -> str:
    return text if len(text) <= head + tail else text[:head] + gap + text[-tail:]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_of(items: Sequence[str], most: int) -> str:
    """Such as `a, b and 3 more`."""
    return ", ".join(items[:most]) + f" and {len(items) - most:,} more" * (len(items) > most)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def quoted(name: str) -> str:
    """A name with a line break in it must not pass for a line of ours."""
    return name if name.isprintable() else repr(name)


def in_quotes(text: str, limit: int = 200) -> str:
    """A window's words, always in quotes and on one line, so that they cannot pass for ours."""
    return json.dumps(text if len(text) <= limit else text[:limit] + "…", ensure_ascii=False)
