"""A mail or a mailbox, decoded. Attachments are members."""

import email.policy
import mailbox
import mimetypes
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from email.message import EmailMessage
from functools import cached_property
from io import BytesIO
from itertools import islice
from typing import IO, cast

import lxml.html

from longdesk.core.errors import ToolError
from longdesk.core.text import counted
from longdesk.documents.archives import Archive, Member
from longdesk.documents.document import Document, Line, Source, numbered, paged
from longdesk.documents.request import ReadRequest

MAIN_HEADERS = ("from", "to", "cc", "bcc", "reply-to", "date", "subject")
BLOCKS = "p div br tr li h1 h2 h3 h4 h5 h6 blockquote pre table".split()
MOST_PDFS = 3
DELETED = 0x0008
"""In Thunderbird's status of a message that stays in the file until the folder is compacted."""


class Mail(Archive):
    kind = "mail"

    def __init__(self, source: Source) -> None:
        with source.path.open("rb") as file:
            self._is_box = file.read(5) == b"From "
        if self._is_box:
            box = mailbox.mbox(source.path, create=False)
            self._messages = [_Message(box.get_bytes(key)) for key in box.iterkeys()]
        else:
            self._messages = [_Message(source.path.read_bytes())]
        super().__init__(source)

    def _name(self, index: int, name: str) -> str:
        return f"{index + 1}/{name}" if self._is_box else name

    def _list(self) -> list[Member]:
        return [
            (self._name(index, name), len(data), "")
            for index, message in enumerate(self._messages)
            for name, data in message.attachments.items()
        ]

    def open(self, name: str) -> IO[bytes]:
        number, _, inner = name.partition("/") if self._is_box else ("1", "", name)
        return BytesIO(self._messages[int(number) - 1].attachments[inner])

    def document(self) -> Document:
        count, attached = len(self._messages), set()

        def lines(index: int) -> Iterator[Line | str]:
            message = self._messages[index]
            yield from message.lines()
            for name, data in message.attachments.items():
                attached.add(name := self._name(index, name))
                yield self.line(name, len(data), "").after("attachment: ")

        def others(index: int) -> Iterator[str]:
            return self._messages[index].other_lines()

        if self._is_box:
            summary = f"Mailbox, {counted(count, 'message')}. Numbers are messages"
            main = paged("messages", "", count, lines, "message")
        else:
            summary, main = "Mail", numbered("text", "", list(lines(0)))
        aside = paged(
            "other", "Other headers, and the text as HTML has it", count, others, "message"
        )

        pdfs = dict(islice(self._attached_pdfs(), MOST_PDFS))

        def unread() -> Iterator[str]:
            if closed := attached - pdfs.keys():
                yield f"{counted(len(closed), 'attachment')} (`member` reads one)"
            yield from (f"in {name}, {it}" for name, pdf in pdfs.items() for it in pdf.unread())

        texts = (
            replace(pdf.parts[0], name=name, heading=f"The attachment {name}, numbered by page")
            for name, pdf in pdfs.items()
        )
        return Document(
            summary,
            [main, *texts, replace(aside, aside=True)],
            tuple(image for pdf in pdfs.values() for image in pdf.images),
            unread=unread,
            doubts=lambda: dict.fromkeys(it for pdf in pdfs.values() for it in pdf.doubts()),
        )

    def _attached_pdfs(self) -> Iterator[tuple[str, Document]]:
        """They are mostly what a single mail is about. A comparison goes by their checksums."""
        if self._is_box or self.source.compared:
            return
        request = ReadRequest(pattern=self.source.request.pattern)
        for name, data in self._messages[0].attachments.items():
            if data.startswith(b"%PDF-"):
                from longdesk.documents import pdf

                with suppress(ToolError):
                    yield name, pdf.read(replace(self.extracted(name), request=request))


class _Message:
    """Parsed only when it is needed, as a mailbox holds thousands."""

    def __init__(self, data: bytes) -> None:
        self._data = data.removeprefix(b"\xef\xbb\xbf")

    @cached_property
    def _parsed(self) -> EmailMessage:
        return email.message_from_bytes(self._data, policy=email.policy.default)

    @cached_property
    def _leaves(self) -> list[tuple[EmailMessage, bool]]:
        return list(_leaves(self._parsed, False))

    @cached_property
    def attachments(self) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        for number, (part, _) in enumerate(self._leaves, 1):
            if not _is_text(part):
                suffix = mimetypes.guess_extension(part.get_content_type()) or ""
                name = part.get_filename() or f"part{number}{suffix}"
                found[f"{number}-{name}" if name in found else name] = _bytes(part)
        return found

    def _headers(self, *, main: bool) -> Iterator[str]:
        for name, raw in self._parsed.raw_items():
            if (name.lower() in MAIN_HEADERS) == main:
                # As plain text, since the parser of addresses drops what it finds malformed.
                yield f"{name}: {email.policy.default.header_fetch_parse('Subject', raw)}"

    def _texts(self, *, spare: bool) -> Iterator[str]:
        for part, is_spare in self._leaves:
            if _is_text(part) and is_spare == spare:
                yield from _text(part).rstrip().splitlines()

    def lines(self) -> Iterator[str]:
        status = self._parsed.get("X-Mozilla-Status", "")
        if re.fullmatch("[0-9a-fA-F]{4}", status) and int(status, 16) & DELETED:
            yield "(deleted)"
        yield from self._headers(main=True)
        yield from self._texts(spare=False)

    def other_lines(self) -> Iterator[str]:
        yield from self._headers(main=False)
        yield from self._texts(spare=True)


def _leaves(part: EmailMessage, spare: bool) -> Iterator[tuple[EmailMessage, bool]]:
    """Each with whether it is another form of an earlier one."""
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part, spare
        return
    alternatives, said = part.get_content_subtype() == "alternative", False
    for inner in part.iter_parts():
        yield from _leaves(cast(EmailMessage, inner), spare or (alternatives and said))
        said = said or bool(inner.is_multipart() or _bytes(cast(EmailMessage, inner)).strip())


def _is_text(part: EmailMessage) -> bool:
    is_body = part.get_content_type() in ("text/plain", "text/html")
    return is_body and not part.is_attachment() and not part.get_filename()


def _bytes(part: EmailMessage) -> bytes:
    if part.is_multipart():  # a mail within the mail
        return b"\n".join(
            inner.as_bytes() for inner in cast(list[EmailMessage], part.get_payload())
        )
    return cast(bytes, part.get_payload(decode=True) or b"")


def _text(part: EmailMessage) -> str:
    try:
        text = _bytes(part).decode(part.get_content_charset("utf-8"), "backslashreplace")
    except LookupError:
        text = _bytes(part).decode(errors="backslashreplace")
    if part.get_content_subtype() != "html" or not text.strip():
        return text
    html = f"<div>{' '.join(text.split())}</div>".encode(errors="replace")
    page = lxml.html.document_fromstring(html, lxml.html.HTMLParser(encoding="utf-8"))
    for element in list(page.iter("style", "script")):
        element.drop_tree()
    for element in page.iter(*BLOCKS, "td", "th", "a"):
        link = f" <{element.get('href')}>" * bool(element.get("href"))
        element.tail = ("\n" if element.tag in BLOCKS else link or " ") + (element.tail or "")
    return "\n".join(filter(None, map(str.strip, page.text_content().splitlines())))
