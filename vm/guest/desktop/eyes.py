"""Operations that look at the screen."""

from __future__ import annotations

from typing import Any

from ..operations import Call, operation
from .frames import pack
from .pace import Pace
from .session import desktop
from .settling import SETTLER


@operation(repeatable=True)
def size(call: Call) -> tuple[int, int]:
    with desktop() as session:
        return session.camera.area().pixels


@operation(repeatable=True)
def capture(call: Call, known: list[int], settled: bool, slowness: float) -> dict[str, Any]:
    with desktop() as session:
        if settled:
            pace = Pace(call.cancelled, slowness)
            frame, at_rest = SETTLER.wait(session.camera, pace, patient=True)
        else:
            frame, at_rest = session.camera.grab(), True
    header, call.reply_payload = pack(frame, known)
    return {**header, "at_rest": at_rest}


@operation(repeatable=True)
def settle(call: Call, slowness: float) -> None:
    with desktop() as session:
        SETTLER.wait(session.camera, Pace(call.cancelled, slowness), patient=False)


@operation(repeatable=True)
def wait(call: Call, seconds: float, slowness: float) -> None:
    Pace(call.cancelled).sleep(seconds)


@operation(repeatable=True)
def watch(call: Call, known: list[int], seconds: float, slowness: float) -> dict[str, Any]:
    """As `capture`, once the screen is not the one that the host knows, or `seconds` are up."""
    with desktop() as session:
        frame = session.camera.grab()
        header, call.reply_payload = pack(frame, known)
        if not header["fresh"]:
            pace = Pace(call.cancelled, slowness)
            pace.until(lambda: session.camera.grab().data != frame.data, seconds / slowness, 0.07)
            header, call.reply_payload = pack(session.camera.grab(), known)
    return header
