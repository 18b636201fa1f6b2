"""The tasks that ship with longdesk. Each has a task file, its starting files and its checks.

Each sets a trap, such as decoy files or repeated rows. Those in `apps` cannot be done from the
shell, since their facts are only in an open window. Solutions and fakes are in `tests/suite`.
"""
