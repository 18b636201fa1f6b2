"""Caps Lock and the active layout, read and set through XKB, which Xlib does not wrap."""

from __future__ import annotations

from typing import Any, NamedTuple

from Xlib.protocol import rq

from .requests import reply, request

CORE_KEYBOARD = 0x100


class _UseExtension(rq.ReplyRequest):  # type: ignore[misc]
    _request = request(0, rq.Card16("major"), rq.Card16("minor"))
    _reply = reply(rq.Pad(24))


class _GetState(rq.ReplyRequest):  # type: ignore[misc]
    _request = request(4, rq.Card16("device"), rq.Pad(2))
    _reply = reply(rq.Pad(3), rq.Card8("modifiers"), rq.Pad(1), rq.Card8("group"), rq.Pad(18))


class _LatchLockState(rq.Request):  # type: ignore[misc]
    _request = request(
        5,
        rq.Card16("device"),
        *map(rq.Card8, ("affected", "modifiers", "set_group", "group")),
        rq.Pad(6),
    )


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
