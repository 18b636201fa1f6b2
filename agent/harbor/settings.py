"""Harbor's model name and agent arguments as a run's settings."""

from typing import Any

from longdesk.agent.settings import RunOptions, load_options
from longdesk.core.errors import UsageError

NOT_HERE = {
    "machine": "Harbor chooses the environment",
    "network": "Harbor's task decides on the network",
    "allow": "Harbor's task decides on the network",
    "protect": "a container has no checkpoints",
    "secrets": "give the container its variables with Harbor's --agent-env",
}
NEUTRAL = {"timezone": "UTC", "locale": "C", "instructions": ""}
"""Not the host's: scores travel."""


def refuse_what_harbor_decides(settings: dict[str, Any]) -> None:
    for name, reason in NOT_HERE.items():
        if settings.get(name):
            raise UsageError(f"The setting {name} does not apply under Harbor: {reason}.")


def run_options(model: str | None, settings: dict[str, Any]) -> RunOptions:
    refuse_what_harbor_decides(settings)
    given = {"model": model} | settings
    for name, value in given.items():
        if name.endswith("model") and isinstance(value, str):
            given[name] = _spec(value)
    fixed = {"machine": "harbor", "root": False, "network": False, "protect": (), "secrets": ()}
    return load_options(**NEUTRAL | given | fixed | {"allow": (), "approve_ahead": False})


def _spec(model: str) -> str:
    """Harbor writes `provider/model`, and longdesk `provider:model`."""
    provider, slash, name = model.partition("/")
    return f"{provider}:{name}" if slash and ":" not in provider else model
