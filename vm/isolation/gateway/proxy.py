"""The company's proxy, as the host's variables name it. Its password stays on this side.

Only http:// proxies with a Basic password or none are spoken to. For SOCKS, NTLM, Kerberos or a PAC
file, the user names a local relay. A proxy resolves names itself, and so decides where they lead.
"""

import base64
import socket
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_network
from itertools import chain
from typing import Self
from urllib import request as urllib
from urllib.parse import quote, unquote_to_bytes, urlsplit

import h11

from longdesk.core.destinations import Destination, address_in
from longdesk.core.errors import UsageError
from longdesk.vm.isolation.gateway.vetting import new_parser

CONNECT_S = 30
REPLACED = (b"host", b"connection", b"proxy-connection", b"proxy-authorization", b"max-forwards")
UNSAFE_METHODS = (b"TRACE", b"TRACK", b"CONNECT")
"""They would have the proxy echo its login, or lead elsewhere."""


@dataclass(frozen=True)
class Proxy:
    host: str
    port: int
    login: bytes = field(repr=False)

    @classmethod
    def named_for(cls, scheme: str) -> Self | None:
        variables = urllib.getproxies_environment()
        scheme = scheme if scheme in variables else "all"
        if not (text := variables.get(scheme, "").strip()):
            return None
        with suppress(ValueError):
            url = urlsplit(text if "://" in text else f"http://{text}")
            if url.scheme == "http" and url.hostname and not url.path.strip("/"):
                login = unquote_to_bytes(f"{url.username}:{url.password or ''}")
                return cls(url.hostname, url.port or 80, base64.b64encode(login) * ("@" in text))
        raise UsageError(
            f"--allow cannot use the proxy in {scheme}_proxy. It takes one like "
            "http://USER:PASSWORD@HOST:PORT, with signs in the password percent-encoded."
        )

    def connect(self) -> socket.socket:
        return socket.create_connection((self.host, self.port), CONNECT_S)

    def open_tunnel(self, connection: socket.socket, target: Destination) -> bytes:
        """Returns what the target has said already."""
        client = h11.Connection(h11.CLIENT)
        headers = [(b"Host", str(target).encode()), *self._authorization()]
        asking = h11.Request(method="CONNECT", target=str(target), headers=headers)
        connection.sendall(client.send(asking) + client.send(h11.EndOfMessage()))
        try:
            while not isinstance(event := client.next_event(), h11.Response):
                if event is h11.NEED_DATA:
                    client.receive_data(connection.recv(4096))
        except h11.ProtocolError as error:
            raise ConnectionError("the proxy gave no proper answer") from error
        if event.status_code >= 300:
            wish = ", so it wants another user or password" * (event.status_code == 407)
            raise ConnectionError(f"the proxy answered {event.status_code}{wish}")
        return client.trailing_data[0]

    def one_request(self, chunks: Iterator[bytes], target: Destination) -> Iterator[bytes]:
        """Plain HTTP, for which proxies seldom open a tunnel. The connection ends with it."""
        parser, client = new_parser(), h11.Connection(h11.CLIENT)
        try:
            for chunk in chunks:
                # What follows is dropped. A proxy would take our early end for giving up.
                if parser.their_state in (h11.IDLE, h11.SEND_BODY):
                    parser.receive_data(chunk)
                    while isinstance(event := parser.next_event(), h11.Event):
                        if isinstance(event, h11.Request):
                            event = self._readdressed(event, target)
                        yield client.send(event) or b""
        except h11.ProtocolError as error:
            raise ConnectionAbortedError from error

    def _readdressed(self, request: h11.Request, target: Destination) -> h11.Request:
        two_lengths = {b"content-length", b"transfer-encoding"} <= dict(request.headers).keys()
        if request.method.upper() in UNSAFE_METHODS or request.target[:1] != b"/" or two_lengths:
            raise ConnectionAbortedError
        site = str(target).removesuffix(":80").encode()
        kept = [each for each in request.headers.raw_items() if each[0].lower() not in REPLACED]
        return h11.Request(
            method=request.method,
            target=b"http://" + site + request.target,
            headers=[(b"Host", site), *kept, (b"Connection", b"close"), *self._authorization()],
        )

    def without_login(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """A proxy's error page may quote the request that it was sent."""
        core = self.login.rstrip(b"=")
        forms = {core, quote(core).encode(), quote(core, safe="").encode()} if core else set()
        forms |= {x.replace(b"%2B", b"%2b").replace(b"%2F", b"%2f") for x in forms}
        held = b""
        for chunk in chain(chunks, [b""]):
            held += chunk
            for form in forms:
                held = held.replace(form, b"x" * len(form))
            begun = (n for form in forms for n in range(len(form)) if held.endswith(form[:n]))
            ready = len(held) - (max(begun, default=0) if chunk else 0)
            yield held[:ready]
            held = held[ready:]

    def _authorization(self) -> list[tuple[bytes, bytes]]:
        return [(b"Proxy-Authorization", b"Basic " + self.login)] if self.login else []


def configured_proxies() -> dict[str, Proxy]:
    """By the scheme that each is for. Raises `UsageError` for one that cannot be used."""
    return {scheme: proxy for scheme in ("http", "https") if (proxy := Proxy.named_for(scheme))}


def is_exempt(target: Destination) -> bool:
    """By `no_proxy`, in which people also write `*.example.com` and `10.0.0.0/8`."""
    entries = urllib.getproxies_environment().get("no", "").replace(",", " ").split()
    if address := address_in(target.host):
        for entry in entries:
            with suppress(ValueError):
                if address in ip_network(entry.strip("[]"), strict=False):
                    return True
    names = ",".join(entry.removeprefix("*.") for entry in entries)
    return "*" in entries or bool(urllib.proxy_bypass_environment(str(target), {"no": names}))  # type: ignore[attr-defined]
