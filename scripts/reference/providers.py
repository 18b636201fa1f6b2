"""What `--model` can name."""

from dataclasses import fields
from pkgutil import resolve_name

from longdesk.agent.backends.providers import CLAUDE_HOSTS, PROVIDERS, Provider
from longdesk.agent.backends.registry import BUILT_IN
from scripts.reference.markdown import Blocks, code, paragraphs, prose, table
from scripts.reference.notes import field_notes


def page() -> Blocks:
    yield (
        f"A model's name starts with one of {code(*BUILT_IN)}. [Models](../models.md) explains "
        "them."
    )
    yield "## Claude"
    yield "Write `anthropic:MODEL`, or for one of the clouds `anthropic:CLOUD/MODEL`."
    yield table(
        ["Host", "Key", "Address", "Remark"],
        ([code(at), code(it.key), code(it.address), it.remark] for at, it in CLAUDE_HOSTS.items()),
    )
    yield "## Servers that speak OpenAI's API"
    yield table(
        ["Provider", "Key", "Address", "Usual address", "Assumed context"],
        (
            [code(name), code(*it.keys), code(*it.addresses), code(it.url), f"{it.context:,}"]
            for name, it in PROVIDERS.items()
        ),
    )
    yield "### What sets each apart"
    notes, rows = field_notes(Provider), []
    for field in fields(Provider):
        if field.name not in ("keys", "addresses", "url", "context"):
            values = {name: getattr(it, field.name) for name, it in PROVIDERS.items()}
            said = [
                name if value is True else f"{name}: {code(value)}"
                for name, value in values.items()
                if value
            ]
            rows.append([code(field.name), prose(notes.get(field.name)), "<br>".join(said)])
    yield table(["Trait", "Meaning", "Providers"], rows)
    yield "## Coding agents"
    for name in ("claude-code", "codex", "opencode"):
        yield f"### {name}"
        yield paragraphs(resolve_name(BUILT_IN[name]).__doc__)
