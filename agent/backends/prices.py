"""Prices that are not on the price list: those that the user states, and the one assumed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from longdesk.core.usage import Usage

AMOUNT = r"\$?\d{1,9}(?:\.\d+)?"
STATEMENT = re.compile(rf"\s*(\S.*?)\s*=\s*(0|{AMOUNT}(?:/{AMOUNT}){{1,3}})\s*")


@dataclass(frozen=True)
class Price:
    """In dollars for a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float

    def of(self, usage: Usage) -> float:
        return (
            usage.input_tokens * self.input
            + usage.output_tokens * self.output
            + usage.cache_read_tokens * self.cache_read
            + usage.cache_write_tokens * self.cache_write
        ) / 1e6


CAUTIOUS = Price(input=20, output=100, cache_read=2, cache_write=25)
"""No lower than that of any maker's flagship model, with a long prompt too."""


def read_prices(statements: Iterable[str]) -> dict[str, Price]:
    """By model spec. The last statement about a model counts."""
    prices = {}
    for statement in statements:
        if not (found := STATEMENT.fullmatch(statement)):
            raise ValueError(
                "write SPEC=INPUT/OUTPUT in dollars for a million tokens, as in "
                "openai:my-model=3/15, or SPEC=0 for a free one"
            )
        amounts = [float(amount.lstrip("$")) for amount in found[2].split("/")]
        prices[found[1]] = Price(*amounts, *amounts[:1] * (4 - len(amounts)))
    return prices


def assumption(spec: str) -> str:
    return (
        f"The price of {spec} is unknown, so the cost cap assumes ${CAUTIOUS.input:g} for a "
        f"million input tokens and ${CAUTIOUS.output:g} for a million output tokens. State it with "
        f"--price {spec}=INPUT/OUTPUT, or --price {spec}=0 if it is free."
    )
