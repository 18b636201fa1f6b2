"""`for_each`: the same steps for each row of a table, and no row twice.

A row is marked before its first step and after its last, and is known by its cells. A later call
leaves out one that is done, and tries again one that failed before it could be sent. Any other
waits until the executor gives it in `redo` or `done`. A copy of the table is another table.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import BaseModel, ValidationError

from longdesk.core.bearings import Bearings
from longdesk.core.errors import Interruption, ToolError
from longdesk.core.tool import Attempt, ToolResult, explain
from longdesk.executors.context import ExecutorContext
from longdesk.executors.gui import params
from longdesk.executors.gui.actions import Action
from longdesk.executors.gui.entering import Entry, Step, Surprise
from longdesk.executors.gui.following import Follower
from longdesk.executors.gui.front import LATE_S, Front
from longdesk.executors.gui.logbook import place_of
from longdesk.executors.gui.tables import check_columns, load_job
from longdesk.executors.gui.turns import Turn
from longdesk.executors.gui.words import NothingDone, Words
from longdesk.executors.progress import (
    Job,
    Row,
    RowState,
    by_state,
    digest,
    ranges,
    reasons,
    standing,
)

FOR_EACH = (
    "Run steps for each row of a table file (CSV, workbook), with {Column} in an argument for that "
    "row's cell; for a date use {Column:iso}, which gives 2027-03-04. It stops at the first "
    "surprise. Call it again to go on: no row is done twice."
)


class ForEach:
    def __init__(
        self,
        context: ExecutorContext,
        actions: Sequence[Action[Any]],
        turn: Turn,
        front: Front,
        follower: Follower,
        before_action: Callable[[], None],
    ) -> None:
        self._context, self._turn, self._front = context, turn, front
        self._actions = {action.name: action for action in actions}
        self._before_action = before_action
        self._marks = standing(context.rows)
        self._entries: dict[str, Entry] = {}
        self._follower, self._first = follower, True
        self.expect: Bearings | None = None
        """How the next call went when it was recorded, if it is a routine's."""
        self.is_settled = self.has_left_out = False
        """Whether the last call left every row done or skipped, and whether any was skipped."""

    def run(self, asked: params.ForEach) -> ToolResult:
        expect, self.expect = self.expect, None
        place = place_of(self._front.look())
        job = load_job(self._context, asked, place)
        steps = [self._step(number, step, expect) for number, step in enumerate(asked.steps, 1)]
        if job.doubts and not (expect and expect.columns):
            raise ToolError(job.doubts[0])
        self._hold_back(job, asked.redo)
        if expect:
            check_columns(job, expect)
        entry = self._entry(job, steps)
        self._settle_doubts(job, asked, entry)
        noted: list[Bearings] = []
        result = self._go_through(job, asked.redo, entry, expect, noted)
        bearings = Bearings(
            before=place,
            after=place_of(self._front.look()),
            columns=tuple(job.rows[0].cells),
            written=dict(job.written),
            steps=tuple(noted),
        )
        return replace(result, bearings=bearings)

    def _go_through(
        self,
        job: Job,
        redo: Sequence[int],
        entry: Entry,
        expect: Bearings | None,
        noted: list[Bearings],
    ) -> ToolResult:
        states, self._first = self._states(job), True
        waiting = [r for r in job.rows if r.number in redo or states[r.key] in (None, "failed")]
        for count, row in enumerate(waiting):
            self._mark(job, row, "begun")
            try:
                noted += self._enter(entry, row, expect)
            except Surprise as surprise:
                for earlier in waiting[:count] if surprise.doubts_earlier else ():
                    self._mark(job, earlier, "stopped", "a later row ended better")
                self._mark(job, row, "stopped" if entry.sent else "failed", str(surprise))
                why = f"Stopped at row {row.number} ({row.position} of {len(job.rows)}), {surprise}"
                failed = Attempt(f"{job.id} {why}", worked=False)
                return ToolResult(f"{why}\n{self._account(job)}", is_error=True, attempt=failed)
            except Interruption:
                if not entry.sent:
                    self._mark(job, row, "failed", "it was interrupted")
                raise
            self._mark(job, row, "done")
            self._turn.worked(f"{job.id} {row.key}")
        text, ends = self._account(job), set(self._states(job).values())
        if not waiting and ends == {"done"}:
            text = f"No row was left to do. {text} For another pass over them, give it a `name`."
        self.is_settled, self.has_left_out = ends <= {"done", "skipped"}, "skipped" in ends
        return ToolResult(text, needs_reading=not (waiting and ends == {"done"}))

    def _enter(self, entry: Entry, row: Row, expect: Bearings | None) -> list[Bearings]:
        """The first row has no others to go by, so in a routine it is held to the recorded one."""
        logbook, context = self._turn.logbook, self._context
        words = Words(context.computer.secrets, row.slots, context.check_stop)

        def check() -> None:
            if self._first and expect and expect.steps:
                self._follower.outcome(expect.steps[-1], placed=True)

        try:
            entry.enter(words, self._follower.patience if expect else LATE_S, check)
            return logbook.take() if self._first else []
        finally:
            logbook.drop()
            self._first = False

    def _hold_back(self, job: Job, redo: Sequence[int]) -> None:
        """Marks the rows that another run has sent, or may have."""
        held, states = self._context.claim_rows(job), self._states(job)
        for row in (row for row in job.rows if row.key in held):
            state, why, proved = held[row.key]
            own = states[row.key]
            if own in (None, "failed") or (proved and own not in ("done", "skipped")):
                self._mark(job, row, state, why)
        proved_rows = {row.number for row in job.rows if row.key in held and held[row.key].proved}
        if refused := proved_rows.intersection(redo):
            raise ToolError(
                f"Nothing was done: an earlier run has sent {ranges(refused)}. Only the user can "
                "have that sent again, by running the routine with --resend."
            )

    def _step(self, number: int, step: params.Step, expect: Bearings | None) -> Step:
        if (action := self._actions.get(step.tool)) is None:
            raise ToolError(f"Step {number}: for_each can run only {', '.join(self._actions)}.")
        if expect:
            own = expect.steps[number - 1] if number <= len(expect.steps) else Bearings()
            return Step(replace(action, do=partial(self._follow, own)), step)
        try:
            return Step(action, action.params.model_validate(step.arguments))
        except ValidationError as error:
            raise ToolError(f"Step {number} has bad arguments: {explain(error)}") from error

    def _follow(self, expect: Bearings, step: BaseModel, words: Words) -> str | None:
        """A later row may begin elsewhere, and is held to the rows before it."""
        assert isinstance(step, params.Step)
        expect = expect if self._first else expect.model_copy(update={"before": None})
        if (call := self._follower.ready(step.tool, step.arguments, expect, words)) is None:
            return None
        action = self._actions[call[0]]
        try:
            return action.do(action.params.model_validate(call[1]), words)
        except ValidationError as error:
            raise NothingDone(f"It has bad arguments: {explain(error)}") from error

    def _entry(self, job: Job, steps: Sequence[Step]) -> Entry:
        """The same steps keep what they have learnt of how a row goes."""
        table = [list(row.slots.values()) for row in job.rows]
        key = digest(job.id, table, [(step.action.name, repr(step.arguments)) for step in steps])
        if key not in self._entries:
            first = Words(self._context.computer.secrets, job.rows[0].slots)
            self._entries[key] = Entry(
                steps, first, table, self._turn, self._front, self._before_action
            )
        return self._entries[key]

    def _states(self, job: Job) -> dict[str, RowState | None]:
        """A row that stands where an entered one has vanished may be that one, edited."""
        marks, keys = self._marks.get(job.id, {}), {row.key for row in job.rows}
        entered = (mark for mark in marks.values() if mark.state not in ("failed", "skipped"))
        vanished = {mark.row for mark in entered if mark.key not in keys}
        return {
            row.key: marks[row.key].state
            if row.key in marks
            else ("begun" if row.number in vanished else None)
            for row in job.rows
        }

    def _settle_doubts(self, job: Job, asked: params.ForEach, entry: Entry) -> None:
        states, rows = self._states(job), {row.number: row for row in job.rows}
        named = {*asked.redo, *asked.done}
        if absent := named - rows.keys():
            raise ToolError(f"The table has no {ranges(absent)}. It has {ranges(rows)}.")
        unknown = [number for number in named if states[rows[number].key] == "begun"]
        if unknown and not self._turn.has_looked:
            raise ToolError(
                f"Nothing was done: it is unknown how far {ranges(unknown)} got. Look in the app "
                "with read_window, screenshot or find_controls, and call again in a later turn."
            )
        for number in asked.done:
            entry.confirm(rows[number].slots)
            self._mark(job, rows[number], "done", "by the executor's word")

    def _mark(self, job: Job, row: Row, state: RowState, note: str = "") -> None:
        self._context.on_row(mark := job.mark(row, state, note))
        self._marks.setdefault(job.id, {})[row.key] = mark

    def _account(self, job: Job) -> str:
        states = self._states(job)
        marked = [(row.number, state) for row in job.rows if (state := states[row.key])]
        done = sum(state == "done" for _, state in marked)
        lines = [f"{done} of {len(job.rows)} done.", *by_state(marked)]
        lines += reasons(self._marks.get(job.id, {}).values())
        if untouched := [row.number for row in job.rows if not states[row.key]]:
            lines.append(f"Not begun: {ranges(untouched)}.")
        if any(state in ("begun", "stopped") for _, state in marked):
            lines.append(
                "A doubtful row is left out until you look, and give it in `redo` or `done`."
            )
        return " ".join([*lines, *(f"Of the table: {note}." for note in job.notes)])
