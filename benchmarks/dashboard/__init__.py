"""The daemon: its page, its search, and each of its routes and tools."""
