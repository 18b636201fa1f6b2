"""Finds objects in an app's accessibility tree, in one request."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from jeepney import Message

from ..desktop.accessibility import Bus, Node
from ..operations import Refusal

PAGE_TAB_LIST, PASSWORD_TEXT, TERMINAL, WEB_PAGE = 38, 40, 60, 95
ALL, ANY, IN_ORDER = 1, 2, 1


def answer(bus: Bus, question: Message) -> Any:
    """Silence must not pass for an empty window."""
    if (given := bus.one(question)) is None:
        raise Refusal("The app does not answer.")
    return given


def below(bus: Bus, top: Node, *states: int, role: int | None = None) -> list[Node]:
    roles = (_bits([role]), ANY) if role else ([], ALL)  # ALL of one role matches others too.
    rule: Any = _bits(states), ALL, {}, ALL, *roles, [], ALL, False
    question = top.ask("Collection.GetMatches", "(aiia{ss}iaiiasib)uib", rule, IN_ORDER, 0, True)
    return [Node(*match) for match in answer(bus, question)]


def text_of(bus: Bus, node: Node) -> str:
    return str(answer(bus, node.ask("Text.GetText", "ii", 0, -1)))


def _bits(numbers: Sequence[int]) -> list[int]:
    """As signed words of 32 bits."""
    packed = sum(1 << number for number in numbers).to_bytes(16, "little")
    return [int.from_bytes(packed[at : at + 4], "little", signed=True) for at in range(0, 16, 4)]
