"""Offers an episode's tools, with the screen actions as the computer tool the model knows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from anthropic.types import ComputerToolsetConfigsParam

from longdesk.agent.backends.claude.traits import TOOLSET, WITH_ZOOM, WITHOUT_ZOOM
from longdesk.agent.backends.schemas import Json, described
from longdesk.core.tool import Tool, ToolCall

MEMBERS = frozenset(ComputerToolsetConfigsParam.__annotations__)
BETAS = {WITH_ZOOM: "computer-use-2025-11-24", WITHOUT_ZOOM: "computer-use-2025-01-24"}


@dataclass(frozen=True)
class Offer:
    tools: list[Json]
    computer_tool: str | None = None

    @property
    def headers(self) -> dict[str, str]:
        beta = BETAS.get(self.computer_tool or "")
        return {"anthropic-beta": beta} if beta else {}

    def call(self, block: Json) -> ToolCall:
        """The older computer tools are one tool, which takes the action as an argument."""
        if self.computer_tool not in BETAS or block["name"] != "computer":
            return ToolCall(block["name"], block["input"])
        arguments = dict(block["input"])
        if "key" in arguments:  # an older spelling of the modifiers held during a click
            arguments.setdefault("text", arguments.pop("key"))
        return ToolCall(str(arguments.pop("action", "computer")), arguments)


def offer(
    tools: Sequence[Tool[Any]], screen_size: tuple[int, int] | None, computer_tool: str | None
) -> Offer:
    native = {tool.name for tool in tools if tool.toolset == "computer"} & MEMBERS
    if not (native and screen_size and computer_tool):
        return Offer([described(tool, "input_schema") for tool in tools])
    entry: Json = {"type": computer_tool}
    if computer_tool != TOOLSET:
        width, height = screen_size
        entry |= {"name": "computer", "display_width_px": width, "display_height_px": height}
    if computer_tool == TOOLSET and native != MEMBERS:
        entry["configs"] = {name: {"enabled": False} for name in sorted(MEMBERS - native)}
    elif computer_tool == WITH_ZOOM:
        entry["enable_zoom"] = "zoom" in native
    elif computer_tool == WITHOUT_ZOOM:
        native.discard("zoom")
    others = [described(tool, "input_schema") for tool in tools if tool.name not in native]
    return Offer([entry, *others], computer_tool)
