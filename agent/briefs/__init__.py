"""What each role is told. Every list is cut, so that a brief stays short however long the run."""

from pathlib import Path
from typing import Any

import jinja2

from longdesk.agent.ledger import Ledger
from longdesk.agent.ledger.changes import worth_telling
from longdesk.auditors.paths import quoted


def clip(text: str, limit: int) -> str:
    """On one line, so that a model's text cannot pass for a section of the brief."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters.update(clip=clip, quoted=quoted, worth_telling=worth_telling)


def write(name: str, ledger: Ledger, **values: Any) -> str:
    return TEMPLATES.get_template(f"{name}.md.j2").render(ledger=ledger, **values).strip()


def account_of_round(ledger: Ledger, number: int) -> str:
    return write("round", ledger, number=number)
