"""Reads which site a connection asks for, since one server often has many people's sites.

What travels inside TLS or a WebSocket is not read.
"""

import re
import ssl
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import Any
from urllib.parse import urlsplit

import h11

REQUEST_LINE = re.compile(rb"\s*\S+ \S+ HTTP/1")
TLS_HANDSHAKE = b"\x16"
LONGEST_HEAD = 2**18
Check = Callable[[str], None]


class Greeting(ssl.SSLObject):
    asked_for: list[str | None]


def is_http(opening: bytes, port: int) -> bool:
    return bool(REQUEST_LINE.match(opening)) or (port == 80 and opening[:1] != TLS_HANDSHAKE)


def new_parser(unread: bytes = b"") -> h11.Connection:
    parser = h11.Connection(h11.SERVER, LONGEST_HEAD)
    if unread:
        parser.receive_data(unread)
    return parser


def upgrades(request: h11.Request) -> bool:
    return (b"upgrade", b"websocket") in ((name, text.lower()) for name, text in request.headers)


def vetted(chunks: Iterator[bytes], port: int, check: Check) -> Iterator[bytes]:
    """The same bytes, each held back until `check` has passed the name that it belongs to."""
    if not (opening := next(chunks, b"")):
        return
    chunks = chain([opening], chunks)
    try:
        if is_http(opening, port):
            yield from _requests(chunks, check)
        elif opening.startswith(TLS_HANDSHAKE):
            yield _greeting(chunks, check)
    except (h11.ProtocolError, ValueError) as error:
        raise ConnectionAbortedError from error
    yield from chunks


def _requests(chunks: Iterator[bytes], check: Check) -> Iterator[bytes]:
    parser, held, last = new_parser(), b"", False
    for chunk in chunks:
        parser.receive_data(chunk)
        held += chunk
        while (event := parser.next_event()) is not h11.NEED_DATA:
            if isinstance(event, h11.Request):
                sites = [f"//{text.decode()}" for name, text in event.headers if name == b"host"]
                if not event.target.startswith((b"/", b"*")):
                    sites.append(f"//{event.target.decode().split('://', 1)[-1]}")
                for site in sites:
                    check(urlsplit(site).hostname or "")
                last = upgrades(event)
            elif isinstance(event, h11.EndOfMessage):
                if last:
                    yield held
                    return
                parser = new_parser(parser.trailing_data[0])
        if parser.their_state is not h11.IDLE or not parser.trailing_data[0]:
            yield held
            held = b""


@cache
def _listener() -> ssl.SSLContext:
    def note(greeting: Any, name: str | None, _: object) -> int:
        greeting.asked_for.append(name)
        return ssl.ALERT_DESCRIPTION_HANDSHAKE_FAILURE

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.sslobject_class, context.sni_callback = Greeting, note
    return context


def _greeting(chunks: Iterator[bytes], check: Check) -> bytes:
    """OpenSSL reads a copy as far as the server's name. The guest's TLS itself stays whole."""
    copy, held = ssl.MemoryBIO(), b""
    greeting = _listener().wrap_bio(copy, ssl.MemoryBIO(), server_side=True)
    assert isinstance(greeting, Greeting)
    greeting.asked_for = []
    while len(held) < LONGEST_HEAD and (chunk := next(chunks, b"")):
        held += chunk
        copy.write(chunk)
        try:
            with suppress(ssl.SSLWantReadError):
                greeting.do_handshake()
        except ssl.SSLError:
            break
    if not greeting.asked_for:
        raise ConnectionAbortedError
    if name := greeting.asked_for[0]:
        check(name)
    return held
