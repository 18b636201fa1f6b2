"""Operations that read a window's tree. They change nothing."""

from __future__ import annotations

import time
import zlib
from typing import Any

from ...operations import Call, Refusal, operation
from .. import accessibility as a11y
from ..accessibility import Bus, Node
from ..activity import ACTIVITY
from ..session import desktop
from ..settling import SETTLER
from ..windows import find
from . import tables
from .item import Item, describe, exists, identity, is_known, node_of, recognise
from .kinds import State, overlap
from .walk import Walk

INNER_LEVELS = 5
LAG_S = 0.45
"""LibreOffice brings its bars up to date on a timer, and is idle meanwhile."""
CLOSING_S = 1.0
TRUSTED_S = 1.0
"""How long a tree is taken to be as it was, while no pixel changes and nothing is done."""

_last = ("", 0.0)


def _popups(bus: Bus, top: Node) -> list[Node]:
    """The app's menus and dropped lists, which are windows of their own."""
    app = bus.one(top.get("Accessible.Parent"))
    others = [Item(node) for node in bus.children([Node(*app)])[0]] if exists(app) else []
    recognise(bus, others)
    windows = ("frame", "dialog", "alert", "file chooser")
    showing = [i for i in others if i.state & State.SHOWING and i.role not in windows]
    describe(bus, showing, 0)
    return [item.node for item in showing if item.node != top and item.given]


@operation(repeatable=True)
def read(
    call: Call, number: int, scope: str, known: str, front: bool, enough: int | None
) -> dict[str, Any] | None:
    """None if it is as `known`. With `front`, a modal dialog stands in for its window."""
    global _last
    with desktop() as session:
        window = find(session, number)
        window = session.windows.in_front_of(window) if front else window
        frame = session.camera.grab()
        early = time.monotonic() - SETTLER.answered_at < LAG_S * call.slowness
        lagging = early and window.app.startswith("libreoffice-")
        facts = window.id, window.active, scope, lagging, SETTLER.acted_at, zlib.crc32(frame.data)
        stamp = repr(facts)
        if known == stamp == _last[0] and time.monotonic() - _last[1] < TRUSTED_S:
            return None
        covers = [c for c in session.windows.above(window) if c.popup or overlap(c.box, window.box)]
        traits = session.windows.traits(window.id)
    with a11y.connect(call.pace) as bus:
        top = bus.top_of(window)
        if top is None:
            raise Refusal("This window does not describe its controls. Use the screenshot.")
        placed = window.box[2] > 0  # Wayland tells neither where it is nor what is above it
        popped = not placed or any(cover.popup for cover in covers)
        tops = [top, *(_popups(bus, top) if popped else ())]
        in_full_view = placed and not window.minimized and all(cover.popup for cover in covers)
        walk = Walk(bus, window, scope, enough).read(tops, frame if in_full_view else None, popped)
    if not window.minimized and not (walk.items and walk.items[0].state & State.SHOWING):
        # An app takes a dialog apart before the window manager hears that it has closed.
        with desktop() as session:
            call.pace.until(lambda: not find(session, window.id), CLOSING_S, every=0.02)
    if not walk.items:
        raise Refusal("The app does not answer.")
    _last = stamp, time.monotonic()
    index: dict[Item | None, int] = {item: at for at, item in enumerate(walk.items)}
    return {
        "stamp": stamp,
        "window": window.__dict__,
        "lagging": lagging and "dialog" not in traits,
        "traits": traits,
        "screen": (frame.width, frame.height),
        "covers": covers,
        "elements": [item.element(index.get(item.parent, -1)) for item in walk.items],
        "complete": walk.complete,
    }


@operation(repeatable=True)
def column(call: Call, key: str, index: int) -> list[str]:
    with a11y.connect(call.pace) as bus:
        return tables.column(bus, node_of(key), index)


@operation(repeatable=True)
def topmost(call: Call, page: str, places: list[tuple[str, float, float]]) -> list[str]:
    """What a page shows at each place, which is given in shares of an element's size."""
    found = []
    with a11y.connect(call.pace) as bus:
        for key, across, down in places:
            extents = bus.one(node_of(key).ask("Component.GetExtents", "u", a11y.SCREEN))
            x, y, width, height = extents or (0, 0, 0, 0)
            point = int(x + width * across), int(y + height * down), a11y.SCREEN
            question = node_of(page).ask("Component.GetAccessibleAtPoint", "iiu", *point)
            # A browser first answers with a guess, and only then asks its page.
            bus.one(question)
            ACTIVITY.wait_for_rest(call.pace)
            hit = bus.one(question)
            for _ in range(INNER_LEVELS):  # it may answer with a part that its tree leaves out
                if exists(hit) and not is_known(Node(*hit)):
                    hit = bus.one(Node(*hit).get("Accessible.Parent"))
            found.append(identity(hit) if exists(hit) else "")
    return found
