"""The auditor role: read-only tools, observations and the integrity guard."""
