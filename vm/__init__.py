"""Machines: owning one, and using one through the guest program."""
