"""The whole desktop's accessibility tree, for OSWorld's evaluators."""

from __future__ import annotations

from typing import Any

from .desktop.accessibility import ACTIVE, MANAGES_DESCENDANTS, REGISTRY, Bus, Node, connect, has
from .operations import Call, operation

MAX_NODES = 50_000
MAX_DEPTH = 50
MAX_CHILDREN = 1024


@operation(repeatable=True)
def nodes(call: Call) -> list[dict[str, Any]]:
    """Level by level. Each names its parent by its place in this list."""
    found: list[dict[str, Any]] = []
    with connect(call.pace) as bus:
        level = [(-1, app) for app in bus.children([REGISTRY])[0]]
        for _ in range(MAX_DEPTH):
            level = level[: MAX_NODES - len(found)]
            described = _describe(bus, [node for _, node in level])
            # A spreadsheet has a billion cells, and says so with this state.
            parents = [
                (len(found) + index, node)
                for index, (_, node) in enumerate(level)
                if not has(described[index]["state"], MANAGES_DESCENDANTS)
                or described[index]["count"] <= MAX_CHILDREN
            ]
            found += [{**told, "parent": parent} for told, (parent, _) in zip(described, level)]
            children = bus.children([node for _, node in parents])
            level = [(place, kid) for (place, _), kids in zip(parents, children) for kid in kids]
    return found


@operation(repeatable=True)
def terminal(call: Call) -> str | None:
    """The text of the terminal in the active window."""
    with connect(call.pace) as bus:
        [apps] = bus.children([REGISTRY])
        names = bus.all([app.get("Accessible.Name") for app in apps])
        apps = [app for app, name in zip(apps, names) if "terminal" in (name or "").lower()]
        windows = [top for tops in bus.children(apps) for top in tops]
        states = bus.all([window.ask("Accessible.GetState") for window in windows])
        level = [window for window, state in zip(windows, states) if has(state, ACTIVE)]
        for _ in range(MAX_DEPTH):
            described = _describe(bus, level[:MAX_CHILDREN])
            for told in described:
                if told["role"] == "terminal":
                    return str(told["text"]).rstrip()
            small = [node for node, told in zip(level, described) if told["count"] <= MAX_CHILDREN]
            level = [child for children in bus.children(small) for child in children]
    return None


def _describe(bus: Bus, level: list[Node]) -> list[dict[str, Any]]:
    roles = bus.all([node.ask("Accessible.GetRoleName") for node in level])
    names = bus.all([node.get("Accessible.Name") for node in level])
    states = bus.all([node.ask("Accessible.GetState") for node in level])
    counts = bus.all([node.get("Accessible.ChildCount") for node in level])
    attributes = bus.all([node.ask("Accessible.GetAttributes") for node in level])
    interfaces = bus.all([node.ask("Accessible.GetInterfaces") for node in level])
    textual = [n for n, has_ in zip(level, interfaces) if "org.a11y.atspi.Text" in (has_ or ())]
    texts = dict(zip(textual, bus.all([node.text() for node in textual])))
    return [
        {
            "role": roles[index] or "unknown",
            "name": names[index] or "",
            "state": states[index] or [],
            "count": counts[index] or 0,
            "attributes": attributes[index] or {},
            "text": texts.get(node) or "",
        }
        for index, node in enumerate(level)
    ]
