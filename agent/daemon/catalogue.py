"""A card for each run, so that thousands can be listed and searched without opening a journal.

A card is kept in its run's folder, and so goes with it. It is made again when the journal changes.
"""

import os
import threading
import time
import unicodedata
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from pydantic import BaseModel

from longdesk.agent.journal import FILE_NAME, JournalError, events
from longdesk.agent.runs import Run, RunStore
from longdesk.agent.views import rows
from longdesk.agent.views.summary import RunStatus, RunSummary
from longdesk.core.files import write_whole
from longdesk.core.text import one_line

CARD_FILE = "card.json"
READING_S = 0.15
"""How long one listing spends on runs that it does not know. The next one carries on."""
SETTLED_NS = 2 * 10**9
"""A file that was written more lately could be written again with no change of its date."""
Stamp = tuple[int, ...]


class Card(BaseModel):
    id: str
    task: str
    reply: str
    """Both are cut short."""
    status: RunStatus
    created: float
    changed: float
    seq: int
    reason: str | None = None
    paused: bool = False
    approval: bool = False
    to_apply: bool = False
    routine: str = ""
    version: int = 0
    repaired: bool = False
    rows: str = ""
    """A tally of what became of a routine's rows."""


class Filed(BaseModel):
    card: Card
    words: str
    stamp: Stamp
    live: bool


def folded(text: str) -> str:
    """Its words, without case or accents."""
    letters = unicodedata.normalize("NFKD", " ".join(dict.fromkeys(text.split()))).casefold()
    return (
        letters
        if letters.isascii()
        else "".join(c for c in letters if not "\u0300" <= c < "\u0370")
    )


class Catalogue:
    def __init__(self, store: RunStore, view: Callable[[str], RunSummary]) -> None:
        """`view` tells of an unfinished run, without reading all of its journal each time."""
        self.store, self._view = store, view
        self.lock = threading.Lock()
        self._known: dict[str, tuple[Stamp, Filed | None]] = {}

    def current(self) -> tuple[list[Filed], int]:
        """Newest first, and how many runs are yet to be read."""
        with self.lock:
            place = f"{self.store.folder}{os.sep}"
            stamps = {
                id: stamp for id in self.store.names() if (stamp := journal_stamp(place + id))
            }
            self._known = known = {id: self._known[id] for id in stamps if id in self._known}
            live = [id for id, (_, filed) in known.items() if filed and filed.live]
            with ThreadPoolExecutor(16) as pool:  # Asking whether one still lives is a short wait.
                list(pool.map(self._read, live, map(stamps.get, live)))
            deadline, unread = time.monotonic() + READING_S, 0
            changed = [id for id in known if known[id][0] != stamps[id] and id not in live]
            for id in [*changed, *(id for id in stamps if id not in known)]:
                if time.monotonic() < deadline:
                    self._read(id, stamps[id])
                else:
                    unread += 1
            return [filed for id in stamps if (filed := known.get(id, ((), None))[1])], unread

    def _read(self, id: str, stamp: Stamp) -> None:
        """A journal that cannot be read does not hide the others."""
        path = f"{self.store.folder}{os.sep}{id}{os.sep}{CARD_FILE}"
        with suppress(OSError, ValueError), open(path, "rb") as file:
            if (
                kept := Filed.model_validate_json(file.read())
            ).stamp == stamp and kept.card.id == id:
                self._known[id] = stamp, kept
                return
        filed, settled = None, time.time_ns() - max(stamp[1::2]) not in range(SETTLED_NS)
        with suppress(JournalError, OSError, LookupError, ValueError):
            with closing(Run(Path(path).parent)) as run:
                filed = self._filed(run, stamp)
            if settled and not filed.live:
                write_whole(Path(path), filed.model_dump_json())
        self._known[id] = stamp if settled else (), filed

    def _filed(self, run: Run, stamp: Stamp) -> Filed:
        journal = run.journal
        last, first = journal.latest()[0], journal.latest("run_created")[0]
        assert isinstance(first.event, events.RunCreated)
        turn = journal.latest("run_created", "queued", "run_started", "run_ended")[0].event
        facts: events.RunEnded | RunSummary
        if not isinstance(turn, events.RunEnded):
            facts = self._view(run.id)
        else:
            facts = (
                run.summary()
                if turn.status == "waiting" or journal.latest("routine_given")
                else turn
            )
        card = Card(
            id=run.id,
            task=one_line(first.event.task, 200),
            reply=one_line(facts.reply, 300),
            status=facts.status,
            created=first.time,
            changed=last.time,
            seq=last.seq,
            reason=facts.reason,
            to_apply=facts.originals == "to_apply",
        )
        if isinstance(facts, RunSummary):
            card.paused, card.approval = facts.paused, facts.approval
            card.rows = rows.tally(facts.rows)
            if replay := facts.routine:
                card.routine, card.version = replay.name, replay.version
                card.repaired = bool(replay.repair)
        said = (each.text for each in journal.of_type(events.UserSaid))
        words = " ".join([run.id, card.routine, first.event.task, facts.reply, *said])
        # These can change with no new event.
        live = not isinstance(turn, events.RunEnded) and card.status in ("running", "waiting")
        return Filed(card=card, words=folded(words), stamp=stamp, live=live)


def journal_stamp(folder: str) -> Stamp:
    """The size and date of the journal, and of its log. Empty if there is no journal."""
    return tuple(_sizes_and_dates(f"{folder}{os.sep}{FILE_NAME}"))


def _sizes_and_dates(journal: str) -> Iterator[int]:
    for path in (journal, f"{journal}-wal"):
        try:
            status = os.stat(path)
        except OSError:
            return
        if status.st_size:
            yield from (status.st_size, status.st_mtime_ns)
