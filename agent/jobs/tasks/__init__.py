"""What a task is, and how it is found, set up and scored."""
