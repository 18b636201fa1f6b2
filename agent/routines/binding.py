"""A routine, with this run's inputs, values and date put in."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from difflib import get_close_matches
from pathlib import Path, PurePosixPath
from typing import Any

from longdesk.agent.journal.decision import Requirement
from longdesk.agent.journal.routine import USUAL_HOME, BoundRoutine, BoundStep
from longdesk.agent.ledger.reach import Reach
from longdesk.agent.routines import code, matching
from longdesk.agent.routines.code.program import Program
from longdesk.agent.routines.periods import Period, only_period
from longdesk.agent.routines.routine import Input, Part, Routine, Step, Value
from longdesk.agent.routines.slots import HOME, each_text, filled, slots_in
from longdesk.agent.routines.spelling import check_spelling
from longdesk.agent.routines.store import Stored
from longdesk.agent.routines.wording import outline
from longdesk.agent.settings import RunOptions
from longdesk.core.bearings import Bearings
from longdesk.core.errors import UsageError
from longdesk.core.query import Query
from longdesk.core.secrets import Secrets
from longdesk.core.secrets.sources import name_of
from longdesk.documents.tables.catalog import key
from longdesk.vm.machines import parse_machine

NO_SECRETS = Secrets()


def bind(
    stored: Stored,
    inputs: Sequence[Path],
    values: Mapping[str, str],
    today: date | None = None,
    secrets: Secrets = NO_SECRETS,
    date_order: str = "",
) -> BoundRoutine:
    routine, today = stored.routine, today or date.today()
    check_spelling(stored)
    for name in values.keys() - routine.values.keys():
        close = "".join(f" Is {x} meant?" for x in get_close_matches(name, routine.values, 1))
        known = ", ".join(routine.values) or "none"
        raise UsageError(f"{stored.name} has no value {name!r}.{close} Its values: {known}.")
    matched = matching.match(routine.inputs, matching.offered(inputs, secrets))
    found = {HOME: USUAL_HOME} | {n: "/".join(x.name for x in xs) for n, xs in matched.items()}
    for name, value in routine.values.items():
        if (text := _value(name, value, values.get(name), found, today, date_order)) is not None:
            found[name] = text
    if unset := needed(routine) - found.keys():
        flags = " ".join(f"--set {name}={example(routine.values[name])}" for name in sorted(unset))
        raise UsageError(f"{stored.name} cannot tell this run's value by itself. Add {flags}.")
    bound = _Filling(routine, found).whole(stored.name, stored.text)
    surprise = "; ".join([*_changes(routine, matched)][:6])
    return bound.model_copy(
        update={"surprise": surprise, "occasion": occasion(routine, found, today)}
    )


def occasion(routine: Routine, values: Mapping[str, str], today: date) -> str:
    """Nothing if it has rows to go by, or nothing at all by which two runs could differ."""
    sending = [part for part in routine.parts if part.irreversible]
    if all(any(step.tool == "for_each" for step in part.steps) for part in sending):
        return ""
    if not (routine.inputs or any(value.unit for value in routine.values.values())):
        return ""
    own = {name: value for name, value in routine.values.items() if not value.input}
    return json.dumps([values.get(x) or _value(x, own[x], None, {}, today) for x in sorted(own)])


def _changes(routine: Routine, matched: Mapping[str, list[matching.Offered]]) -> Iterator[str]:
    """Those that a replayed step could trip over. An executor sees its input for itself."""
    steps = [step for step in routine.steps if step.tool]
    ordered = any(map(_may_parse, steps))
    # `for_each` checks the table that it goes through at its own step.
    tables = {name for step in steps for name, _ in slots_in(step.arguments.get("table"))}
    others = [step.model_dump() for step in steps if step.tool != "bash"]
    opened = {name for name, _ in slots_in(others)} - tables
    commands = " ".join(str(step.arguments.get("command", "")) for step in steps).lower()
    if commands.strip() and any(map(_opens_an_app, steps)):  # Perhaps on a copy of an input.
        opened = set(matched)
    for name, given in matched.items():
        wanted = routine.inputs[name]
        if not (ordered or name in opened):
            picks = {suffix[1:] for suffix in wanted.suffixes} & set(re.findall(r"\w+", commands))
            wanted = Input(suffixes=wanted.suffixes if picks else ())
        for each in given:
            yield from matching.differences(wanted, each, ordered=ordered)


def options_for(routine: Routine, bound: BoundRoutine, own: RunOptions) -> RunOptions:
    """The user's own settings come before the routine's, and only they can grant anything."""
    check_granted(routine, own)
    filling, stated = _Filling(routine, bound.values), own.model_fields_set
    if stated == RunOptions.model_fields.keys():  # They were stored, with all their defaults.
        stated = set(own.model_dump(exclude_defaults=True))
    asked = routine.settings.model_dump(exclude_none=True, exclude=stated)
    try:
        checks = [filling.program(check, code.read_shell) for check in routine.settings.checks]
    except code.Unsafe:
        raise UsageError(
            "An input's name or a value cannot be quoted safely in the routine's check. Give it "
            "only letters, digits, dots and dashes."
        ) from None
    asked["checks"] = tuple(dict.fromkeys([*checks, *own.checks]))
    protect = map(filling.words, routine.settings.protect)
    asked["protect"] = tuple(dict.fromkeys([*protect, *own.protect]))
    return own.changed(**asked)


def check_granted(routine: Routine, own: RunOptions) -> None:
    needs = routine.needs
    given = {*own.secrets, *map(name_of, own.secrets)}
    lacking = [f"--secret {name}" for name in needs.secrets if name not in given]
    if not own.network:
        reach = Reach(named=own.allow)
        lacking += [f"--allow {host}" for host in needs.allow if not reach.covers(host)]
        lacking += ["--network"] * (needs.network and not own.allow)
    if needs.machine and "machine" not in own.model_fields_set:
        lacking.append(f"--machine {parse_machine(needs.machine).usage or needs.machine}")
    if lacking:
        raise UsageError(f"A routine grants nothing itself. If you agree, add {' '.join(lacking)}.")


def needed(routine: Routine) -> set[str]:
    """The values without which the task itself is not whole."""
    told = [routine.task, routine.settings.checks, routine.settings.protect]
    return {name for name, _ in slots_in(told)} & routine.values.keys()


def example(value: Value) -> str:
    return Period.around(value.unit, date.today()).written() if value.unit else "VALUE"


def _value(
    name: str,
    value: Value,
    given: str | None,
    found: Mapping[str, str],
    today: date,
    order: str = "",
) -> str | None:
    if not value.unit:
        usual = value.default or ""
        if given is not None and code.NUMBER.fullmatch(usual) and not code.NUMBER.fullmatch(given):
            raise UsageError(f"--set {name} takes a number such as {usual}, not {given!r}.")
        if given is not None and not given.strip():
            raise UsageError(f"--set {name} is empty.")
        return value.default if given is None else given
    if (stated := value.default if given is None else given) is not None:
        if not (period := only_period(stated, value.unit, today, order)):
            raise UsageError(f"{name} takes one {value.unit}, as {example(value)}, not {stated!r}.")
    else:
        period = only_period(found.get(value.input or "", ""), value.unit, today)
        if not period and value.ago is not None:
            period = Period.around(value.unit, today).back(value.ago)
    return period.written() if period else None


class _Unknown(Exception):
    """This run has no such value, so an executor must find it."""


class _Filling:
    def __init__(self, routine: Routine, values: Mapping[str, str]) -> None:
        self._routine, self._values = routine, values
        self._replaced = [
            value.default
            for name, value in routine.values.items()
            if value.default and not value.unit and values[name] != value.default
        ]

    def whole(self, name: str, source: str) -> BoundRoutine:
        routine, proof = self._routine, self._routine.proof
        text, to_review = outline(routine)
        return BoundRoutine(
            name=name,
            version=routine.version,
            source=source,
            task=self.words(routine.task),
            requirements=tuple(
                Requirement(id=each.id, text=self.words(each.text), event=each.event)
                for each in routine.requirements
            ),
            steps=tuple(x for at, part in enumerate(routine.parts) for x in self._steps(part, at)),
            boundaries=tuple(map(self.words, routine.boundaries)),
            evidence_paths=tuple(self._paths(proof.paths)),
            makes=tuple(self._paths(routine.makes)),
            sources=tuple(self._paths(proof.sources)),
            queries=tuple(self._queries()),
            values=dict(self._values),
            outline=text,
            to_review=to_review,
        )

    def words(self, text: str) -> str:
        def told(name: str, form: str) -> str:
            return self._value(name, form) if name in self._values else f"[this run's {name}]"

        return filled(text, told)

    def program(self, text: str, read: code.Reader, *, loose: bool = False) -> str:
        values: list[str] = []

        def marked(name: str, form: str) -> str:
            value = self._value(name, form)
            if name == HOME and re.fullmatch(r"[\w/.-]+", value):
                return value
            values.append(value)
            return code.mark(len(values) - 1)

        text = filled(text, marked)
        return code.insert(text, values, read, loose=loose) if values else text

    def _value(self, name: str, form: str) -> str:
        if name not in self._values:
            raise _Unknown(name)
        text, value = self._values[name], self._routine.values.get(name)
        if name in self._routine.inputs:
            stem = PurePosixPath(text).stem
            return {"stem": stem, "table": key(stem) or "file"}.get(form, text.replace("/", ", "))
        if value and value.unit and (period := only_period(text, value.unit, date.today())):
            return period.written(form)
        return {"lower": text.lower(), "upper": text.upper()}.get(form, text)

    def _paths(self, paths: Sequence[str]) -> Iterator[str]:
        for path in paths:
            names = {name for name, _ in slots_in(path)}
            if names <= self._values.keys():
                many = [n for n in names & self._routine.inputs.keys() if "/" in self._values[n]]
                for one in self._values[many[0]].split("/")[:12] if many else [""]:
                    values = {**self._values, **dict.fromkeys(many, one)}
                    yield _Filling(self._routine, values).words(path)

    def _queries(self) -> Iterator[Query]:
        for query in self._routine.proof.queries:
            with suppress(code.Unsafe, _Unknown):
                yield Query(**self._arguments("query", query.model_dump(), loose=False))

    def _steps(self, part: Part, number: int) -> Iterator[BoundStep]:
        """A step that cannot be filled in goes to an executor, with the rest of its part."""
        goal, loose = self.words(part.goal), any(map(_is_loose, part.steps))
        before = sum(len(each.steps) for each in self._routine.parts[:number])
        for at, step in enumerate(part.steps, before + 1):
            usual = BoundStep(
                executor=part.executor,
                part=number,
                id=f"s{at}",
                goal=goal,
                irreversible=part.irreversible,
            )
            try:
                arguments = self._arguments(step.tool, step.arguments, loose)
            except (code.Unsafe, _Unknown):
                yield usual.for_an_executor(goal)
                return
            purpose = "" if step.tool else self.words(f"{step.purpose or part.goal}\n{step.way}")
            own = {
                "tool": step.tool,
                "arguments": arguments,
                "purpose": purpose.strip(),
                "expect": Bearings(**each_text(step.expect.model_dump(), self.words)),
                "shown": step.shown,
            }
            yield usual.model_copy(update=own)

    def _arguments(self, tool: str, arguments: dict[str, Any], loose: bool) -> dict[str, Any]:
        def put(text: str, read: code.Reader, *_: str) -> str:
            if self._replaced and self._holds_a_replaced_value(text, read):
                raise code.Unsafe
            return self.program(text, read, loose=loose and read is code.read_shell)

        try:
            return code.each_argument(tool, arguments, put)
        except (KeyError, AttributeError) as error:
            raise UsageError(
                f"A {tool} step is malformed: {json.dumps(arguments)[:200]}"
            ) from error

    def _holds_a_replaced_value(self, text: str, read: code.Reader) -> bool:
        """In a spelling that has no placeholder, such as 0.2 for 20 per cent."""
        try:
            literals = read(filled(text, lambda *_: code.mark(0))).literals
        except code.Unreadable:
            return True
        said = [x.text.casefold() for x in literals if x.role not in ("layout", "setting", "name")]
        for old in self._replaced:
            if code.NUMBER.fullmatch(old):
                numbers = {float(n[0]) for each in said for n in code.NUMBER.finditer(each)}
                if numbers & code.spellings(float(old)):
                    return True
            elif any(re.search(rf"(?<![^\W_]){code.loosely(old)}(?![^\W_])", x) for x in said):
                return True
        return False


def _shell_of(step: Step) -> Program:
    with suppress(code.Unreadable):
        command = filled(str(step.arguments.get("command", "")), lambda *_: code.mark(0))
        return code.read_shell(command)
    return Program()


def _is_loose(step: Step) -> bool:
    return step.tool == "bash" and _shell_of(step).loose


def _opens_an_app(step: Step) -> bool:
    return step.tool == "open" and not re.match(
        r"https?:|<<site", str(step.arguments.get("target"))
    )


def _may_parse(step: Step) -> bool:
    return step.tool in ("office", "type") or (step.tool == "bash" and _shell_of(step).parses)
