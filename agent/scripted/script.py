"""What a script is asked, and what it may answer, whichever API the request came through."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from longdesk.core.role import EXECUTORS, RoleName, uses_screen
from longdesk.core.tool import Image, ToolCall, ToolResult

TELLTALE_TOOLS: dict[str, RoleName] = {
    "decide": "manager",
    "verdict": "auditor",
    **dict.fromkeys(("bash", "powershell"), next(n for n in EXECUTORS if not uses_screen(n))),
    "report": next(filter(uses_screen, EXECUTORS)),
}


@dataclass(frozen=True)
class ScriptedRequest:
    model: str
    system: str = field(repr=False)
    brief: str = field(repr=False)
    """The text of the first user message."""
    brief_images: tuple[Image, ...] = field(repr=False)
    turn: int
    """How often the model has spoken in this conversation."""
    results: tuple[ToolResult, ...]
    """The answers to the last turn's calls."""
    remark: str
    """What the last user message says beside those answers."""
    tool_names: tuple[str, ...]
    """With a provider's computer tool spelt out as its actions, and without MCP prefixes."""
    body: dict[str, Any] = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)

    @property
    def role(self) -> RoleName | None:
        roles = (role for tool, role in TELLTALE_TOOLS.items() if tool in self.tool_names)
        return next(roles, None)


@dataclass(frozen=True)
class Reply:
    calls: Sequence[ToolCall] = ()
    text: str = ""
    stop_reason: str | None = None
    """In Anthropic's words, on every API. By default `tool_use` or `end_turn`."""
    category: str | None = None
    """Of a refusal."""
    delay: float = 0.0
    """Seconds of thought before the first word."""
    status: int = 200
    """Anything else is an HTTP error, which says `text`."""
    error_code: str | None = None
    retry_after: float | None = None
    fault: Literal["cut", "ended_early", "silent", "overloaded", "invalid"] | None = None
    """What becomes of the stream when it is nearly complete."""
    output_tokens: int | None = None
    """By default, estimated from the reply."""
    reports_usage: bool = True
    """Some compatible servers leave it out, or fill in zeros."""

    @property
    def ending(self) -> str:
        return self.stop_reason or ("tool_use" if self.calls else "end_turn")

    @property
    def tokens(self) -> int:
        if self.output_tokens is not None:
            return self.output_tokens
        return 1 + len(self.text + "".join(map(repr, self.calls))) // 4


Script = Callable[[ScriptedRequest], Reply]


def in_order(*replies: Reply | ToolCall) -> Script:
    """A script that gives each reply once, whatever it is asked."""
    remaining = iter(replies)

    def script(request: ScriptedRequest) -> Reply:
        reply = next(remaining, None)
        if reply is None:
            raise AssertionError(f"The script has no reply left for {request}")
        return Reply([reply]) if isinstance(reply, ToolCall) else reply

    return script
