"""The executor roles: a folder for each kind that `core.role.EXECUTORS` lists."""
