"""The framing of an X extension's requests and replies."""

from __future__ import annotations

from typing import Any

from Xlib.protocol import rq


def request(number: int, *fields: Any) -> Any:
    return rq.Struct(rq.Card8("opcode"), rq.Opcode(number), rq.RequestLength(), *fields)


def reply(*fields: Any) -> Any:
    head = rq.ReplyCode(), rq.Pad(1), rq.Card16("sequence_number"), rq.ReplyLength()
    return rq.Struct(*head, *fields)
