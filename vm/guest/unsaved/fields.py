"""The text in a web page's fields and in any other editor, which cannot be put back unasked."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict

from ..desktop import accessibility as a11y
from ..desktop.accessibility import Bus, Node
from ..desktop.portable import Window
from ..operations import Pace, Refusal
from .copies import Copy, new_file

EMBEDDED = "\ufffc"


def keep(windows: list[Window], pace: Pace) -> Iterator[Copy]:
    with a11y.connect(pace) as bus:
        for window in windows if windows[0].pid in bus.apps().values() else ():
            if (top := bus.top_of(window)) is None:
                raise Refusal("The app does not answer.")
            if not _is_unedited_page(window, pace) and (text := _text_in(bus, top)):
                yield Copy("text", window.title, new_file(".txt", text))


def _is_unedited_page(window: Window, pace: Pace) -> bool:
    """Accessibility cannot tell what a page put in its fields from what was typed there."""
    browsers = sys.modules.get(f"{__name__.rsplit('.', 2)[0]}.browser.windows")
    with suppress(Exception):  # In any doubt, its text is kept.
        if browsers:
            documents = list(browsers.require_tab(asdict(window), pace)[1].documents.values())
            return bool(documents) and all(it.call(pace, "isUnedited", limit=1) for it in documents)
    return False


def _text_in(bus: Bus, top: Node) -> str:
    """Outside a page, a field of one line is an address, a search or a dialog's setting."""
    pages = bus.below(top, role=a11y.WEB_PAGE)
    found = [node for page in pages for node in bus.below(page, a11y.EDITABLE)]
    found += bus.below(top, a11y.EDITABLE, a11y.MULTI_LINE)
    nodes = dict.fromkeys(found)
    parents = bus.all([node.get("Accessible.Parent") for node in nodes])
    roles = bus.all([node.ask("Accessible.GetRole") for node in nodes])
    parts = []
    for node, parent, role in zip(nodes, parents, roles):
        wanted = role not in (None, a11y.PASSWORD_TEXT, a11y.TERMINAL) and parent not in nodes
        if wanted and (text := _whole_text(bus, node)).strip():
            name = bus.one(node.get("Accessible.Name"))
            parts.append(f"[{name or 'unnamed'}]\n{text}" if name or pages else text)
    if parts and pages:
        about = bus.one(pages[0].ask("Document.GetAttributes")) or {}
        parts.insert(0, about.get("URI") or about.get("DocURL") or "")
    return "\n\n".join(parts)


def _whole_text(bus: Bus, node: Node) -> str:
    """Rich text has a mark in the place of each paragraph, link or picture in it."""
    text, *rest = (bus.one(node.text()) or "").split(EMBEDDED)
    for index, after in enumerate(rest):
        link = bus.one(node.ask("Hypertext.GetLink", "i", index))
        inner = link and bus.one(Node(*link).ask("Hyperlink.GetObject", "i", 0))
        if inner and bus.one(Node(*inner).ask("Accessible.GetRole")) != a11y.PASSWORD_TEXT:
            about = bus.one(Node(*inner).ask("Accessible.GetAttributes")) or {}
            edge = "" if about.get("display", "").startswith("inline") else "\n"
            text += edge * (text[-1:] not in "\n") + _whole_text(bus, Node(*inner)) + edge
        text += after
    return text
