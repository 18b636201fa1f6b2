"""What a batch leaves: its results folder, and what they add up to."""
