"""Keeping a guest in: namespaces, caps and the network."""
