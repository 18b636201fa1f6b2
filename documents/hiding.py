"""Hides secrets before a document is searched or cut, which could give one away in parts.

Images and scans are shown as they are, and a value that OCR misreads is not recognised.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from longdesk.core.secrets import Secrets
from longdesk.documents import formats
from longdesk.documents.document import Document, Line, Source
from longdesk.documents.looks import Span

BATCH = 200
NEIGHBOURS = 2


def read_without_secrets(source: Source) -> Document:
    document, secrets = formats.read(source), source.secrets
    if not secrets.values:
        return document
    parts = [
        replace(part, heading=secrets.hide(part.heading), lines=partial(_from, part.lines, secrets))
        for part in document.parts
    ]
    return replace(
        document,
        summary=secrets.hide(document.summary),
        parts=parts,
        unread=lambda: map(secrets.hide, document.unread()),
        doubts=lambda: map(secrets.hide, document.doubts()),
    )


def _from(read: Callable[[int], Iterable[Line]], secrets: Secrets, first: int) -> Iterable[Line]:
    return hidden_lines(read(max(1, first - NEIGHBOURS)), secrets)


def hidden_lines(lines: Iterable[Line], secrets: Secrets) -> Iterable[Line]:
    return _hidden(iter(lines), secrets) if secrets.values else lines


def _hidden(lines: Iterator[Line], secrets: Secrets) -> Iterator[Line]:
    """Each with its neighbours in view, since a value may be wrapped over lines."""
    before: list[Line] = []
    batch = list(islice(lines, BATCH))
    while batch:
        following = list(islice(lines, BATCH))
        around = [*before, *batch, *following[:NEIGHBOURS]]
        whole = "\n".join(line.text for line in around)
        hidden = iter(secrets.hide(whole, keep_lines=True).split("\n"))
        texts = ["\n".join(islice(hidden, line.text.count("\n") + 1)) for line in around]
        for line, text in zip(batch, texts[len(before) :], strict=False):
            # Formatting quotes the text in pieces, so a line that holds a secret goes without.
            styled = line.styled and text == line.text and secrets.hide(line.styled)
            spans = line.spans and _spans(line.spans, text if text != line.text else None, secrets)
            yield Line(line.number, text, styled or "", spans)
        before, batch = batch[-NEIGHBOURS:], following


def _spans(spans: Sequence[Span], hidden: str | None, secrets: Secrets) -> Sequence[Span]:
    """A line that holds a secret is compared as one piece, with all its looks."""
    whole = "".join(span.text for span in spans)
    if (hidden := hidden or secrets.hide(whole)) == whole:
        return spans
    names = dict.fromkeys(name for span in spans for name in span.look)
    values = ({str(span.look.get(name, "")) for span in spans} for name in names)
    look = {name: "/".join(sorted(each)) for name, each in zip(names, values, strict=True)}
    return (Span(hidden, look),)
