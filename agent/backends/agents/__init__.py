"""Backends that are other people's agent programs, given a role's tools over MCP."""
