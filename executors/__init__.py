"""The GUI and CLI executor roles."""
