"""Mousepad's tabs. Its own copies are up to half a minute old, and come with a dialog."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ..desktop import accessibility as a11y
from ..desktop.launcher import launch
from ..desktop.portable import Window
from ..desktop.session import desktop
from ..desktop.windows import find
from ..operations import Call, Pace, Refusal
from .copies import Copy, new_file, stamp

APP = "org.xfce.mousepad"
TEXT_VIEW = a11y.EDITABLE, a11y.MULTI_LINE
TITLE = re.compile(r"(?P<changed>\*?)(?P<name>.*?)( \[Read Only\])? - Mousepad", re.S)


def keep(windows: list[Window], pace: Pace) -> Iterator[Copy]:
    with a11y.connect(pace) as bus:
        if (top := bus.top_of(windows[0])) is None:
            raise Refusal("Mousepad does not answer.")
        app = a11y.Node(*bus.answer(top.get("Accessible.Parent")))
        for frame in bus.children([app])[0]:
            if TITLE.fullmatch(bus.answer(frame.get("Accessible.Name"))):
                yield from _changed_tabs(bus, frame)


def _changed_tabs(bus: a11y.Bus, frame: a11y.Node) -> Iterator[Copy]:
    """Only the window's title tells a tab's file and whether it has changed, so each is shown."""
    for book in bus.below(frame, role=a11y.PAGE_TAB_LIST):
        tabs = bus.children([book])[0]
        states = bus.all([tab.ask("Accessible.GetState") for tab in tabs])
        for index in sorted(range(len(tabs)), key=lambda at: a11y.has(states[at], a11y.SELECTED)):
            bus.answer(book.ask("Selection.SelectChild", "i", index))
            title = TITLE.fullmatch(bus.answer(frame.get("Accessible.Name")))
            if title and title["changed"]:
                name = os.path.expanduser(title["name"])
                path = name if os.path.isabs(name) else ""
                for view in bus.below(tabs[index], *TEXT_VIEW):
                    file = new_file(".txt", bus.answer(view.text()))
                    yield Copy("tab", os.path.basename(name), file, path, stamp(path))


def reopen(copy: Copy, call: Call) -> tuple[str, bool]:
    """Gives its title, and whether Save goes to its own file."""
    own = copy.may_replace_its_file and _opens_without_asking(copy.path)
    shown = launch(call, copy.path if own else APP, APP if own else None)
    title = shown and TITLE.fullmatch(shown["title"])
    name = os.path.expanduser(title["name"]) if title and not title["changed"] else ""
    if not (shown and name and (name == copy.path if own else not os.path.isabs(name))):
        raise Refusal("Mousepad did not open a tab for it.")
    with a11y.connect(call.pace) as bus, desktop() as session:
        top = bus.top_of(Window(**shown))
        text = Path(copy.file).read_bytes().decode()
        for view in bus.below(top, *TEXT_VIEW, a11y.SHOWING) if top else ():
            bus.answer(view.ask("EditableText.SetTextContents", "s", text))
            # The next launch would take this change of title for its own window.
            call.pace.until(lambda: find(session, shown["id"]).title != shown["title"], 2)
            return os.path.basename(name), own
    raise Refusal("Mousepad does not answer.")


def _opens_without_asking(path: str) -> bool:
    try:
        Path(path).read_bytes().decode()
    except (OSError, UnicodeError):
        return False
    return True
