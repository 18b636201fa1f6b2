"""Has an app use one of its own controls, where the pointer cannot be aimed at it."""

from __future__ import annotations

from ...operations import Call, operation
from .. import accessibility as a11y
from ..accessibility import Bus, Node
from ..hands import acting
from .item import exists, node_of

CLICKS = ("click", "press", "toggle", "jump", "activate", "showmenu", "open", "check", "uncheck")
"""Toolkits' names for what a click does, the surest first."""


def _act(bus: Bus, node: Node) -> bool:
    count = bus.one(node.get("Action.NActions")) or 0
    names = bus.all([node.ask("Action.GetName", "i", at) for at in range(min(count, 20))])
    names = [(name or "").lower() for name in names]
    at = next((names.index(name) for name in CLICKS if name in names), None)
    return at is not None and bus.one(node.ask("Action.DoAction", "i", at)) is not False


def _select(bus: Bus, node: Node) -> bool:
    parent, at = bus.all([node.get("Accessible.Parent"), node.ask("Accessible.GetIndexInParent")])
    if not exists(parent) or at is None or at < 0:
        return False
    return bool(bus.one(Node(*parent).ask("Selection.SelectChild", "i", at)))


def _focus(bus: Bus, node: Node) -> bool:
    return bool(bus.one(node.ask("Component.GrabFocus")))


@operation()
def use(call: Call, key: str, way: str) -> bool:
    """False if the app does not offer that way, which is one of: act, select, focus."""
    if key.count("/") > 1:  # a sheet's cell, or a part of a control, is no object of the app's
        return False
    with acting(call), a11y.connect(call.pace) as bus:
        return {"act": _act, "select": _select, "focus": _focus}[way](bus, node_of(key))
