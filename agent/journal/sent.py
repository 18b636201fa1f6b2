"""Which rows the runs of one routine have sent. Several processes may use it at once."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from longdesk.agent.journal import JournalError

FORMAT_VERSION = 2
FIRST_SCHEMA = """
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS rows (
    run TEXT, whole TEXT, named TEXT, entered TEXT, site TEXT, state TEXT,
    held INTEGER DEFAULT 0, loose INTEGER DEFAULT 0, PRIMARY KEY (run, whole)
);
CREATE INDEX IF NOT EXISTS by_whole ON rows (whole);
CREATE INDEX IF NOT EXISTS by_named ON rows (named);
CREATE INDEX IF NOT EXISTS by_entered ON rows (entered);
CREATE INDEX IF NOT EXISTS holders ON rows (run) WHERE held;
CREATE TABLE IF NOT EXISTS shapes (columns TEXT PRIMARY KEY);
PRAGMA user_version = 1;
COMMIT;
"""
WITH_TIMES = """
BEGIN IMMEDIATE;
ALTER TABLE rows ADD COLUMN time REAL DEFAULT 0;
PRAGMA user_version = 2;
COMMIT;
"""
ALIKE = """
SELECT run, site, state, held, loose, whole = ?1 OR named = ?2, time FROM rows
WHERE whole = ?1 OR named = ?2 OR entered IN (SELECT value FROM json_each(?3)) ORDER BY run DESC
"""
INSERT = """
INSERT INTO rows (run, whole, named, entered, site, state, time) VALUES (?, ?, ?, ?, ?, ?, ?)
"""
MARK = f"""{INSERT} ON CONFLICT DO UPDATE
SET state = excluded.state, site = excluded.site, entered = excluded.entered,
    time = iif(state = 'reserved' OR excluded.state = 'begun', excluded.time, time)
WHERE state != 'proved'
"""


class Sending(NamedTuple):
    run: str
    site: str
    state: str
    """`reserved`, a state of `for_each`, or `proved`."""
    held: bool
    """Its run may still be working on it."""
    loose: bool
    """A model has worked in its run since, and may have entered it by hand."""
    exact: bool
    """All of its cells are the same, and not only those that were entered."""
    time: float
    """When its run last set about sending it."""


class SentRows:
    """It holds digests, and no cell."""

    def __init__(self, home: Path, routine: str) -> None:
        self.path = home / "sent" / f"{quote(routine, safe='')}.sqlite"
        self._db: sqlite3.Connection | None = None

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def delete(self) -> None:
        self.close()
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """No other process reads for a claim, or writes, meanwhile."""
        self._run("BEGIN IMMEDIATE")
        try:
            yield
        except BaseException:
            self._run("ROLLBACK")
            raise
        self._run("COMMIT")

    def shapes(self) -> list[list[str]]:
        """Each set of columns that steps have entered."""
        return [json.loads(columns) for (columns,) in self._run("SELECT columns FROM shapes")]

    def add_shape(self, columns: Iterable[str]) -> None:
        shape = json.dumps(sorted({name.casefold() for name in columns}))
        self._run("INSERT OR IGNORE INTO shapes VALUES (?)", shape)

    def alike(self, likeness: str, entered: Sequence[str]) -> list[Sending]:
        """Newest first."""
        whole, named, own = likeness.split()
        found = self._run(ALIKE, whole, named, json.dumps([own, *entered]))
        return [Sending(*row) for row in found]

    def holders(self) -> list[str]:
        return [run for (run,) in self._run("SELECT DISTINCT run FROM rows WHERE held")]

    def release(self, run: str) -> None:
        self._run("UPDATE rows SET held = 0 WHERE held AND run = ?", run)

    def reserve(self, run: str, likeness: str, site: str) -> None:
        self._run(f"{INSERT} ON CONFLICT DO NOTHING", run, *likeness.split(), site, "reserved", 0)
        self._run("UPDATE rows SET held = 1 WHERE run = ? AND whole = ?", run, likeness.split()[0])

    def mark(self, run: str, likeness: str, site: str, state: str) -> None:
        self._run(MARK, run, *likeness.split(), site, state, time.time())

    def loosen(self, run: str) -> None:
        update = "UPDATE rows SET loose = 1, time = iif(state = 'proved', time, ?) WHERE run = ?"
        self._run(update, time.time(), run)

    def _run(self, sql: str, *parameters: object) -> list[Any]:
        try:
            self._db = self._db or self._open()
            return self._db.execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            raise JournalError(f"The record of sent rows, {self.path}, failed: {error}.") from error

    def _open(self) -> sqlite3.Connection:
        from filelock import FileLock

        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite does not wait its turn to change a file's mode.
        with FileLock(self.path.parent / "lock"):
            db = sqlite3.connect(self.path, 60, isolation_level=None)
            version = db.execute("PRAGMA user_version").fetchone()[0]
            for step in (FIRST_SCHEMA, WITH_TIMES)[version:]:
                db.executescript(step)
        if version > FORMAT_VERSION:
            raise JournalError(f"{self.path} was written by a newer longdesk. Upgrade to open it.")
        return db
