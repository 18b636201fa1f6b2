"""Operations on windows."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ..operations import Call, Refusal, operation
from .frames import pack
from .hands import acting
from .portable import Window
from .session import Session, desktop

FOCUS_S = 3.0


def find(session: Session, number: int) -> Window:
    for window in session.windows.all():
        if window.id == number:
            return window
    raise Refusal("That window has closed.")


@operation(repeatable=True)
def listing(call: Call) -> list[dict[str, Any]]:
    with desktop() as session:
        return [asdict(window) for window in session.windows.all()]


@operation(repeatable=True)
def focus(call: Call, number: int, maximize: bool) -> None:
    """The window may pass the focus on to a dialog of its own."""
    with acting(call) as (session, pace):
        window = find(session, number)
        session.windows.focus(number)
        if maximize:
            session.windows.maximize(number)

        arrived = pace.until(lambda: find(session, number).active, FOCUS_S, every=0.01)
        if not arrived and not any(w.active and w.pid == window.pid for w in session.windows.all()):
            raise Refusal("The window did not take the focus. A menu or dialog may be holding it.")


@operation()
def close(call: Call, number: int) -> None:
    with acting(call) as (session, _):
        session.windows.close(find(session, number).id)


@operation(repeatable=True)
def picture(call: Call, number: int) -> dict[str, Any] | None:
    with desktop() as session:
        frame = session.windows.picture(number, call.pace)
    if frame is None:
        return None
    header, call.reply_payload = pack(frame, [])
    return header
