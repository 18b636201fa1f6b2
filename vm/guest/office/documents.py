"""The documents that LibreOffice has open in windows. Nothing here starts it."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

from ..environments import display
from ..operations import Call, DisplayLost, Refusal, operation
from ..unsaved.copies import stamp
from .connection import connect, inside, running
from .urp import Bridge, Remote

ANSWER_S = 2.0
OUTLINES_S = 2.0
NO_DOCUMENTS = ("com.sun.star.frame.", "com.sun.star.script.", "com.sun.star.chart2.")

_written_behind: dict[tuple[str, str], str] = {}
"""By a document's path and id, the stamp of its file after a command wrote to that."""


def each_document(bridge: Bridge) -> Iterator[Remote]:
    listed = bridge.service("frame.Desktop").getComponents().createEnumeration()
    while listed.hasMoreElements():
        component = listed.nextElement()
        with suppress(Refusal):  # The Start Center is no document.
            if not component.getIdentifier().startswith(NO_DOCUMENTS):
                yield component


def path_of(document: Remote) -> str:
    """Empty if it has never been saved, or not to a file."""
    address = urlsplit(document.getURL())
    return os.fsdecode(unquote_to_bytes(address.path)) if address.scheme == "file" else ""


def is_same_file(one: str, other: str) -> bool:
    return bool(one and other) and os.path.realpath(one) == os.path.realpath(other)


def is_outdated(document: Remote) -> bool:
    """Whether a command has written its file since LibreOffice read or wrote that."""
    path = path_of(document)
    return _written_behind.get((path, _id_of(document))) == stamp(path)


def _id_of(document: Remote) -> str:
    return str(document.getPropertyValue("RuntimeUID"))


def windows_by_process() -> dict[int, list[Any]]:
    """Of each LibreOffice that shows any."""
    found: dict[int, list[Any]] = {}
    if sys.platform == "linux" and (pids := running()):
        from ..desktop.session import desktop

        with suppress(Refusal, DisplayLost), desktop() as session:
            for window in session.windows.all():
                if window.pid in pids:
                    found.setdefault(window.pid, []).append(window)
    return found


def dialogs(windows: list[Any]) -> list[tuple[Any, bool]]:
    """Each with whether it is modal. UNO knows nothing of them, and works on behind one."""
    if not (windows and display()):
        return []
    from Xlib.error import XError

    from ..desktop.x11.connection import Connection

    x, found = Connection(), []
    with closing(x.display):
        for window in windows:
            with suppress(XError):
                kinds = x.numbers(x.window(window.id), "_NET_WM_WINDOW_TYPE")
                states = x.numbers(x.window(window.id), "_NET_WM_STATE")
                if x.atom("_NET_WM_WINDOW_TYPE_DIALOG") in kinds:
                    found.append((window, x.atom("_NET_WM_STATE_MODAL") in states))
    return found


@operation(repeatable=True)
def listing(call: Call, outlines: bool) -> dict[str, Any]:
    found: dict[str, list[Any]] = {"documents": [], "dialogs": [], "busy": []}
    for pid, windows in windows_by_process().items():
        found["dialogs"] += [window.title for window, modal in dialogs(windows) if modal]
        try:
            with connect(ANSWER_S * call.slowness, pid) as bridge:
                found["documents"] += _describe(bridge, outlines * OUTLINES_S * call.slowness)
        except (OSError, Refusal):
            found["busy"] += [window.title for window in windows]
    return found


def _describe(bridge: Bridge, outlines_s: float) -> list[dict[str, Any]]:
    helper, found, deadline = inside(bridge), [], time.monotonic() + outlines_s
    for document in each_document(bridge):
        if document.getArgs().get("Hidden"):
            continue
        facts = {
            "path": path_of(document),
            "title": document.getTitle(),
            "modified": document.isModified(),
            "outdated": is_outdated(document),
            "typing": helper.typing(document) if helper else "",
        }
        if helper and time.monotonic() < deadline:
            with suppress(Refusal):
                facts["outline"] = helper.outline(document).splitlines()
        found.append(facts)
    return found


def note_written(paths: set[str], slowness: float) -> list[str]:
    """Of files that a command has changed, gives those that a window still shows as they were."""
    found = []
    for pid in windows_by_process():
        with suppress(OSError, Refusal), connect(ANSWER_S * slowness, pid) as bridge:
            for document in each_document(bridge):
                if (path := path_of(document)) and os.path.realpath(path) in paths:
                    _written_behind[path, _id_of(document)] = stamp(path)
                    found.append(path)
    return found


@operation(repeatable=True)
def written(call: Call, path: str) -> bool:
    return bool(note_written({os.path.realpath(path)}, call.slowness))
