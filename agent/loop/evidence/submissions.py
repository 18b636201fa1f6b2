"""What web pages submitted and what their servers answered, in few words and as a table.

A filled form proves nothing. Like a screen, this proves a record only until the next execution.
"""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from longdesk.agent.journal.events import Submission
from longdesk.agent.ledger import Ledger
from longdesk.core.text import one_line

TABLE = "/proc/longdesk/submissions.csv"
"""No guest can have a file there."""
ROOM, LEAST_SHARE = 6000, 250
MAX_VALUE, MAX_ANSWER, MAX_LINE = 100, 200, 1500


class Sent(NamedTuple):
    number: int
    round: int
    it: Submission

    @property
    def fields(self) -> dict[str, str]:
        joined: dict[str, str] = {}
        for name, value in self.it.fields:
            joined[name] = f"{joined[name]}, {value}" if name in joined else value
        return joined

    @property
    def outcome(self) -> str:
        steps = [f"{status} to {to}" for status, to in self.it.redirects]
        return ", then ".join([*steps, str(self.it.status or self.it.failure or "no answer")])


def submissions(ledger: Ledger) -> list[Sent]:
    """Of the whole run, since a duplicate may span rounds. Going back undoes only local ones."""
    latest = len(ledger.rounds) if ledger.went_back_to is None else ledger.went_back_to
    standing = set(ledger.lineage(latest))
    rounds = [round for round in ledger.rounds if round.networked or round.number in standing]
    sent = [(round.number, it) for round in rounds for it in round.submissions.values()]
    return [Sent(number, round, it) for number, (round, it) in enumerate(sent, 1)]


def as_table(sent: Sequence[Sent]) -> bytes:
    own = ["n", "round", "method", "url", "http_status", "outcome", "answer"]
    names = list(dict.fromkeys(name for each in sent for name in each.fields))
    table = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL)
    table.writerow([*own, *(f"sent_{name}" if name in ("", *own) else name for name in names)])
    for each in sent:
        it, fields = each.it, each.fields
        facts = each.number, each.round, it.method, it.address, it.status, each.outcome, it.answer
        table.writerow([*facts, *(fields.get(name, "") for name in names)])
    return text.getvalue().encode()


def gaps(ledger: Ledger) -> list[str]:
    """What the record lacks. Nothing may be done again on its word that it was not sent."""
    found = []
    for round in ledger.rounds:
        if round.unrecorded:
            found.append(f"Round {round.number} made {round.unrecorded:,} more, not recorded.")
        if round.contract.on_screen and round.ending in ("interrupted", "crashed"):
            found.append(
                f"Round {round.number} was cut off, and may have sent more than is recorded: "
                "only the app can tell."
            )
    return found[-5:]


def summary(sent: Sequence[Sent], gaps: Sequence[str], asked: str = "") -> str:
    """What those of one form share is said once. If room is short, the unusual ones stay."""
    forms: dict[object, list[Sent]] = {}
    for each in sent:
        form = each.round, each.it.method, _shape(each.it.address), tuple(each.fields)
        forms.setdefault(form, []).append(each)
    first: dict[object, int] = {}
    repeats = {
        each.number: earlier
        for each in sent
        for request in [(each.it.method, each.it.address, each.it.fields)]
        if (earlier := first.setdefault(request, each.number)) != each.number
    }
    share = min(MAX_LINE, max(LEAST_SHARE, ROOM // max(len(forms), 1) - LEAST_SHARE))
    lines: list[tuple[int, str]] = []
    known: set[str] = set()
    for alike in forms.values():
        lines += _lines(alike, repeats, _shared(alike, known, _words(asked), share))
    kept, room = set(), ROOM
    # Of headings, each with its first answer, the latest stay.
    for index in sorted(range(len(lines)), key=lambda at: (lines[at][0], lines[at][0] and at, -at)):
        text = lines[index][1]
        if (room := room - len(text)) >= 0:
            kept.add(index)
    told = [text for index, (_, text) in enumerate(lines) if index in kept]
    total = f"{len(sent):,} in all, of which {len(repeats):,} repeat an earlier one."
    told += gaps or [total if sent else "No submission was recorded."]
    if len(kept) < len(lines) or any("…" in text for text in told):
        told.append(f"Some are cut or left out. read_file, also with sql, has all in {TABLE}.")
    return "\n".join(told)


def _shared(form: list[Sent], known: set[str], asked: set[str], room: int) -> str:
    """Some apps send their whole state: then what no earlier form had is first, then the task's."""
    rows = [each.fields for each in form]
    alike = (name for name, value in rows[0].items() if all(row[name] == value for row in rows))
    pairs = [f"{one_line(name, 60)}={_value(rows[0][name])}" for name in alike]
    if sum(map(len, pairs)) > room:
        pairs.sort(key=lambda pair: (pair in known, -len(_words(pair) & asked)))
    known.update(pairs)
    return one_line(", ".join(pairs), room)


def _lines(form: list[Sent], repeats: dict[int, int], sending: str) -> Iterator[tuple[int, str]]:
    """Each with its rank: a heading or first answer, an unusual one, a new answer, or the rest."""
    rows = [{"(url)": it.it.address, **it.fields} for it in form]
    varying = [name for name in rows[0] if len({row[name] for row in rows}) > 1]
    outcomes = Counter(_shape(each.outcome) for each in form)
    usual, head = outcomes.most_common(1)[0][0], form[0]
    columns = f" Each: {', '.join(one_line(name, 60) for name in varying)}" * bool(varying)
    title = f"Round {head.round}, {head.it.method} {head.it.address}"
    yield 0, one_line(f"{title}{f' with {sending}' * bool(sending)}.{columns}", 2 * MAX_LINE)
    answered: set[str] = set()
    for each, row in zip(form, rows, strict=True):
        # Values that an answer only echoes do not make it a new one.
        answer = each.it.answer
        for value in sorted((row[name] for name in varying), key=len, reverse=True):
            answer = answer.replace(value, "") if len(value) > 1 else answer
        is_new = (gist := _shape(each.outcome + answer)) not in answered
        answered.add(gist)
        line = f"{each.number}| {', '.join(_value(row[name]) for name in varying)} -> "
        said = _value(each.it.answer, MAX_ANSWER if len(answered) <= 3 else MAX_VALUE)
        line += f"{each.outcome} {said}" if is_new else f"{_ending(each)}, alike"
        again = f"REPEATS {repeats[each.number]}: " if each.number in repeats else ""
        unusual = again or _shape(each.outcome) != usual
        yield (
            0 if each is head else 1 if unusual else 2 if is_new else 3,
            one_line(line.replace("| ", f"| {again}", 1), MAX_LINE),
        )


def _words(text: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]{3,}", text)}


def _ending(sent: Sent) -> str:
    statuses = [*(status for status, _ in sent.it.redirects), sent.it.status or "no answer"]
    return ", then ".join(map(str, statuses))


def _shape(text: str) -> str:
    return re.sub(r"\d{4,}|(?<=[/=#])\d+|\b\d\d?\b", "#", text)


def _value(text: str, length: int = MAX_VALUE) -> str:
    return json.dumps(one_line(text, length), ensure_ascii=False)
