"""Connects from the host, but not to wherever the owner of an allowed name chooses to point it."""

import os
import socket
import sys
from contextlib import suppress
from pathlib import Path

from longdesk.core.destinations import MADE_UP, PRIVATE_ENDINGS, address_in
from longdesk.vm.isolation.allow_list import LOOPBACK, AllowList, is_loopback

WINDOWS_HOSTS = r"%SystemRoot%\System32\drivers\etc\hosts"
HOSTS_FILE = Path(os.path.expandvars(WINDOWS_HOSTS) if os.name == "nt" else "/etc/hosts")
CONNECT_S, NEXT_ADDRESS_S = 30, 3
PRIVATE_SUFFIXES = tuple(f".{ending}" for ending in PRIVATE_ENDINGS)
# Clouds' metadata services that are not at a link-local address.
METADATA = ("100.100.100.200", "168.63.129.16", "fd00:ec2::254", "fd20:ce::254")


def connect(host: str, port: int, allowed: AllowList) -> socket.socket | None:
    """None if it is refused. The address that was judged is the one that is used."""
    if host.endswith(".localhost") or host == "localhost":
        addresses = list(LOOPBACK)
    else:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        every = list(dict.fromkeys(str(address_in(str(entry[4][0]))) for entry in found))
        objections = {each: objection(host, each, port, allowed) for each in every}
        if not (addresses := [each for each in every if not objections[each]]):
            needed, reason = objections[every[0]] or ("", "")
            allowed.refuse(needed, port, reason)
            return None
    for address in addresses[:-1]:
        with suppress(OSError):
            return socket.create_connection((address, port), NEXT_ADDRESS_S)
    return socket.create_connection((addresses[-1], port), CONNECT_S)


def objection(host: str, text: str, port: int, allowed: AllowList) -> tuple[str, str] | None:
    """What else would have to be allowed, and why."""
    address = address_in(text)
    assert address
    if allowed.permits(text, port) or _in_hosts_file(host, text):
        return None
    if is_loopback(text) or address.is_unspecified:
        return text, "an allowed name leads to this computer itself"
    if address.is_link_local or address.is_multicast or text in METADATA:
        return text, "an allowed name leads to this special address"
    # A VPN on the host may make up addresses just as we do.
    if address.is_global or address in MADE_UP or host.endswith(PRIVATE_SUFFIXES):
        return None
    if any(each.host == host and port in each.ports for each in allowed.destinations):
        return None
    return host, "it has a private address, which a wildcard does not open"


def _in_hosts_file(host: str, address: str) -> bool:
    with suppress(OSError):
        lines = HOSTS_FILE.read_text(errors="replace").lower().splitlines()
        entries = (line.partition("#")[0].split() for line in lines)
        return any(host in names[1:] and str(address_in(names[0])) == address for names in entries)
    return False


def host_listens_on(port: int) -> bool:
    if sys.platform != "linux":  # Asked without a connection, which its server would notice.
        with suppress(OSError):
            for address in (LOOPBACK[0], ""):
                with socket.socket() as trial:
                    trial.bind((address, port))
            return False
        return True
    tables = (path.read_text() for path in Path("/proc/self/net").glob("tcp*"))
    rows = (line.split() for table in tables for line in table.splitlines())
    return any(row[1].endswith(f":{port:04X}") and row[3] == "0A" for row in rows)
