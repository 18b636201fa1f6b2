"""What a request cost: by the provider's count where it gives one, else by an estimate."""

from typing import Any

from longdesk.agent.backends.schemas import plain_schema
from longdesk.agent.episode import Episode, estimate
from longdesk.core.tool import Content
from longdesk.core.usage import Usage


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


def estimate_setup(episode: Episode[Any]) -> int:
    """The role's prompt and tools, which every request repeats."""
    tools = [f"{tool.description}{plain_schema(tool.params)}" for tool in episode.tools]
    return estimate([episode.role.prompt, *tools])


def estimate_request(episode: Episode[Any], reply: Content) -> Usage:
    """For a request that carried the whole episode so far, and that nobody counted."""
    sent = estimate_setup(episode) + episode.history_tokens
    return Usage(requests=1, input_tokens=sent, output_tokens=estimate(reply), cost_usd=None)
