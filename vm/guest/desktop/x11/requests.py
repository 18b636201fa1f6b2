"""The framing of an X extension's requests and replies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from Xlib.protocol import rq


def request(number: int, *fields: Any, reply: Sequence[Any] = ()) -> Any:
    """A class that sends the request when called. With a `reply`, it waits for those fields."""
    asked = rq.Struct(rq.Card8("opcode"), rq.Opcode(number), rq.RequestLength(), *fields)
    head = rq.ReplyCode(), rq.Pad(1), rq.Card16("sequence_number"), rq.ReplyLength()
    framing = {"_request": asked, "_reply": rq.Struct(*head, *reply)}
    return type("Request", (rq.ReplyRequest if reply else rq.Request,), framing)
