"""Measurements, each with its baseline. Run one as `python -m benchmarks.NAME`."""
