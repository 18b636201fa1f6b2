"""The guest's accessibility tree as the XML that upstream's selectors expect.

It has no positions and no spreadsheet cells.
"""

import re
from xml.etree import ElementTree

from longdesk.agent.jobs.osworld.actions import GuestActions
from longdesk.core.errors import ToolError

STATE = "{https://accessibility.ubuntu.example.org/ns/state}"
ATTRIBUTE = "{https://accessibility.ubuntu.example.org/ns/attributes}"
# AT-SPI's states, in the order of their bits.
STATES = (
    "invalid active armed busy checked collapsed defunct editable enabled expandable expanded "
    "focusable focused has_tooltip horizontal iconified modal multi_line multiselectable opaque "
    "pressed resizable selectable selected sensitive showing single_line stale transient vertical "
    "visible manages_descendants indeterminate required truncated animated invalid_entry "
    "supports_autocompletion selectable_text is_default visited checkable has_popup read_only"
).split()
STANDS_IN_FOR = {"Chromium": "Google Chrome"}
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffc-\uffff]")


def terminal_text(guest: GuestActions) -> str | None:
    guest.settle()
    try:
        return guest.computer.osworld.terminal_text()
    except ToolError:  # Upstream also asks this to see whether the server is up.
        return None


def tree_as_xml(guest: GuestActions) -> str:
    guest.settle()
    root = ElementTree.Element("desktop-frame")
    elements = {-1: root}
    for place, node in enumerate(guest.computer.osworld.nodes()):
        bits = sum(word << 32 * index for index, word in enumerate(node.state[:2]))
        name = STANDS_IN_FOR.get(node.name, node.name) if node.parent < 0 else node.name
        attributes = {
            "name": name,
            **{STATE + state: "true" for bit, state in enumerate(STATES) if bits >> bit & 1},
            **{ATTRIBUTE + _xml_name(key): value for key, value in node.attributes.items()},
        }
        elements[place] = element = ElementTree.SubElement(
            elements[node.parent], _xml_name(node.role), attributes
        )
        element.text = node.text
    return NOT_XML.sub("", ElementTree.tostring(root, encoding="unicode"))


def _xml_name(text: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_.-]", "-", text)
    return name if name[:1].isalpha() else f"_{name}"
