"""What a request cost: by the provider's count where it gives one, else by an estimate."""

import json
import math
from typing import Any

from longdesk.agent.backends.schemas import plain_schema
from longdesk.agent.episode import Episode
from longdesk.core.tool import Content, Image, ToolCall
from longdesk.core.usage import Usage
from longdesk.core.vision import image_tokens

BYTES_PER_TOKEN = 4


def priced(usage: Usage, model: str, provider: str, url: str | None = None) -> Usage:
    """At the list price of whoever serves `url`, else of `provider`, else at an unknown price."""
    import genai_prices  # slow to import, and not every backend has prices

    counts = genai_prices.Usage(
        input_tokens=usage.prompt_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        output_tokens=usage.output_tokens,
    )
    sellers: list[dict[str, Any]] = [{"provider_api_url": url}] if url else []
    for seller in [*sellers, {"provider_id": provider}]:
        try:
            price = genai_prices.calc_price(counts, model, **seller).total_price
        except LookupError:
            continue
        # The list gives 0 where it lacks a model's rates, and some servers count no tokens.
        if price and usage.prompt_tokens:
            return usage.model_copy(update={"cost_usd": float(price)})
    return usage.model_copy(update={"cost_usd": None})


def openai_usage(sent: int, received: int, read: int, written: int) -> Usage:
    """OpenAI counts what was read from or written to the cache among the tokens sent."""
    return Usage(
        requests=1,
        input_tokens=max(0, sent - read - written),
        cache_read_tokens=read,
        cache_write_tokens=written,
        output_tokens=received,
    )


def estimate(content: Content) -> int:
    return sum(
        image_tokens(part.width, part.height)
        if isinstance(part, Image)
        else math.ceil(len(part.encode(errors="replace")) / BYTES_PER_TOKEN)
        for part in content
    )


def estimate_setup(episode: Episode[Any]) -> int:
    """The role's prompt and tools, which every request repeats."""
    tools = [f"{tool.description}{plain_schema(tool.params)}" for tool in episode.tools]
    return estimate([episode.role.prompt, *tools])


def call_text(call: ToolCall) -> str:
    if isinstance(call.arguments, str):
        return f"{call.name} {call.arguments}"
    return f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}"
