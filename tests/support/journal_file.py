"""A run's journal as a plain SQLite file, for what the product has no reason to offer."""

import sqlite3
from contextlib import closing

from longdesk.agent.journal import FILE_NAME


def execute(run, statement, *values):
    with closing(sqlite3.connect(run.folder / FILE_NAME)) as database, database:
        return database.execute(statement, values).fetchall()
