"""What pages submitted and what their servers answered. Headers and cookies are never kept.

Nor are messages on a WebSocket, a worker's own requests, or the content of an uploaded file.
"""

from __future__ import annotations

import base64
import secrets
import time
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from mycdp import network

from .bodies import Fields, fields_of, json_fields, words_of
from .pipe import Failed, Message, Pipe
from .scrubbing import Scrubber
from .tabs import Tab

#: Web submissions that the machine keeps until they are collected. Older ones are only counted.
KEPT = 500
BODY_BYTES = 2**18
MOST_FIELDS = 200
KEPT_CHARACTERS = 4000
"""Of each text. The host cuts it shorter, once it has hidden the run's own secrets."""
SAME_FORM_S = 5.0
ONLY_READ = ("GET", "HEAD", "OPTIONS")
TEXT = ("text/", "json", "xml")


@dataclass
class Entry:
    number: int
    method: str
    address: str
    page: str
    time: float = field(default_factory=time.time)
    fields: Fields = field(default_factory=list)
    status: int | None = None
    redirects: list[tuple[int, str]] = field(default_factory=list)
    kind: str = ""
    answer: str = ""
    failure: str = ""
    awaited: int = 1
    """How many of its parts are still to come."""


class Record:
    def __init__(self) -> None:
        self.id = secrets.token_hex(4)
        self.scrubber = Scrubber()
        self.entries: deque[Entry] = deque(maxlen=KEPT)
        self.count = 0
        self.paused_at: float | None = None
        self._open: dict[str, Entry] = {}
        self._by_form: set[str] = set()
        self._forms: dict[str, tuple[float, Fields]] = {}
        self._unread: dict[str, Entry] = {}

    def watch(self, pipe: Pipe, session: str) -> None:
        kept = network.enable(
            max_total_buffer_size=2**24,
            max_resource_buffer_size=2**22,
            max_post_data_size=BODY_BYTES,
        )
        pipe.send(session, kept)

    def expect_form(self, frame: str) -> None:
        """A form may also be sent by GET."""
        self._by_form.add(frame)

    def note_form(self, tab: Tab, fields: Fields) -> None:
        """A form with a file, as its page gave it. That comes just before or after its request."""
        if not self.paused_at:
            self._forms[tab.id] = time.time(), self._kept(fields)
            self._match_form(tab)

    def _match_form(self, tab: Tab) -> None:
        when, fields = self._forms.get(tab.id, (0, []))
        entry = self._unread.get(tab.id)
        if entry and abs(entry.time - when) < SAME_FORM_S:
            entry.fields = fields
            del self._forms[tab.id], self._unread[tab.id]

    def note(self, tab: Tab, session: str, name: str, event: Message) -> None:
        key = event.get("requestId", "")
        entry = self._open.get(key)
        if name == "requestWillBeSent" and not entry:
            self._begin(tab, session, event)
        elif not entry:
            return
        elif name == "requestWillBeSent" and "redirectResponse" in event:
            entry.redirects.append((event["redirectResponse"]["status"], event["request"]["url"]))
        elif name == "responseReceived":
            entry.status, entry.kind = event["response"]["status"], event["response"]["mimeType"]
        elif name == "responseReceivedExtraInfo" and not 300 <= event["statusCode"] < 400:
            entry.status = event["statusCode"]  # also if the page is gone before it is told
        elif name == "loadingFailed":
            entry.failure = "" if entry.status else event["errorText"]
            self._open.pop(key).awaited -= 1
        elif name == "loadingFinished":
            asked = tab.pipe.send(session, network.get_response_body(network.RequestId(key)))
            asked.add_done_callback(lambda _: self._answered(self._open.pop(key, entry), asked))

    def _begin(self, tab: Tab, session: str, event: Message) -> None:
        request, kind = event["request"], event.get("type")
        by_form = kind == "Document" and event.get("frameId") in self._by_form
        if by_form:
            self._by_form.discard(event["frameId"])
        if self.paused_at or kind in ("Preflight", "CSPViolationReport"):
            return
        if not request["url"].startswith("http") or (
            request["method"] in ONLY_READ and not by_form
        ):
            return
        self.count += 1
        entry = Entry(self.count, request["method"], request["url"], tab.address)
        self.entries.append(entry)
        self._open[event["requestId"]] = entry
        for old in list(self._open)[:-KEPT]:
            del self._open[old]
        headers = {name.lower(): value for name, value in request["headers"].items()}
        content = headers.get("content-type", "")
        pieces = request.get("postDataEntries", [])
        if pieces:
            body = b"".join(base64.b64decode(piece.get("bytes", "")) for piece in pieces)
            self._sent(entry, body, content)
        if request.get("hasPostData") and not any("bytes" in piece for piece in pieces):
            entry.fields, entry.awaited = [("", "[a body that could not be read]")], 2
            if kind == "Document":
                self._unread[tab.id] = entry
                self._match_form(tab)
            asked = tab.pipe.send(
                session, network.get_request_post_data(network.RequestId(event["requestId"]))
            )
            asked.add_done_callback(lambda _: self._sent_later(entry, asked, content))

    def _sent_later(self, entry: Entry, asked: Future[Message], content: str) -> None:
        with suppress(Failed):
            self._sent(entry, _bytes(asked.result(), "postData")[: 16 * BODY_BYTES], content)
        entry.awaited -= 1

    def _sent(self, entry: Entry, body: bytes, content: str) -> None:
        entry.fields = self._kept(fields_of(body, content))

    def _kept(self, fields: Fields) -> Fields:
        kept = [(name[:200], self._value(name, value)) for name, value in fields[:MOST_FIELDS]]
        more = len(fields) - len(kept)
        return kept + [("", f"[{more} more fields]")] * bool(more)

    def _value(self, name: str, value: str) -> str:
        return self.scrubber.field(name, value[: 2 * KEPT_CHARACTERS])[:KEPT_CHARACTERS]

    def _answered(self, entry: Entry, asked: Future[Message]) -> None:
        with suppress(Failed):
            if any(mark in entry.kind for mark in TEXT):
                entry.answer = _bytes(asked.result(), "body")[:BODY_BYTES].decode(errors="replace")
                self._shorten(entry)
        entry.awaited -= 1

    def _shorten(self, entry: Entry) -> None:
        if fields := json_fields(entry.answer):
            pairs = ((name, self._value(name, value)) for name, value in fields[:MOST_FIELDS])
            text = ", ".join(f"{name}: {value}" if name else value for name, value in pairs)
        else:
            text = words_of(entry.answer) if "html" in entry.kind else entry.answer
        entry.answer = self._value("", text)

    def told(self, entry: Entry) -> dict[str, Any]:
        scrub = self.scrubber

        def address(text: str) -> str:
            return scrub.address(text)[:KEPT_CHARACTERS]

        return {
            "time": entry.time,
            "method": entry.method,
            "address": address(entry.address),
            "page": address(entry.page),
            "fields": [(scrub.text(name), value) for name, value in entry.fields],
            "status": entry.status,
            "redirects": [(status, address(to)) for status, to in entry.redirects],
            "answer": "" if entry.awaited else entry.answer,
            "failure": entry.failure,
        }


def _bytes(answer: Message, key: str) -> bytes:
    text: str = answer[key]
    return base64.b64decode(text) if answer.get("base64Encoded") else text.encode(errors="replace")


RECORD = Record()
