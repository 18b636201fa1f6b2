"""Renders a page that needs no other file, in the dashboard's styles."""

from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from longdesk.core.text import printable


def page_template(path: str, sheets: Sequence[str], **filters: Callable[..., Any]) -> Template:
    """Its path is from `agent/`, and those of its style sheets from `agent/daemon/`."""
    templates = Environment(
        loader=PackageLoader("longdesk.agent", "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(filters)
    texts = ((files("longdesk.agent") / "daemon" / name).read_text("utf-8") for name in sheets)
    return templates.get_template(path, globals={"style": Markup("\n".join(texts))})
