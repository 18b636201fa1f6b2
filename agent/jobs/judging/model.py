"""The model that plays judge and simulated user, whichever one a task's code asks for."""

from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import Any, Self

import httpx2

from longdesk.agent.backends import connection
from longdesk.agent.backends.adapter import ModelChoice
from longdesk.agent.backends.claude import wire
from longdesk.agent.backends.prices import CAUTIOUS
from longdesk.agent.backends.providers import PROVIDERS
from longdesk.agent.backends.registry import load_adapter
from longdesk.agent.backends.schemas import Json
from longdesk.agent.backends.tokens import priced
from longdesk.agent.episode import estimate
from longdesk.agent.loop.metering import Cost
from longdesk.agent.settings import RunOptions
from longdesk.core.errors import ProviderError, UsageError
from longdesk.core.secrets import Secrets
from longdesk.core.usage import Usage

MESSAGES, CHAT, RESPONSES = "/v1/messages", "/v1/chat/completions", "/v1/responses"
RETRIES = 4
ROOM_TO_THINK = 4096  # Judges ask for ten tokens, in which a model that reasons says nothing.


class JudgeModel:
    def __init__(self, spec: str, options: RunOptions) -> None:
        """A role's model is reached as that role reaches it, any other by the usual variables."""
        self.spec, self.usd = spec, 0.0
        self._choice = next((it for it in options.choices() if it.spec == spec), ModelChoice(spec))
        self._options, self._is_claude = options, self._choice.backend == "anthropic"
        self._spent: Callable[[Cost, Usage], None] = lambda cost, usage: None

    def billing(self, spent: Callable[[Cost, Usage], None]) -> Self:
        self._spent = spent
        return self

    @cached_property
    def _adapter(self) -> Any:
        """Made late, as its SDK is slow to import and most tasks have no judge."""
        if not (self._is_claude or self._choice.backend in PROVIDERS):
            raise UsageError(
                f"{self.spec} cannot be a judge. Name an API's model: --set judge=SPEC."
            )
        (adapter := load_adapter(self._choice)).check_key()
        return adapter

    @property
    def route(self) -> str:
        """The API in which it takes requests with tools."""
        if self._is_claude:
            return MESSAGES
        return RESPONSES if self._adapter.habits.responses else CHAT

    def problem(self) -> str:
        """Why it cannot work, as far as can be told without asking its server."""
        try:
            _ = self._adapter
        except UsageError as error:
            return str(error)
        return ""

    def without_secrets(self, part: Json) -> Json:
        """A judge reads the guest's files, which may hold the value of a `--secret`."""
        hide = self._secrets.hide
        return {key: hide(it) if isinstance(it, str) else it for key, it in part.items()}

    @cached_property
    def _secrets(self) -> Secrets:
        return self._options.secret_values()

    def chat(self, request: Json) -> Json:
        """A Chat Completions request without tools, for a model of either API."""
        most = request.get("max_completion_tokens") or request.get("max_tokens") or 0
        most, messages = max(most, ROOM_TO_THINK), request["messages"]
        body = {key: request[key] for key in ("temperature",) if request.get(key) is not None}
        if self.route == MESSAGES:
            [reply] = self.send(MESSAGES, body | _as_messages(messages) | {"max_tokens": most})
            text = "".join(block.get("text", "") for block in reply["content"])
        else:
            body |= {key: request[key] for key in ("response_format",) if key in request}
            [reply] = self.send(CHAT, body | {"messages": messages, "max_completion_tokens": most})
            text = reply["choices"][0]["message"].get("content") or ""
        if not text.strip():
            raise ProviderError(f"{self.spec} gave an empty answer")
        said = {"role": "assistant", "content": text}
        choices = [{"index": 0, "message": said, "finish_reason": "stop"}]
        return {"id": "", "object": "chat.completion", "model": self.spec, "choices": choices}

    def send(self, route: str, body: Json, again: int = RETRIES) -> list[Json]:
        """The events of a streamed reply, or a plain reply alone."""
        if self.usd >= self._options.max_cost:
            raise ProviderError(f"it has spent a whole run's cap of ${self._options.max_cost:g}")
        adapter = self._adapter
        client = adapter.host.client if self._is_claude else adapter.client
        model = adapter.host.model if self._is_claude else self._choice.model
        sdk = import_module("anthropic" if self._is_claude else "openai")
        streams, events = bool(body.get("stream")), list[Json]()
        if streams and route == CHAT:
            body = body | {"stream_options": {"include_usage": True}}
        try:
            reply = client.with_options(max_retries=RETRIES).post(
                route if route == MESSAGES else route.removeprefix("/v1"),
                body=body | {"model": model},
                cast_to=object,
                stream=streams,
                stream_cls=sdk.Stream[object],
            )
            events.extend(reply if streams else [reply])
        except (sdk.APIError, httpx2.TransportError) as error:
            if not (events and again):  # The SDK tries again only until a stream has begun.
                if "temperature" not in body or "temperature" not in str(error):
                    raise self._failure(client, error) from error
                body = {key: body[key] for key in body.keys() - {"temperature"}}
        else:
            return events
        finally:
            if events:
                self._pay(_usage(route, body, events), model)
        return self.send(route, body, max(again - 1, 0))

    def _failure(self, client: Any, error: Any) -> ProviderError:
        server = self._adapter.server
        if getattr(error, "body", None) is None and not hasattr(error, "status_code"):
            return ProviderError(str(connection.lost_connection(server, error)))
        key = getattr(client, "api_key", None) or getattr(client, "auth_token", None) or ""
        failure = connection.read_failure(error.body, getattr(error, "response", None), key)
        return ProviderError(f"{server} said: {failure.message}")

    def _pay(self, usage: Usage, model: str) -> None:
        adapter = self._adapter
        if stated := self._options.price(self.spec):
            usage = usage.model_copy(update={"cost_usd": stated.of(usage)})
        elif self._is_claude:
            usage = priced(usage, model, adapter.host.seller)
        elif not (usage.cost_usd or adapter.habits.free):
            seller = adapter.habits.provider.seller or ""
            usage = priced(usage, model, seller, str(adapter.client.base_url))
        known = usage.cost_usd
        cost = Cost(CAUTIOUS.of(usage), self.spec) if known is None else Cost(known)
        self.usd += cost.usd
        self._spent(cost, usage)


def _usage(route: str, body: Json, events: list[Json]) -> Usage:
    counts: Json = {}
    for event in events:
        told = (event.get("message") or event.get("response") or event).get("usage") or {}
        counts |= {name: count for name, count in told.items() if count}
    if route == MESSAGES:
        usage: Usage | None = wire.read_usage(counts)
    else:
        from longdesk.agent.backends.gpt import dialect

        words = ("prompt", "completion") if route == CHAT else ("input", "output")
        usage = dialect.read_usage(counts, *words)
    if usage and usage.prompt_tokens:
        return usage
    sent, received = estimate([str(body)]), estimate([str(events)])
    return Usage(requests=1, input_tokens=sent, output_tokens=received)


def _as_messages(messages: list[Json]) -> Json:
    system, turns = list[Json](), list[Json]()
    for message in messages:
        parts = message["content"]
        blocks = list(map(_block, [{"text": parts}] if isinstance(parts, str) else parts))
        if message["role"] in ("system", "developer"):
            system += blocks
        else:
            turns.append({"role": message["role"], "content": blocks})
    return {"messages": turns} | ({"system": system} if system else {})


def _block(part: Json) -> Json:
    if "image_url" not in part:
        return {"type": "text", "text": part["text"]}
    kind, _, data = part["image_url"]["url"].removeprefix("data:").partition(";base64,")
    return {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}
