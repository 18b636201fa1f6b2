"""What an xterm shows. It has no accessibility, but our settings have it print itself if asked."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from Xlib.protocol.event import ClientMessage

from ...operations import Pace
from ..portable import Terminal, Window
from .connection import Connection

# As in vm/machines/skeleton/Xdefaults. xterm adds the time to the name.
MESSAGE, FOLDER, PRINTS = "LONGDESK_PRINT", Path("/dev/shm"), "longdesk-xterm*"
ANSWER_S = 0.5


def read_xterm(x: Connection, window: Window, pace: Pace) -> Terminal | None:
    if window.app != "XTerm" or not _is_set_up():
        return None
    top = x.window(window.id)
    # Where the size hints have a cell's width and height, and the room around the cells.
    hints, inside = x.numbers(top, "WM_NORMAL_HINTS"), top.query_tree().children
    if len(hints) < 17 or not (inside and hints[9] and hints[10]):
        return None
    width, height, beside, above = *hints[9:11], *hints[15:17]
    columns, rows = (window.box[2] - beside) // width, (window.box[3] - above) // height
    _remove_prints()
    try:
        request = ClientMessage(window=inside[0], client_type=x.atom(MESSAGE), data=(32, [0] * 5))
        inside[0].send_event(request)
        x.display.sync()
        if not pace.until(lambda: len(_printed()) >= rows, ANSWER_S, every=0.002):
            return None
        # A scroll bar is on the left.
        left, top_edge = window.box[0] + beside - above // 2, window.box[1] + above // 2
        return Terminal(_printed()[:rows], columns, (left, top_edge, width, height))
    finally:
        _remove_prints()


def _is_set_up() -> bool:
    with suppress(OSError):
        return MESSAGE.encode() in (Path.home() / ".Xdefaults").read_bytes()
    return False


def _printed() -> list[str]:
    data = b"".join(file.read_bytes() for file in FOLDER.glob(PRINTS))
    return data.decode(errors="replace").replace("\r", "").split("\n")[:-1]


def _remove_prints() -> None:
    for file in FOLDER.glob(PRINTS):
        file.unlink(missing_ok=True)
