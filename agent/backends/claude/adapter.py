"""Plays episodes through the Messages API."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import anthropic
from anthropic.types import Message

from longdesk.agent.backends import connection, handover
from longdesk.agent.backends.adapter import AgentAdapter, ModelChoice
from longdesk.agent.backends.claude import hosts
from longdesk.agent.backends.claude.history import BREAKPOINT, History
from longdesk.agent.backends.claude.tools import Offer, offer
from longdesk.agent.backends.claude.traits import fallback_for, traits_of
from longdesk.agent.backends.claude.wire import ENDINGS, read_usage
from longdesk.agent.backends.conversation import Conversation, Turn, converse, early_end
from longdesk.agent.backends.cuts import Counting, CutWatch, was_cut
from longdesk.agent.backends.faults import NEEDS_RETENTION, HttpFailure, PendingRequest, Transient
from longdesk.agent.backends.tokens import priced
from longdesk.agent.episode import Episode, EpisodeEnded
from longdesk.core.errors import ProviderError, UsageError
from longdesk.core.tool import Content, ToolResult, content_of
from longdesk.core.usage import Usage

#: The most images in one request to Claude, unless `--max-images` says otherwise.
MAX_IMAGES = 100
BAD_KEY = re.compile("security token|signature|api key", re.IGNORECASE)
NO_SUCH_MODEL = re.compile(r"^model\b|model identifier is invalid|deployment.* not exist")
INFERENCE_PROFILE = re.compile(r"^[a-z-]+\.(?=anthropic\.)")
RETAINED = re.compile(r"claude-(opus-5[-.]6|fable)")


class Declined(EpisodeEnded):
    def __init__(self, category: str | None, said: str) -> None:
        reason = " ".join(filter(None, (category and f"[{category}]", said)))
        super().__init__("refused", str(early_end("refused", reason)))
        self.category = category


class Claude(AgentAdapter):
    def __init__(self, choice: ModelChoice) -> None:
        super().__init__(choice)
        self.traits = traits_of(choice.model, on_bedrock=choice.model.startswith("bedrock/"))
        self.vision = choice.vision(self.traits.vision)
        # The provider's own tool speaks only pixels.
        native = self.vision.coordinates == "pixels"
        self.computer_tool = self.traits.computer_tool if native else None
        self.counting = None if choice.is_claude else Counting()
        self.remark = NEEDS_RETENTION if RETAINED.search(choice.model) else ""

    @cached_property
    def host(self) -> hosts.Host:
        return hosts.connect(self.choice)

    @property
    def server(self) -> str:
        return connection.server_name(self.host.client.base_url)

    def check_key(self) -> None:
        _ = self.host

    def check(self) -> None:
        host = self.host
        try:
            self._look_up_model()
        except anthropic.APIStatusError as error:
            # Anything else is a passing fault, or a server that lacks this route.
            failure = _failure(error)
            if failure.status == 401 or (failure.status == 403 and BAD_KEY.search(failure.message)):
                raise UsageError(f"{self.server} refused the key. {host.key_advice}") from error
            if failure.status in (400, 404) and NO_SUCH_MODEL.search(failure.message):
                fix = "Name one that it has, such as anthropic:claude-opus-5-6."
                raise UsageError(f"{self.server} has no model {host.model!r}. {fix}") from error
        except anthropic.APIConnectionError as error:
            raise connection.unreachable(self.server, error) from error
        except host.sign_in_errors as error:
            raise UsageError(self.cannot_sign_in(error)) from error

    def cannot_sign_in(self, error: Exception) -> str:
        cause = " ".join(str(error).split()).rstrip(".")
        return f"{self.choice.spec} cannot sign in: {cause}. {self.host.key_advice}"

    def _look_up_model(self) -> None:
        client, model = self.host.client, self.host.model
        if type(client) is anthropic.Anthropic:
            client.models.retrieve(model, timeout=connection.CHECK_S)
        else:  # the clouds list no models, but count tokens for nothing
            client.messages.count_tokens(
                model=INFERENCE_PROFILE.sub("", model),
                messages=[{"role": "user", "content": "?"}],
                timeout=connection.CHECK_S,
            )

    def run(self, episode: Episode[Any]) -> None:
        recap = handover.Recap()
        try:
            self._play(episode, recap)
        except Declined as declined:
            if not (spec := fallback_for(self.choice.spec, declined.category)):
                raise
            episode.journal.notify(
                f"{self.choice.spec}: {declined}. {spec} takes this episode over"
            )
            try:
                Claude(replace(self.choice, spec=spec))._play(episode, recap)
            except ProviderError as error:  # this account may not have it
                episode.journal.notify(str(error))
                raise declined from error

    def _play(self, episode: Episode[Any], recap: handover.Recap) -> None:
        choice = self.choice
        context = choice.context_tokens or self.traits.context
        limits = handover.Limits(
            tokens=max(context - self.traits.max_output, context // 2),
            images=choice.max_images or MAX_IMAGES,
            image_bytes=handover.CLAUDE_IMAGE_BYTES,
        )
        converse(episode, lambda: _Messages(self, episode), limits, choice.outage_seconds, recap)


class _Messages(Conversation):
    def __init__(self, adapter: Claude, episode: Episode[Any]) -> None:
        self._adapter, self._episode = adapter, episode
        self.tools = handover.tools_for(episode, adapter.choice)
        self._history = History()
        self._watch = CutWatch(episode, adapter.counting) if adapter.counting else None

    def tell(self, results: Sequence[ToolResult], content: Content) -> None:
        self._history.add_answers(results, content)
        if self._watch:
            self._watch.add([*content_of(results), *content])

    def ask(self, pending: PendingRequest) -> Turn:
        adapter, episode = self._adapter, self._episode
        tools = offer(self.tools, episode.screen_size, adapter.computer_tool)
        try:
            message = self._stream(tools, pending)
        except anthropic.APIStatusError as error:
            failure = _failure(error)
            first = len(self._history.messages) == 1
            if first and tools.computer_tool and tools.computer_tool in failure.message:
                adapter.computer_tool = None  # a gateway without it: offer plain tools
                return self.ask(pending)
            raise failure.as_fault(adapter.server) from error
        except anthropic.APIConnectionError as error:
            raise connection.lost_connection(adapter.server, error) from error
        except adapter.host.sign_in_errors as error:
            raise ProviderError(adapter.cannot_sign_in(error)) from error
        except ValueError:  # the SDK could not parse a call that the model wrote
            return Turn((), "", 0, unfinished=True)
        return self._turn(message, tools, pending)

    def _stream(self, tools: Offer, pending: PendingRequest) -> Message:
        adapter, role, history = self._adapter, self._episode.role, self._history
        # A manager mostly decides at once, and writing a cache that is never read costs extra.
        single = role.name == "manager" and len(history.messages) == 1
        request: dict[str, Any] = {
            "model": adapter.host.model,
            "max_tokens": adapter.traits.max_output,
            "system": [{"type": "text", "text": role.prompt, **BREAKPOINT}],
            "tools": tools.tools,
            "messages": history.messages if single else history.with_breakpoints(),
            **adapter.traits.reasoning(adapter.choice.effort),
        }
        message = None
        with adapter.host.client.messages.stream(**request, extra_headers=tools.headers) as stream:
            pending.receiving(stream.response)
            for event in stream:
                message = stream.current_message_snapshot
                if event.type in ("message_start", "message_delta"):
                    pending.usage = Usage(requests=1)  # counted even if it comes with no usage
                    pending.usage = read_usage(message.usage.to_dict(warnings=False))
        if message is None or message.stop_reason is None:
            raise Transient(f"The reply from {adapter.server} was cut short")
        return message

    def _turn(self, message: Message, tools: Offer, pending: PendingRequest) -> Turn:
        pending.text = "\n".join(block.text for block in message.content if block.type == "text")
        tokens = pending.usage.tokens if pending.usage else 0
        if self._watch and (usage := pending.usage):
            inputs = [str(block.input) for block in message.content if block.type == "tool_use"]
            if least := self._watch.shortfall(usage, [pending.text, *inputs]):
                raise was_cut(self._adapter.server, usage, least)
        if details := message.stop_reason == "refusal" and message.stop_details:
            raise Declined(details.category, details.explanation or pending.text)
        if ending := ENDINGS.get(message.stop_reason or ""):
            raise early_end(ending, pending.text)
        match message.stop_reason:
            case "schema_enforcement_failed":
                return Turn((), "", tokens, unfinished=True)
            case "end_turn" | "tool_use" | "stop_sequence" | "pause_turn":
                blocks = [block.to_dict(exclude_none=True) for block in message.content]
                self._history.add_reply(blocks)
                calls = [tools.call(block) for block in blocks if block["type"] == "tool_use"]
                paused = message.stop_reason == "pause_turn" and not calls
                return Turn(calls, pending.text, tokens, unfinished=paused)
        raise Transient(f"{self._adapter.server} stopped with {message.stop_reason}")

    def priced(self, usage: Usage) -> Usage:
        return priced(usage, self._adapter.host.model, self._adapter.host.seller)


def _failure(error: anthropic.APIStatusError) -> HttpFailure:
    headers = error.request.headers
    key = headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
    return connection.read_failure(error.body, error.response, key)
