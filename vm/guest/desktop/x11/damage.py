"""Sleeps until something is drawn, through the DAMAGE extension, which Xlib 0.15 does not wrap."""

from __future__ import annotations

import select
import threading

from Xlib.protocol import rq

from .connection import Connection
from .requests import request

ONCE_UNTIL_REPAIRED = 3
_QueryVersion = request(0, rq.Card32("major"), rq.Card32("minor"), reply=[rq.Pad(24)])
_Create = request(1, rq.Card32("damage"), rq.Card32("drawable"), rq.Card8("level"), rq.Pad(3))
_Repair = request(3, rq.Card32("damage"), rq.Pad(8))


class Damage:
    def __init__(self) -> None:
        x = Connection()
        self._display, self._lock, self._count = x.display, threading.Lock(), 0
        opcode = x.display.query_extension("DAMAGE").major_opcode
        _QueryVersion(display=x.display.display, opcode=opcode, major=1, minor=1)
        damage = x.display.display.allocate_resource_id()
        self._to = {"display": x.display.display, "opcode": opcode, "damage": damage}
        _Create(**self._to, drawable=x.root.id, level=ONCE_UNTIL_REPAIRED)
        x.display.sync()

    def count(self, wait: float) -> int:
        """Grows with drawing. Returns at once if there has been any since it was last asked."""
        select.select([self._display], [], [], wait)
        with self._lock:
            while self._display.pending_events():
                self._display.next_event()
                self._count += 1
                _Repair(**self._to)
                self._display.flush()
            return self._count
