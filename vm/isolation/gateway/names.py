"""The guest's name server. It asks nobody, so a look-up carries nothing out.

Every name gets a made-up address, which tells us the name again when the guest connects.
"""

import zlib
from collections.abc import Callable

from longdesk.core.destinations import MADE_UP, address_in, canonical_host

MOST_NAMES = 4096
LIFETIME_S = 5


class Names:
    def __init__(self) -> None:
        self.by_address: dict[str, str] = {}

    def address_of(self, name: str) -> str:
        """The same in every run, since a VM that stays up may remember it."""
        number = zlib.crc32(name.encode())
        while True:
            address = str(MADE_UP[1 + number % (MADE_UP.num_addresses - 2)])
            if self.by_address.get(address, name) == name:
                break
            number += 1
        self.by_address.pop(address, None)
        self.by_address[address] = name
        if len(self.by_address) > MOST_NAMES:
            del self.by_address[next(iter(self.by_address))]
        return address


def answer(question: bytes, look_up: Callable[[str], str]) -> bytes | None:
    from dns import exception, message, rcode, rdatatype, rrset

    try:
        query = message.from_wire(question)
        reply = message.make_response(query, recursion_available=True)
        (asked,) = query.question
        name = canonical_host(asked.name.to_text())
        if not name or address_in(name):
            reply.set_rcode(rcode.NXDOMAIN)
        elif asked.rdtype == rdatatype.A:
            if address := look_up(name):
                reply.answer.append(rrset.from_text(asked.name, LIFETIME_S, "IN", "A", address))
            else:
                reply.set_rcode(rcode.NXDOMAIN)
        return reply.to_wire()
    except (exception.DNSException, ValueError):
        return None
