"""One connection of the guest's, from our taking it to its end."""

import socket
from contextlib import suppress
from itertools import chain

import h11

from longdesk.core.destinations import WEB_PORTS, Destination, address_in, canonical_host
from longdesk.vm.isolation.allow_list import AllowList, is_loopback
from longdesk.vm.isolation.gateway import direct, vetting
from longdesk.vm.isolation.gateway.proxy import configured_proxies, is_exempt
from longdesk.vm.isolation.relay import Connection, abort, chunks_from, relay

SERVER_SPEAKS_FIRST_S = 0.3


def carry(guest: Connection, host: str, port: int, allowed: AllowList) -> None:
    """Raises `OSError` or `UsageError` if an allowed destination cannot be reached."""

    def check(claimed: str) -> None:
        if claimed == host:
            return
        name = canonical_host(claimed)
        if not name or not allowed.permits(name, port):
            if name:
                allowed.refuse(name, port)
            raise ConnectionAbortedError

    target, up = Destination(host, port), chunks_from(guest)
    # Whoever allows an address allows all the sites at it.
    if not (address_in(host) or host == "localhost"):
        up = vetting.vetted(up, port, check)
    proxy, plain = None, False
    if not is_loopback(host) and not is_exempt(target) and (proxies := configured_proxies()):
        if port in WEB_PORTS or _speaks_first(guest):
            try:
                opening = next(up, b"")
                plain = _is_plain_request(opening, port)
            except (OSError, h11.ProtocolError):
                opening = b""
            if not opening:
                return abort(guest)
            up = chain([opening], up)
        proxy = proxies.get("http" if plain or port == 80 else "https")
    if not (far := proxy.connect() if proxy else direct.connect(host, port, allowed)):
        return abort(guest)
    with far:
        down = chunks_from(far)
        if proxy and plain:
            up, down = proxy.one_request(up, target), proxy.without_login(down)
        elif proxy:
            down = chain([proxy.open_tunnel(far, target)], down)
        far.settimeout(None)
        return relay(guest, far, up, down)


def _speaks_first(guest: Connection) -> bool:
    guest.settimeout(SERVER_SPEAKS_FIRST_S)
    try:
        with suppress(ConnectionError):
            guest.recv(1, socket.MSG_PEEK)
    except TimeoutError:
        return False
    finally:
        guest.settimeout(None)
    return True


def _is_plain_request(opening: bytes, port: int) -> bool:
    if not opening or not vetting.is_http(opening, port):
        return False
    request = vetting.new_parser(opening).next_event()
    return not (isinstance(request, h11.Request) and vetting.upgrades(request))
