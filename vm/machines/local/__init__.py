"""The user's own desktop."""
