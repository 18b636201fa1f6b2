"""The daemon, its HTTP API and dashboard, and the live view of a foreground run."""

from longdesk.agent.daemon.client import detach, live_view
from longdesk.agent.daemon.screen.companion import companion

__all__ = ["companion", "detach", "live_view"]
