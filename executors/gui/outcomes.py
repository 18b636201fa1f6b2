"""Whether a row of `for_each` went as the rows before it did.

Refusals are known by the app's marks or by English words. So if it refuses every row in the same
way, unmarked and in another language, they all count as done.
"""

import calendar
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from longdesk.core.text import in_quotes
from longdesk.executors.gui.changes import difference
from longdesk.vm.computer.controls.surface import FIELDS, WORDS, Control, View

WORD = re.compile(r"(?<!\w)[^\W\d_]{2,}(?!\w)")
REFUSAL = re.compile(
    r"\b(error|failed|invalid|denied|rejected|refused|duplicate|already exists?|could not|"
    r"cannot be|not (saved|added|sent|accepted)|is required)\b",
    re.I,
)
AS_APPS_WRITE_VALUES = " ".join(
    [*calendar.month_name, *calendar.month_abbr, *calendar.day_name, *calendar.day_abbr]
)
CHANGED = "the last step changes something"
ANSWERED = "no dialog is left waiting"
CLEARED = "the form is cleared or left"
NAMED = "the window names the row"


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in WORD.findall(text.casefold())}


@dataclass
class Trace:
    """What one row's steps have shown so far."""

    cells: Sequence[str]
    view: View
    asked: list[bool] = field(default_factory=list)
    """Whether a dialog was waiting after each step."""
    signs: set[str] = field(default_factory=set)
    typed: dict[str, str] = field(default_factory=dict)


class Outcomes:
    """A sign is something that every row so far has led to. A row that lacks one is a surprise."""

    def __init__(self, rows: Sequence[Sequence[str]], start: View) -> None:
        self._telling = [
            at
            for at, column in enumerate(zip(*rows, strict=True))
            if len(set(column)) == len(column) and min(map(len, column)) > 2
        ]
        """The columns that tell each row from all others."""
        cells = {cell for cells in rows for cell in cells}
        self._data_words = _words(" ".join([*cells, AS_APPS_WRITE_VALUES, "yes no true false"]))
        self._familiar = {c.name for c in start.words if c.role != "message"}
        self._furniture = _words(" ".join(self._familiar))
        self._expected: set[str] | None = None
        self._dialog = start.title if start.asks else None
        self._ever: set[str] = set()
        self._asked: list[bool] = []

    @property
    def known(self) -> bool:
        return self._expected is not None

    def refusal(self, trace: Trace, view: View, *, sent: bool, by_name: bool) -> str:
        """Notes what a step led to, and says how the app objected, if it did."""
        step = len(trace.asked)
        trace.asked.append(view.asks)
        trace.signs.discard(CHANGED)
        if not by_name and (view.drawn or not view.controls):  # Words could not tell.
            trace.signs.add(CHANGED)
        if view.asks and step < len(self._asked) and not self._asked[step]:
            return "a dialog came up that the other rows did not meet"
        if not sent:
            came, _ = difference(trace.view, view)
            self._familiar |= {control.name for control in came if view.key != trace.view.key}
            trace.typed |= {c.name: c.value for c in came if c.role in FIELDS and c.value}
        return self.later(trace, view)

    def later(self, trace: Trace, view: View) -> str:
        """The same, for what goes on happening after a step."""
        came, gone = difference(trace.view, view)
        if came or gone or view.key != trace.view.key:
            trace.signs.add(CHANGED)
        trace.signs.update(self._signs(trace, came))
        trace.view = view
        objections = [c for c in came if "invalid" in c.states or self._objects(c, trace)]
        said = "; ".join(in_quotes(control.name) for control in objections[:3])
        return said and f"the app objects: {said}"

    def missing(self, trace: Trace) -> set[str]:
        """Of the signs. With no row to go by, there are two that any row should show."""
        expected = {CHANGED, ANSWERED} if self._expected is None else self._expected
        return expected - self._all_signs(trace)

    def outdoes_all_earlier(self, trace: Trace) -> bool:
        """If so, it may be the first row that the app has taken."""
        return (
            self.known and not self._ever & {CLEARED, NAMED} and CLEARED in self._all_signs(trace)
        )

    def start_over(self) -> None:
        self._expected = None

    def accept(self, trace: Trace) -> None:
        signs = self._all_signs(trace)
        self._expected = signs if self._expected is None else self._expected & signs
        self._asked, self._ever = trace.asked, self._ever | signs

    def _objects(self, control: Control, trace: Trace) -> bool:
        if control.role not in WORDS or control.name in self._familiar:
            return False
        said = control.name
        for cell in trace.cells:
            said = said.replace(cell, " ") if REFUSAL.search(cell) else said
        return bool(REFUSAL.search(said)) and (control.role == "message" or not control.within)

    def _all_signs(self, trace: Trace) -> set[str]:
        view = trace.view
        signs = trace.signs | set(self._signs(trace, view.words))
        signs |= {
            f"the title has {in_quotes(word)}" for word in _words(view.title) - self._data_words
        }
        fields = {c.name: c.value for c in view.fields}
        if any(fields.get(name) != value for name, value in trace.typed.items()):
            signs.add(CLEARED)
        return signs | ({ANSWERED} if not view.asks or view.title == self._dialog else set())

    def _signs(self, trace: Trace, controls: Sequence[Control]) -> Iterator[str]:
        own = [trace.cells[at] for at in self._telling]
        for control in controls:
            if control.role not in FIELDS and any(cell in control.name for cell in own):
                yield NAMED
            is_new = control.role in WORDS and control.name not in self._familiar
            if control.role == "message" or (is_new and not control.within):
                words = _words(control.name) - self._data_words - self._furniture
                yield from (f"the window says {in_quotes(word)}" for word in words)
