"""Spreads jobs over a Ray cluster that is already running."""
