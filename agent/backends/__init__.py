"""Backends: the ways in which a role reaches a model or an outside agent."""
