"""The tasks that ship with longdesk. Each has a task file, its starting files and its checks."""
