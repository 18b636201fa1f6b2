"""Keeps what is known of a run up to date, reading only what its journal has gained."""

import gc
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from pydantic import BaseModel

from longdesk.agent.daemon.catalogue import journal_stamp
from longdesk.agent.journal import FILE_NAME, Entry, JournalError, events
from longdesk.agent.journal.calls import CALL_KINDS
from longdesk.agent.journal.events import KINDS
from longdesk.agent.journal.inbox import HOLDS
from longdesk.agent.ledger import Ledger
from longdesk.agent.runs import Run, RunStore
from longdesk.agent.settings import RunOptions
from longdesk.agent.views.clock import WorkClock
from longdesk.agent.views.doubts import doubts
from longdesk.agent.views.prose import Element, prose
from longdesk.agent.views.steps import Step, read_steps
from longdesk.agent.views.summary import RunSummary
from longdesk.agent.views.timeline import IN_A_MODELS_WORDS, Note, Round, Timeline
from longdesk.core.audit import Observation
from longdesk.core.contract import Contract
from longdesk.core.role import EXECUTORS, TITLES, RoleName, uses_screen
from longdesk.core.usage import Usage

STORY_KINDS = KINDS.keys() - set(CALL_KINDS)
OPEN_JOURNALS = 16


class NotFound(Exception):
    pass


class RoleView(BaseModel):
    title: str
    look: str
    """Picks its colour and symbol: `manager`, `auditor`, `on-screen` or `in-shell`."""

    @classmethod
    def of(cls, role: RoleName) -> "RoleView":
        look = "on-screen" if uses_screen(role) else "in-shell" if role in EXECUTORS else role
        return cls(title=TITLES[role][0].upper() + TITLES[role][1:], look=look)


class Activity(BaseModel):
    role: RoleName
    since: float
    seconds: float
    """That it has worked so far."""
    limit: float
    """The seconds that the role may take."""


class Spending(BaseModel):
    role: RoleName
    tokens: int
    cost_usd: float | None
    seconds: float


class Budget(BaseModel):
    rounds: int
    cost_usd: float
    tokens: int
    used: dict[str, float]
    """By the name of each limit's setting."""
    spent: list[str]
    """The limits that must be raised before an exhausted run can go on."""


class RunView(RunSummary):
    seq: int
    """The last event that this view takes in. Stream from here to miss nothing."""
    live: bool
    """A process holds the run, and its machine is up or starting."""
    checked: bool
    """A closing audit stands behind `done`. A baseline job has only its own word."""
    prose: Element | None
    """The reply as Markdown, if a model wrote it."""
    doubts: dict[str, list[str]]
    """Why each untrusted record is so."""
    seconds: float
    """Of work, so without the time that it was queued, paused, waiting or stopped."""
    machine: str
    models: list[str]
    home: str
    has_screen: bool
    activity: Activity | None
    pausing: bool
    stopping: bool
    """With `pausing`: the user has asked for it, and it stands until they resume."""
    planned: Contract | None
    """The contract that waits for approval."""
    unread: list[str]
    """Messages that the manager has yet to be given."""
    spending: list[Spending]
    budget: Budget
    roles: dict[RoleName, RoleView]


class Follower:
    """Safe to share between threads."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._ledger = Ledger()
        self._clock = WorkClock(run.journal, self._ledger)
        self._timeline = Timeline(self._ledger, self._clock)
        self._seconds: dict[RoleName, float] = defaultdict(float)
        self._observations: dict[str, int] = {}
        self._episode: tuple[RoleName, float, float] | None = None
        """Its role, and when it began: by the calendar and by the work clock."""
        self._seq = self._asked = 0
        self._lock = threading.Lock()

    def view(self) -> RunView:
        with self._lock:
            ledger = self._caught_up()
            words = self.run.journal.inbox.unread("message", *HOLDS)
            summary, plan = self.run.summary(ledger), ledger.agenda.plan
            if summary.question != self._asked:  # It was asked just now, and its text is not here.
                summary.question = 0
            options = RunOptions.model_validate(ledger.options)
            live = summary.status in ("running", "waiting") and not ledger.status.ended
            worked = self._clock.at(time.time() if live else self.run.journal.latest()[0].time)
            seconds, activity = dict(self._seconds), None
            if self._episode:
                role, since, began = self._episode
                seconds[role] = seconds.get(role, 0) + worked - began
                if summary.status == "running":
                    limit = options.timeout(role)
                    activity = Activity(role=role, since=since, seconds=worked - began, limit=limit)
            is_markdown = summary.status in IN_A_MODELS_WORDS and not summary.approval
            return RunView(
                **dict(summary),
                seq=self._seq,
                live=live,
                checked=summary.status == "done" and any(it.closing for it in ledger.audits[-1:]),
                prose=prose(summary.reply) if is_markdown else None,
                doubts=self._doubts(),
                seconds=worked,
                machine=options.machine,
                models=list(dict.fromkeys(choice.spec for choice in options.choices())),
                home=ledger.home,
                has_screen=bool(ledger.machine and ledger.machine.screen),
                activity=activity,
                planned=plan.contract if summary.approval and plan else None,
                pausing=any(word.kind == "pause" for word in words),
                stopping=any(word.kind == "stop" for word in words),
                unread=[word.text for word in words if word.kind == "message"],
                spending=list(_spending(ledger, seconds)),
                roles={role: RoleView.of(role) for role in TITLES},
                budget=self._budget(options, exhausted=summary.status == "exhausted"),
            )

    def _doubts(self) -> dict[str, list[str]]:
        rounds = [each for each in self._timeline.chapters if isinstance(each, Round)]
        untrusted = (each for each in self._ledger.records.values() if each.status == "untrusted")
        return {each.id: doubts(each, rounds) for each in untrusted if not each.withdrawn}

    def _budget(self, options: RunOptions, *, exhausted: bool) -> Budget:
        total, rounds = self._ledger.spending.total, len(self._ledger.rounds)
        used = {"max_rounds": rounds, "max_cost": total.cost_usd or 0, "max_tokens": total.tokens}
        if exhausted and total.cost_usd is None:
            from longdesk.agent.loop.metering import Meter  # Slow to import.

            (meter := Meter(options)).catch_up(self.run.journal)
            used["max_cost"] = meter.usd
        spent = [name for name in used if exhausted and used[name] >= getattr(options, name)]
        return Budget(
            rounds=options.max_rounds,
            cost_usd=options.max_cost,
            tokens=options.max_tokens,
            used=used,
            # The last round's audit needs money, but no further round.
            spent=[name for name in spent if name != "max_rounds"] or spent,
        )

    def chapters(self) -> list[Round | Note]:
        with self._lock:
            held, status = self.run.live, self._caught_up().status
            return self._timeline.as_of_now(live=held and not (status.ended or status.queued))

    def steps(self, number: int, after: int = 0) -> list[Step]:
        with self._lock:
            self._caught_up()
            if number not in self._timeline.rounds:
                raise NotFound(f"There is no round {number}.")
            chapter = self._timeline.rounds[number].model_copy()
            chapter.execution_end = chapter.execution_end or self._seq + 1
        return read_steps(self.run.journal, chapter, after)

    def observation(self, id: str) -> Observation:
        with self._lock:
            self._caught_up()
        if id not in self._observations:
            raise NotFound("There is no such observation.")
        before = self._observations[id] - 1
        return next(self.run.journal.of_type(events.Observed, before)).observation

    def _caught_up(self) -> Ledger:
        journal, newest = self.run.journal, last_seq(self.run)
        entries = [each for each in journal.entries(self._seq, STORY_KINDS) if each.seq <= newest]
        for replies in journal.replies_added_up(self._seq, newest):
            self._ledger.apply(replies)
        for entry in entries:
            self._apply(entry)
        self._seq = newest
        return self._ledger

    def _apply(self, entry: Entry) -> None:
        self._ledger.apply(entry.event)
        self._clock.apply(entry)
        self._timeline.apply(entry)
        match event := entry.event:
            case events.Observed():
                self._observations[event.observation.id] = entry.seq
            case events.Asked():
                self._asked = entry.seq
            case events.EpisodeStarted():
                self._episode = event.role, entry.time, self._clock.at(entry.time)
            case events.EpisodeFinished() | events.RunStarted() if self._episode:
                role, _, began = self._episode
                self._seconds[role] += self._clock.at(entry.time) - began
                self._episode = None


class Runs:
    """All the runs of one store."""

    def __init__(self, store: RunStore) -> None:
        self._store = store
        self._follower = lru_cache(OPEN_JOURNALS)(lambda folder: Follower(Run(folder)))
        self._unheld: dict[str, tuple[object, RunSummary]] = {}

    def follower(self, id: str) -> Follower:
        folder = self._store.folder / id
        if not (folder / FILE_NAME).is_file():
            raise NotFound("There is no such run.")
        return self._follower(folder)

    def let_go(self, follower: Follower) -> None:
        self._follower.cache_clear()
        follower.run.close()
        gc.collect()  # Followers that had left the cache may still have its journal open.

    def summaries(self, limit: int) -> list[RunSummary]:
        """A journal that cannot be read does not hide the others."""
        found = []
        for run in self._store.all(limit):
            with suppress(JournalError):
                found.append(self._summary(run))
        return found

    def _summary(self, run: Run) -> RunSummary:
        """A run that nobody holds is read again only if its files have changed."""
        stamp = journal_stamp(str(run.folder))
        known_stamp, summary = self._unheld.get(run.id, (None, None))
        if summary is None or known_stamp != stamp:
            view = self._follower(run.folder).view()
            summary = RunSummary.model_validate(dict(view))
            if not view.live:
                self._unheld[run.id] = stamp, summary
        return summary


def last_seq(run: Run) -> int:
    return run.journal.latest()[0].seq


def _spending(ledger: Ledger, seconds: dict[RoleName, float]) -> Iterator[Spending]:
    for role in TITLES:
        if role in ledger.spending.usage or role in seconds:
            usage, worked = ledger.spending.usage.get(role, Usage()), seconds.get(role, 0)
            yield Spending(role=role, tokens=usage.tokens, cost_usd=usage.cost_usd, seconds=worked)
