"""What OpenAI's two APIs have in common, from the client's side."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import openai

from longdesk.agent.backends.adapter import ModelChoice
from longdesk.agent.backends.faults import Flight
from longdesk.agent.backends.gpt.album import Album
from longdesk.agent.backends.schemas import Json, plain_schema
from longdesk.agent.episode import Episode
from longdesk.agent.journal import events
from longdesk.core.tool import Content, ToolCall, ToolResult
from longdesk.core.usage import Usage


@dataclass
class Answer:
    """A reply, as far as it has arrived."""

    started: bool = False
    text: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    usage: Usage | None = None
    ending: events.Ending | None = None
    """None until the server says that the reply is over."""


class Dialect(ABC):
    """One history, in the format of one of the two APIs."""

    album: Album
    default_images: int

    def __init__(self, choice: ModelChoice, episode: Episode[Any]) -> None:
        self.choice, self.prompt = choice, episode.role.prompt
        self.functions: list[Json] = [
            {"name": it.name, "description": it.description, "parameters": plain_schema(it.params)}
            for it in episode.tools
        ]
        self.history: list[Json] = []
        self.unanswered: list[str] = []

    @abstractmethod
    def tell(self, results: Sequence[ToolResult], content: Content) -> None: ...

    @abstractmethod
    def stream(self, client: openai.OpenAI, answer: Answer, flight: Flight) -> None:
        """Fill in `answer`, and add it to the history if it is finished."""


def result_text(result: ToolResult) -> str:
    """These APIs have no flag for a failed call."""
    return f"Error: {result.text}" if result.is_error else result.text or "Done."


def read_usage(sent: int | None, received: int | None, details: object) -> Usage | None:
    if not sent:  # some servers fill in zeros
        return None
    read = getattr(details, "cached_tokens", 0) or 0
    written = getattr(details, "cache_write_tokens", 0) or 0
    return Usage(
        requests=1,
        input_tokens=max(0, sent - read - written),
        cache_read_tokens=read,
        cache_write_tokens=written,
        output_tokens=received or 0,
    )
