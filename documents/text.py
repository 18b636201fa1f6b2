"""Plain text, and the bytes of whatever has no other reading."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from longdesk.core.encoding import LINE_ENDS, count_line_ends, encoding_of
from longdesk.core.errors import ToolError
from longdesk.core.text import counted
from longdesk.documents.document import Document, Line, Part, Source, listed
from longdesk.documents.limits import MB
from longdesk.documents.looks import ON

# Office XML is one endless line. These tags start a paragraph, row, shape or style.
XML_BLOCK = re.compile(
    r"(?<=>)(?=<(?:w:(?:p|tr|style|sectPr|num|abstractNum)|row|si|xf|dxf|p:(?:sp|pic)|c:ser"
    r"|text:[ph]|table:table-row|style:(?:style|page-layout)|draw:(?:page|frame))[ >/])"
)
MARK = "\ufeff"
SAMPLE = 8000
ENCODING_SAMPLE = 16 * MB
HEX_WIDTH = 32
HEX_PREVIEW = 8


def read(source: Source) -> Document:
    size = source.path.stat().st_size
    if not size:
        return Document("Empty file, 0 bytes")
    asked = source.request.encoding
    encoding, name = _encoding(source.path, asked)
    head = next(_chunks(source.path, encoding), "")
    if _is_binary(head[:SAMPLE]) and asked is None:
        return _bytes(source.secrets.masked(source.path.read_bytes()), source)
    split = source.is_member and head.removeprefix(MARK).startswith("<?xml")

    def chunks() -> Iterator[str]:
        for at, text in enumerate(_chunks(source.path, encoding)):
            text = text if at else text.removeprefix(MARK)
            yield XML_BLOCK.sub("\n", text) if split else text

    ends: Counter[str] = Counter()
    for text in chunks():
        ends.update(count_line_ends(text))
    open_ended = not text.endswith(("\n", "\r"))
    count, kinds = ends.total() + open_ended, [end for end in LINE_ENDS if ends[end]]
    name += " with a byte-order mark" * head.startswith(MARK)
    summary = listed(
        f"Text, {counted(count, 'line')}",
        counted(size, "byte"),
        name,
        " and ".join(LINE_ENDS[end] for end in kinds),
        "split at its main tags" if split else "no final newline" * open_ended,
    )
    facts = {"encoding": name.partition(" (")[0], "final newline": ON * (not open_ended)}
    if kinds:
        mixed = (f"{ends[end]:,} " * (len(kinds) > 1) + LINE_ENDS[end] for end in kinds)
        facts["line ends"] = " and ".join(mixed)
    part = Part("text", "", lambda first: _lines(chunks(), first), count, show_tail=not split)
    unread = ["text in another encoding than it was read in"] * name.startswith("not UTF-8")
    return Document(summary, [part], unread=lambda: unread, facts=facts)


def _chunks(path: Path, encoding: str) -> Iterator[str]:
    """Of whole lines. A byte that does not fit is shown as an escape."""
    with path.open(encoding=encoding, errors="backslashreplace", newline="") as file:
        while text := file.read(MB):
            yield text + file.readline()


def _lines(chunks: Iterator[str], first: int) -> Iterator[Line]:
    number = 1
    for text in chunks:
        texts = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")
        skipped = min(max(first - number, 0), len(texts))
        yield from map(Line, range(number + skipped, number + len(texts)), texts[skipped:])
        number += len(texts)


def _is_binary(text: str) -> bool:
    """A few NULs do not make it so: exports and crashed programs leave them in text."""
    return "\0" in text and len(re.findall(r"[\0-\x08\x0e-\x1a]", text)) > len(text) / 20


def _encoding(path: Path, asked: str | None) -> tuple[str, str]:
    """The codec, and how to speak of it."""
    if asked is not None:
        try:
            next(_chunks(path, asked), "")
        except (LookupError, ValueError) as error:
            raise ToolError(f"{asked!r} is not a text encoding") from error
        return asked, f"read as {asked}"
    with path.open("rb") as file:
        data = file.read(ENCODING_SAMPLE)
        if len(data) == ENCODING_SAMPLE and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
            data = data[: data.rfind(b"\n") + 1] or data
    found = encoding_of(data)
    if found in (None, "cp1252"):
        name = f"not UTF-8: read as {found or 'escapes'} (give `encoding` if it is wrong)"
        return found or "utf_8", name
    return str(found), str(found).upper().replace("_", "-")


def _bytes(data: bytes, source: Source) -> Document:
    def lines(first: int) -> Iterator[Line]:
        for at in range((first - 1) * HEX_WIDTH, len(data), HEX_WIDTH):
            row = data[at : at + HEX_WIDTH]
            letters = re.sub(rb"[^ -~]", b".", row).decode()
            yield Line(at // HEX_WIDTH + 1, f"{row.hex(' ', -4)}  {letters}")

    part = Part("bytes", f"{HEX_WIDTH} bytes a line", lines, -(-len(data) // HEX_WIDTH))
    asked = source.request
    if not (asked.start or asked.end or asked.pattern) and part.last > HEX_PREVIEW:
        head = [line for line, _ in zip(lines(1), range(HEX_PREVIEW), strict=False)]
        heading = f"The first of {part.last:,} lines; `start` shows more, `encoding` shows text"
        part = replace(part, heading=heading, lines=lambda _: head)
    summary = f"Binary data of no known format, {counted(len(data), 'byte')}"
    unread = ["what the bytes mean, and text that runs over two lines of them"]
    return Document(summary, [part], unread=lambda: unread, kind="binary")
