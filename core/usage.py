"""Tokens and money spent."""

from pydantic import BaseModel


class Usage(BaseModel, frozen=True):
    requests: int = 0
    input_tokens: int = 0
    """Without those read from or written to the cache."""
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0
    """None when the price is unknown, which is not the same as free."""

    @property
    def prompt_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        ours, theirs = self.cost_usd, other.cost_usd
        counts = {name: count + getattr(other, name) for name, count in self if name != "cost_usd"}
        return Usage(**counts, cost_usd=None if ours is None or theirs is None else ours + theirs)
