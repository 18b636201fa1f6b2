"""Puts controls into words, each with a short reference."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

from longdesk.core.text import in_quotes
from longdesk.vm.computer.controls.names import plain
from longdesk.vm.computer.controls.surface import FIELDS, WORDS, Control, View

REFERENCE = re.compile(r"@\d+")
CELL = re.compile(r"[A-Z]{1,3}\d+")
SEPARATORS = frozenset("/|›»·•,")
UNTOLD = ("clickable", "repeated")
MOST_OPTIONS, MOST_ROWS, LAST = 8, 4, 4
BEFORE_THE_REST = {"message": 0, **dict.fromkeys(FIELDS, 1), "heading": 2, "button": 2, "tab": 2}


def is_usable(control: Control) -> bool:
    return control.role not in WORDS or "clickable" in control.states


def says_something(control: Control) -> bool:
    """A sheet has hundreds of empty cells in view, and a page has marks between its links."""
    if control.role == "text" and not is_usable(control):
        return control.name not in SEPARATORS
    return control.role != "cell" or bool(control.value) or not CELL.fullmatch(control.name)


def _by_urgency(controls: Sequence[Control], tail: int) -> list[int]:
    """Their places. After a few rows or entries of a kind, the others teach little."""
    groups: dict[str, set[str]] = defaultdict(set)
    entries, ranks = Counter[str](), []
    for control in controls:
        rank = BEFORE_THE_REST.get(control.role, 3)
        if control.role in ("option", "row"):
            entries[control.within] += 1
            rank = LAST if entries[control.within] > MOST_OPTIONS else rank
        elif control.within and control.role in ("checkbox", "button", "link"):
            if len(seen := groups[control.role]) < MOST_ROWS:
                seen.add(control.within)
            rank = rank if control.within in seen else LAST
        ranks.append(-1 if "invalid" in control.states else rank)
    last = len(controls) - tail
    return sorted(
        range(len(controls)), key=lambda at: min(ranks[at], 0) if at >= last else ranks[at]
    )


def successors(before: View, after: View) -> dict[str, Control]:
    """By the id of each control that the page has drawn anew, if it is alone in name and place."""
    if before.controls is after.controls or before.by_id.keys() <= after.by_id.keys():
        return {}
    if (before.key, before.address) != (after.key, after.address):
        return {}
    old, new = _alone(before), _alone(after)
    return {it.id: new[key] for key, it in old.items() if key in new and it.id not in after.by_id}


def _alone(view: View) -> dict[tuple[str, str, str], Control]:
    keys = [(control.role, control.name, control.within) for control in view.controls]
    counts = Counter(keys)
    return {key: it for key, it in zip(keys, view.controls, strict=True) if counts[key] == 1}


class Listing:
    """A reference stands for one control for the whole episode, unless it is passed on."""

    def __init__(self) -> None:
        self._references: dict[str, str] = {}
        self._controls: dict[str, Control] = {}

    def referred_to(self, reference: str) -> Control | None:
        """As it was when it was first listed."""
        return self._controls.get(reference)

    def pass_on(self, successors: Mapping[str, Control]) -> None:
        for id, control in successors.items():
            if reference := self._references.get(id):
                self._references.setdefault(control.id, reference)
                self._controls[reference] = control

    def has_reference(self, control: Control) -> bool:
        return control.id in self._references

    def describer(self, view: View, options: int = MOST_OPTIONS) -> Callable[[Control], str]:
        """Says where a control is only if its name does not tell it from others."""
        names = Counter(plain(each.name) for each in view.controls if is_usable(each))

        def describe(control: Control) -> str:
            alone = control.name and names[plain(control.name)] == 1 and control.role != "radio"
            return self.line(control, placed=is_usable(control) and not alone, options=options)

        return describe

    def line(
        self,
        control: Control,
        *,
        placed: bool = True,
        referred: bool = False,
        options: int = MOST_OPTIONS,
    ) -> str:
        words = [self._reference(control)] if referred or is_usable(control) else []
        words += [control.role] * (control.role != "text")
        words += [in_quotes(control.name, 100 if is_usable(control) else 300)] * bool(control.name)
        if control.value and control.value != control.name:
            words += ["=", in_quotes(control.value, 100)]
        if control.options:
            more = ",…" * (len(control.options) > options)
            words += ["of", ",".join(in_quotes(o, 40) for o in control.options[:options]) + more]
        if states := [state for state in control.states if state not in UNTOLD]:
            words.append(f"({', '.join(states)})")
        if placed and control.within:
            words += ["in", in_quotes(control.within, 80)]
        return " ".join(words)

    def lines(self, controls: Sequence[Control], view: View, room: int, tail: int = 0) -> list[str]:
        """In reading order. Where room is short, messages, the `tail` and fields go first."""
        describe, kept = self.describer(view), {}
        for at in _by_urgency(controls, tail):
            if room <= 0:
                break
            kept[at] = describe(controls[at])
            room -= len(kept[at]) + 1
        lines = [kept[at] for at in sorted(kept)]
        if left_out := len(controls) - len(kept):
            lines.append(f"[{left_out:,} more: find_controls, read_window]")
        return lines

    def _reference(self, control: Control) -> str:
        if control.id not in self._references:
            reference = self._references[control.id] = f"@{len(self._references) + 1}"
            self._controls[reference] = control
        return self._references[control.id]
