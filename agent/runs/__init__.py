"""Runs on disk."""

from longdesk.agent.runs.run import Run
from longdesk.agent.runs.store import RunStore

__all__ = ["Run", "RunStore"]
