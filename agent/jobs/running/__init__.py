"""Running jobs: one attempt, a batch of them, and where they run."""
