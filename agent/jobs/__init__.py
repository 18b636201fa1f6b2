"""Batches of scored tasks."""
