"""What OpenAI's two APIs have in common, from the client's side."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import openai

from longdesk.agent.backends.adapter import ModelChoice
from longdesk.agent.backends.faults import PendingRequest
from longdesk.agent.backends.gpt.images import ImageWindow
from longdesk.agent.backends.schemas import Json, described
from longdesk.agent.backends.tokens import openai_usage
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

    text_type: str
    default_images: int

    def __init__(self, choice: ModelChoice, episode: Episode[Any]) -> None:
        self.choice, self.prompt = choice, episode.role.prompt
        self.functions = [described(tool) for tool in episode.tools]
        self.images = ImageWindow(self.text_type, self.image_part)
        self.history: list[Json] = []
        self.unanswered: list[str] = []

    @abstractmethod
    def image_part(self, url: str) -> Json: ...

    @abstractmethod
    def tell(self, results: Sequence[ToolResult], content: Content) -> None: ...

    @abstractmethod
    def stream(self, client: openai.OpenAI, answer: Answer, pending: PendingRequest) -> None:
        """Fill in `answer`, and add it to the history if it is finished."""


def result_text(result: ToolResult) -> str:
    """These APIs have no flag for a failed call."""
    return f"Error: {result.text}" if result.is_error else result.text or "Done."


def read_usage(sent: int | None, received: int | None, details: object) -> Usage | None:
    if not sent:  # some servers fill in zeros
        return None
    read = getattr(details, "cached_tokens", 0) or 0
    written = getattr(details, "cache_write_tokens", 0) or 0
    return openai_usage(sent, received or 0, read, written)
