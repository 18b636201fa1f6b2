"""Plays episodes through OpenAI's APIs, and learns what the server behind them can take."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import httpx2
import openai
from openai.types import Model

from longdesk.agent.backends import connection
from longdesk.agent.backends.adapter import AgentAdapter, ModelChoice
from longdesk.agent.backends.conversation import Conversation, Turn, converse, early_end
from longdesk.agent.backends.faults import HttpFailure, PendingRequest, Transient
from longdesk.agent.backends.gpt.chat import Chat
from longdesk.agent.backends.gpt.dialect import Answer, Dialect
from longdesk.agent.backends.gpt.responses import Responses
from longdesk.agent.backends.handover import Limits
from longdesk.agent.backends.tokens import estimate_setup, priced
from longdesk.agent.episode import Episode, call_text, estimate
from longdesk.core.errors import ProviderError, UsageError
from longdesk.core.tool import Content, ToolResult, content_of
from longdesk.core.usage import Usage

SILENCE_S = 240  # nothing is sent while a model reasons, or a local server reads the prompt
DEFAULT_CONTEXT, CONTEXT_SHARE = 128_000, 0.8
IMAGE_LIMIT = re.compile(r"at most (\d+) image", re.IGNORECASE)
NO_IMAGES = re.compile(
    r"image input is not supported|not a multimodal model|does not support (image|vision|multim)"
    r"|missing data required for image",
    re.IGNORECASE,
)
GARBLED_CALL = re.compile(
    r"(failed to parse|error parsing) (tool call|input at)|does not match the expected .*format",
    re.IGNORECASE,
)
NO_TOOLS = re.compile(r"--jinja|--enable-auto-tool-choice|does not support tools")


class OpenAi(AgentAdapter):
    def __init__(self, choice: ModelChoice) -> None:
        super().__init__(choice)
        self.vision = choice.vision()
        self.max_images, self.context = choice.max_images, DEFAULT_CONTEXT

    @cached_property
    def client(self) -> openai.OpenAI:
        choice = self.choice
        if not choice.model:
            raise UsageError("Name the model too, as in openai:qwen3-vl.")
        url = connection.read_base_url(choice, "OPENAI_BASE_URL")
        key = connection.read_key(choice, "OPENAI_API_KEY")
        if not (key or url):
            raise UsageError(
                f"There is no key for {choice.spec}. Set OPENAI_API_KEY, or for a server of your "
                "own set OPENAI_BASE_URL."
            )
        return openai.OpenAI(
            api_key=key or connection.PLACEHOLDER_KEY,
            base_url=url or "https://api.openai.com/v1",
            http_client=openai.DefaultHttpxClient(**connection.HTTP_OPTIONS),
            **connection.time_limits(choice.silence_seconds or SILENCE_S),
        )

    @property
    def server(self) -> str:
        return connection.server_name(self.client.base_url)

    @cached_property
    def dialect(self) -> type[Dialect]:
        return Responses if self.client.base_url.host.endswith(".openai.com") else Chat

    def check(self) -> None:
        name = self.choice.model
        try:
            listing = self.client.models.list(timeout=connection.CHECK_S)
            models = {model.id: model for model in listing.data or ()}
            if name in models:
                self.context = _context_of(models[name]) or self.context
            elif models:
                self._check_unlisted(list(models))
        except openai.APIStatusError as error:
            if error.status_code == 401:
                fix = f"Check {self.choice.key_variable or 'OPENAI_API_KEY'}."
                raise UsageError(f"{self.server} refused the key. {fix}") from error
        except openai.APIConnectionError as error:
            raise connection.unreachable(self.server, error) from error
        except (AttributeError, ValueError) as error:
            fix = "Check the base URL, which usually ends in /v1."
            raise UsageError(f"{self.server} does not answer as OpenAI does. {fix}") from error

    def _check_unlisted(self, listed: list[str]) -> None:
        """It may be an alias. A request with no messages finds out, and cannot cost anything."""
        name = self.choice.model
        try:
            self.client.chat.completions.create(
                model=name, messages=[], max_tokens=1, timeout=connection.CHECK_S
            )
        except openai.NotFoundError as error:
            nearest = ", ".join(get_close_matches(name, listed, n=5, cutoff=0))
            raise UsageError(f"{self.server} has no model {name!r}. It has: {nearest}.") from error

    def run(self, episode: Episode[Any]) -> None:
        limits = Limits(tokens=int(self.context * CONTEXT_SHARE))
        converse(episode, lambda: _Exchange(self, episode), limits, self.choice.outage_seconds)


class _Exchange(Conversation):
    def __init__(self, adapter: OpenAi, episode: Episode[Any]) -> None:
        self._adapter, self._episode = adapter, episode
        self._dialect = adapter.dialect(adapter.choice, episode)
        self._opening: Content = ()
        self._text_tokens = estimate_setup(episode)
        """For servers that report no usage. Not the episode's estimate: a hand-over resets it."""

    def tell(self, results: Sequence[ToolResult], content: Content) -> None:
        self._opening = self._opening or content
        self._dialect.tell(results, content)
        told = [*content_of(results), *content]
        self._text_tokens += estimate([part for part in told if isinstance(part, str)])

    def ask(self, pending: PendingRequest) -> Turn:
        adapter = self._adapter
        try:
            answer = self._stream(pending)
        except HttpFailure as failure:
            if self._adapt_to(failure):
                return self.ask(pending)
            if GARBLED_CALL.search(failure.message):  # the model's fault, not an outage
                return Turn((), "", self._text_tokens, unfinished=True)
            raise failure.as_fault(adapter.server) from failure
        if answer.ending is None:
            raise Transient(f"The reply from {adapter.server} was cut short")
        if answer.ending != "finished":
            raise early_end(answer.ending, answer.text)
        self._dialect.images.mark_seen()
        self._text_tokens += _estimate_reply(answer)
        return Turn(answer.calls, answer.text, pending.usage.tokens if pending.usage else 0)

    def _stream(self, pending: PendingRequest) -> Answer:
        adapter, dialect, answer = self._adapter, self._dialect, Answer()
        limit = dialect.default_images if adapter.max_images is None else adapter.max_images
        if limit == 0 and self._episode.screen_size:
            raise ProviderError(
                f"{adapter.choice.spec} takes no images, so it cannot work the screen. Give the "
                "GUI executor a vision model."
            )
        dialect.images.trim(limit)
        client = adapter.client
        try:
            dialect.stream(client, answer, pending)
        except openai.APIStatusError as error:
            raise connection.read_failure(error.body, error.response, client.api_key) from error
        except (openai.APIConnectionError, httpx2.TransportError) as error:
            raise connection.lost_connection(adapter.server, error) from error
        except openai.APIError as error:
            raise connection.read_failure(error.body, None, client.api_key) from error
        except ValueError as error:
            raise Transient(f"The reply from {adapter.server} was garbled") from error
        finally:
            if answer.started:
                pending.usage, pending.text = self._usage(answer), answer.text
        return answer

    def _adapt_to(self, failure: HttpFailure) -> bool:
        """Whether the server named a limit that the same request can now keep to."""
        adapter, dialect, message = self._adapter, self._dialect, failure.message
        if NO_TOOLS.search(message):
            raise ProviderError(f"{adapter.server} is not set up for tool calls: {message}")
        if "/v1/responses" in message and isinstance(dialect, Chat) and len(dialect.history) == 1:
            adapter.dialect = Responses
            self._dialect = Responses(adapter.choice, self._episode)
            self._dialect.tell((), self._opening)
            return True
        stated = IMAGE_LIMIT.search(message)
        limit = int(stated[1]) if stated else 0 if NO_IMAGES.search(message) else None
        if limit is None or limit >= len(dialect.images):
            return False
        adapter.max_images = limit
        return True

    def _usage(self, answer: Answer) -> Usage:
        return answer.usage or Usage(
            requests=1,
            input_tokens=self._text_tokens + self._dialect.images.tokens,
            output_tokens=_estimate_reply(answer),
        )

    def priced(self, usage: Usage) -> Usage:
        adapter = self._adapter
        return priced(usage, adapter.choice.model, "openai", str(adapter.client.base_url))


def _estimate_reply(answer: Answer) -> int:
    return estimate([answer.text, answer.reasoning, *map(call_text, answer.calls)])


def _context_of(model: Model) -> int | None:
    """Under the names that vLLM, OpenRouter and llama.cpp give it."""
    facts = model.to_dict(warnings=False)
    meta = facts.get("meta")
    sizes = (
        facts.get("max_model_len"),
        facts.get("context_length"),
        meta.get("n_ctx") if isinstance(meta, dict) else None,
    )
    return next((size for size in sizes if isinstance(size, int)), None)
