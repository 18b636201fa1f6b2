"""All that waits on the user, across runs."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from longdesk.agent.daemon.catalogue import Card
from longdesk.agent.routines.schedules.store import ScheduleStore
from longdesk.agent.routines.store import RoutineStore
from longdesk.agent.runs import RunStore
from longdesk.core.errors import UsageError

#: How long an ended run stays under "Waiting for you". A question stays until it is answered.
LASTING_S = 14 * 86_400
Need = Literal["question", "approval", "paused", "budget", "access", "apply", "repair", "schedule"]


class Waiting(BaseModel):
    need: Need
    title: str
    text: str
    since: float
    run: str = ""
    routine: str = ""


def dismiss(folder: Path, seq: int) -> None:
    """Until the run goes on."""
    (folder / f"dismissed-{seq}").touch()


def waiting_runs(cards: Iterable[Card], store: RunStore) -> Iterator[Waiting]:
    @cache
    def version_of(routine: str) -> int:
        with suppress(UsageError):
            return RoutineStore(store.home).load(routine).routine.version
        return 0

    def left_to_do(card: Card) -> Iterator[Need]:
        if card.status == "exhausted":
            yield "budget"
        if card.reason == "needs_access":
            yield "access"
        if card.status == "done" and card.to_apply and not has(card, "applied"):
            yield "apply"
        if card.repaired and version_of(card.routine) == card.version:
            yield "repair"

    def has(card: Card, name: str) -> bool:
        return os.path.exists(os.path.join(store.folder, card.id, name))

    recent = time.time() - LASTING_S
    for card in cards:
        needs: list[Need] = []
        if card.status == "waiting":
            needs = ["approval" if card.approval else "question"]
        elif card.paused:
            needs = ["paused"]
        elif card.changed > recent:
            needs = [each for each in left_to_do(card) if not has(card, f"dismissed-{card.seq}")]
        for need in needs:
            yield Waiting(
                need=need, title=card.task, text=card.reply, since=card.changed, run=card.id
            )


def stopped_schedules(store: ScheduleStore) -> Iterator[Waiting]:
    for name in store.names():
        with suppress(UsageError, OSError):
            if (schedule := store.load(name)).stopped:
                since, routine = store.path(name).stat().st_mtime, Path(schedule.terms.routine).stem
                yield Waiting(
                    need="schedule", title=name, text=schedule.stopped, since=since, routine=routine
                )
