"""Hosts as the user names them, in `--allow` and after a secret's `@`."""

import re
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, ip_address
from typing import Self
from urllib.parse import urlsplit

from longdesk.core.errors import UsageError

LOCALHOST = "localhost"
SCHEME_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}
WEB_PORTS = (80, 443)
PRIVATE_ENDINGS = (LOCALHOST, "test", "internal", "local", "lan", "corp", "home", "home.arpa")
"""Nobody can register a name under these."""
MADE_UP = IPv4Network("198.18.0.0/15")
"""The addresses that a confined machine's name server gives out."""
# Browsers and resolvers read a name that ends in a number, such as 127.1, as an address.
NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*(?!(?:\d+|0x[0-9a-f]*)$)[a-z0-9_-]{1,63}")
FORMS = "Write it like example.com, *.example.com, localhost:8000, 192.0.2.7:22 or [::1]:8000."


def address_in(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host.removeprefix("[").removesuffix("]"))
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def canonical_host(host: str) -> str | None:
    """The one spelling of a name or an address, or None if it is neither."""
    if address := address_in(host):
        return None if "%" in host else str(address)
    if not host.isascii():
        import idna

        with suppress(UnicodeError):
            host = idna.encode(host, uts46=True).decode()
    name = host.lower().removesuffix(".")
    return name if host.isascii() and len(name) < 254 and NAME.fullmatch(name) else None


@dataclass(frozen=True)
class Destination:
    host: str
    """A canonical name or address. `*.example.com` is every name below that one, but not itself."""
    port: int | None = None
    """None stands for the web's two ports."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Also takes a site's address as copied from a browser, if it has no path."""
        given = text.strip()
        if ":" in given and address_in(given) and "[" not in given:
            given = f"[{given}]"
        try:
            parts = urlsplit(given if "://" in given else f"//{given}")
            name, port = parts.hostname or "", parts.port
        except ValueError:
            name, port = "", None
        if "@" in given:  # Not repeated, since it may hold a password.
            raise UsageError(f"A host is named without a user or a password. {FORMS}")
        below = "*." if name.startswith("*.") else ""
        host = canonical_host(name.removeprefix(below))
        if not host or port == 0 or (below and address_in(host)) or not given.isprintable():
            raise UsageError(f"{text!r} is not a host with an optional port. {FORMS}")
        if host in ("0.0.0.0", "::"):
            raise UsageError(
                f"{text!r} is where a server listens. Reach it as {cls(LOCALHOST, port)}."
            )
        if below and "." not in host and host not in PRIVATE_ENDINGS:
            raise UsageError(f"{text!r} would take in everybody's sites. {FORMS}")
        if parts.scheme and not (port := port or SCHEME_PORTS.get(parts.scheme)):
            raise UsageError(f"{text!r} needs a port. {FORMS}")
        found = cls(below + host, port)
        if parts.path.strip("/") or parts.query or parts.fragment:
            raise UsageError(f"{text!r} is more than a host. For the whole site, write {found}.")
        return found

    @property
    def ports(self) -> tuple[int, ...]:
        return (self.port,) if self.port else WEB_PORTS

    def matches(self, host: str, port: int) -> bool:
        """`host` may be spelt in any way. `localhost` and 127.0.0.1 differ, as origins do."""
        name = canonical_host(host)
        if not name or port not in self.ports:
            return False
        return name.endswith(self.host[1:]) if self.host.startswith("*.") else name == self.host

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host


@dataclass(frozen=True)
class Refusal:
    """A connection that a guest tried in vain. The guest chose the name, so it is untrusted."""

    destination: Destination
    """What `--allow` would have to name."""
    reason: str = ""
    """In our words, where there is more to say than that it is not on the list."""
