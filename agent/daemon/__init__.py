"""The daemon, its HTTP API and dashboard, and the live view of a foreground run."""
