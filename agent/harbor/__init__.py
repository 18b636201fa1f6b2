"""An agent for Harbor, the harness of Terminal-Bench: `longdesk.agent.harbor:Longdesk`."""

from typing import Any


def __getattr__(name: str) -> Any:
    if name != "Longdesk":
        raise AttributeError(name)
    from longdesk.agent.harbor.agent import Longdesk  # Needs Harbor, which is an extra.

    return Longdesk
