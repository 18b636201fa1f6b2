"""Finds objects in an app's accessibility tree, in one request."""

from __future__ import annotations

from typing import Any

from jeepney import Message

from ..desktop.accessibility import Bus, Node
from ..operations import Refusal

PAGE_TAB_LIST, PASSWORD_TEXT, TERMINAL, WEB_PAGE = 38, 40, 60, 95


def answer(bus: Bus, question: Message) -> Any:
    """Silence must not pass for an empty window."""
    if (given := bus.one(question)) is None:
        raise Refusal("The app does not answer.")
    return given


def below(bus: Bus, top: Node, *states: int, role: int | None = None) -> list[Node]:
    return [Node(*match) for match in answer(bus, top.matches(*states, role=role))]


def text_of(bus: Bus, node: Node) -> str:
    return str(answer(bus, node.text()))
