"""Spreads jobs over a Ray cluster that is already running."""

from longdesk.agent.jobs.running.cluster.pool import RayPool

__all__ = ["RayPool"]
