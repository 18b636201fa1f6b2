"""The daemon, its HTTP API and dashboard, and the live view of a foreground run."""

from longdesk.agent.daemon.client import detach, live_view

__all__ = ["detach", "live_view"]
