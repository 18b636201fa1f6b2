"""Caps Lock and the active layout, read and set through XKB, which Xlib does not wrap."""

from __future__ import annotations

from typing import Any, NamedTuple

from Xlib.protocol import rq

from .requests import request

CORE_KEYBOARD = 0x100
STATE = rq.Pad(3), rq.Card8("modifiers"), rq.Pad(1), rq.Card8("group"), rq.Pad(18)
CHANGE = [rq.Card8(name) for name in ("affected", "modifiers", "set_group", "group")]
_UseExtension = request(0, rq.Card16("major"), rq.Card16("minor"), reply=[rq.Pad(24)])
_GetState = request(4, rq.Card16("device"), rq.Pad(2), reply=STATE)
_LatchLockState = request(5, rq.Card16("device"), *CHANGE, rq.Pad(6))


class Locked(NamedTuple):
    modifiers: int
    group: int


class Locks:
    def __init__(self, display: Any) -> None:
        opcode = display.query_extension("XKEYBOARD").major_opcode
        self._to = {"display": display.display, "opcode": opcode}
        _UseExtension(**self._to, major=1, minor=0)

    def read(self) -> Locked:
        state = _GetState(**self._to, device=CORE_KEYBOARD)
        return Locked(state.modifiers, state.group)

    def write(self, locked: Locked) -> None:
        fields = locked._asdict()
        _LatchLockState(**self._to, device=CORE_KEYBOARD, affected=0xFF, set_group=1, **fields)
