"""`longdesk demo`: scripted replies drive the real loop on a real desktop."""
