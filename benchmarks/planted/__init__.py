"""Thirty planted faults, each beside its correct twin. See docs/contributing/roles.md."""
