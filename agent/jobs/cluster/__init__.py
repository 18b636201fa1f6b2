"""Spreads jobs over a Ray cluster that is already running."""

from longdesk.agent.jobs.cluster.pool import RayPool

__all__ = ["RayPool"]
