"""Puts placeholders where a run's text has its inputs' names, its dates or the user's values."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

from longdesk.agent.routines import code
from longdesk.agent.routines.code.program import MARK, Literal, Program
from longdesk.agent.routines.periods import Mention, Period, mentions, only_period
from longdesk.agent.routines.routine import Value
from longdesk.agent.routines.saving.known import FIGURE, VOCABULARY, Known, figures_in, words_in
from longdesk.agent.routines.slots import HOME, SLOT, escaped, slot
from longdesk.core.secrets.values import MARK as SECRET
from longdesk.documents.tables.catalog import key

STATED = {
    "password": r"(?i:pass(?:word|code|phrase)|\bpin|api key|\btoken)(?: is|:|=)? ?[\"“'`]?"
    r"((?=\S*[\d_#%&*@+=])[^\s\"”'`]*[^\s\"”'`.,;)]|(?<=[\"“'`])[^\"”'`\n]+)",
    "site": r"(https?://[\w.:\[\]-]*[\w\]])",
    "email": r"([\w.+-]+@[\w-]+(?:\.[\w-]+)+)",
    "text": r"(?<!\w)[\"“'‘`]([^\"”'’`\n<]{2,80})[\"”'’`](?!\w)",
    "output": r"(?<![\w>.-])([\w-]+\."
    r"(?:csv|xlsx|ods|docx|odt|pdf|txt|md|json|pptx|html|png|zip))\b",
    "number": rf"(?<![\w.,/:-])({FIGURE.pattern})(?![\w/:-]|[.,]\d)",
    "name": r"(?<=[a-z,] )([A-Z][\w&-]+(?: [A-Z][\w&-]+)*)",
}
"""The parts of the user's words that steps may use as values, each with its usual name."""
RELATIVE = r"(?i)\b(this|last|current|previous) {0}|\b(to|yester){0}"
AN_EXAMPLE = re.compile(r"(?i)(like|such as|e\.g\.,?|as in|example,?|the form|format) \S*$")
JOINING = frozenset("the with and for than are was least most all from add".split())


class Spot(NamedTuple):
    start: int
    end: int
    slot: Callable[[], str]
    """Only one that is taken becomes a value of the routine."""
    fits: Callable[[Literal], bool] = lambda literal: not literal.bare
    optional: bool = False
    """It would be explained without a placeholder, too."""


def _whole(text: str) -> str:
    """Also as the shell spells it without quotes."""
    body = "".join(re.escape(c) if c.isalnum() else rf"\\?{re.escape(c)}" for c in text)
    return rf"(?<![^\W_]){body}(?![^\W_])"


def _constant(name: str, form: str = "") -> Callable[[], str]:
    return lambda: slot(name, form)


class Placeholders:
    def __init__(self, known: Known, home: str, inputs: Mapping[str, str], taken: Sequence[str]):
        """`inputs` has the name of each on the desktop. A folder's ends with a slash."""
        self.values: dict[str, Value] = {}
        self._known, self._home, self._inputs, self._taken = known, home, inputs, {HOME, *taken}
        self._periods: dict[Period | str, str] = {}
        self._stated: dict[str, str] = {}
        """The user's values, each with the name that it would have."""
        self._names: dict[str, str] = {}

    def carry_over(self, values: Mapping[str, Value], bound: Mapping[str, str]) -> None:
        """A routine's values keep their names and their rules, whatever they were this time."""
        self.values |= values
        for name in values.keys() & bound.keys():
            text, unit = bound[name], values[name].unit
            if unit and (period := only_period(text, unit, self._known.today)):
                self._periods[period] = name
            else:
                self._periods[text] = self._stated[text] = self._names[text] = name

    def hear(self, text: str, *, explains: bool = True) -> None:
        """The user's words. A check `explains` nothing, since it may hold this week's answer."""
        plain = escaped(text)
        plain = _replaced(plain, [*self._input_spots(plain, prose=True)])
        plain = _replaced(plain, [*self._period_spots(plain, stated=True)])
        if not explains:
            return
        for name, pattern in STATED.items():
            for found in re.finditer(pattern, SECRET.sub("<>", SLOT.sub("<>", plain))):
                self._consider(found[1], name, found.string[: found.start(1)], text)
        for password in [value for value, name in self._stated.items() if name == "password"]:
            self._name(password)
        self._known.user_said(plain)

    def _consider(self, value: str, name: str, before: str, whole: str) -> None:
        known, words = self._known, words_in(value)
        if name == "number":
            if value in ("0", "1", "2") or FIGURE.findall(whole).count(value) > 1:
                return
            near = re.findall(r"[a-z]{3,}", before.lower())[-1:]
            name = next((word for word in near if word not in JOINING), name)
            name = "percent" if re.search(rf"{re.escape(value)} ?(%|per ?cent)", whole) else name
        elif name in ("text", "name"):
            if value in known.headings or set(words) <= VOCABULARY:
                return
            if name == "name" and not (tuple(words) in known.cells or len(words) > 1):
                return
            name = known.cells.get(tuple(words), name)
        self._stated.setdefault(value, value if name == "output" else name)

    def entered(self, value: str, field: str) -> None:
        """What is filled in whole, and stands in the user's words, is named for its field."""
        if (
            len(value) > 1
            and not SECRET.search(value)
            and re.search(_whole(value), self._known.said)
        ):
            secret = self._stated.get(value) == "password" or field == "password"
            if value not in self._names and value not in ("true", "false"):
                self._stated[value] = "password" if secret else field

    def in_prose(self, text: str) -> str:
        text = escaped(text)
        spots = [*self._input_spots(text, prose=True), *self._period_spots(text, prose=True)]
        return _replaced(text, [*spots, *self._value_spots(text, self._names)])

    def in_program(self, text: str, read: code.Reader) -> tuple[str, Program]:
        """The text with placeholders, and its literals with marks in their place."""
        text = escaped(text)
        spots = [*self._input_spots(text, query=read is code.read_sql), *self._period_spots(text)]
        spots += self._value_spots(text, self._stated)
        at_home = re.finditer(rf"(?<![\w.~-]){re.escape(self._home)}(?![\w.-])", text)
        spots += [Spot(*found.span(), _constant(HOME)) for found in at_home if self._home != "/"]
        spots = _apart(spots, text)
        marked, fitting = _marked(text, spots), set()
        for literal in read(marked).literals:
            numbers = map(int, MARK.findall(literal.text))
            fitting |= {n for n in numbers if n < len(spots) and spots[n].fits(literal)}
        spots = [spots[number] for number in sorted(fitting)]
        spots = [spot for spot in spots if not spot.optional or _can_be_filled(text, spot, read)]
        return _replaced(text, spots), read(_marked(text, spots))

    def _input_spots(
        self, text: str, *, prose: bool = False, query: bool = False
    ) -> Iterator[Spot]:
        for name, given in self._inputs.items():
            stem = PurePosixPath(given).stem
            if query:
                heading = key(stem) in map(key, self._known.headings)
                table = r"[\W_]+".join(map(re.escape, key(stem).split("_")))
                pattern = (
                    rf"(?i)(?:(?<=from )|(?<=join )|(?<=from \")|(?<=join \")){table}(?![^\W_])"
                )
                pattern += rf"|(?<!\w){table}" + (r"(?=\"?\.)" if heading else r"(?!\w)")
                yield from (
                    Spot(*x.span(), _constant(name, "table")) for x in re.finditer(pattern, text)
                )
            elif given.endswith("/"):
                yield from self._folder_spots(text, name, given[:-1], prose)
            else:
                yield from self._file_spots(text, name, given, prose)

    def _file_spots(self, text: str, name: str, given: str, prose: bool) -> Iterator[Spot]:
        stem = PurePosixPath(given).stem
        for found in re.finditer(rf"(?<![\w-]){_whole(given)}(?!\.\w)", text):
            yield Spot(*found.span(), _constant(name))
        for found in () if prose else re.finditer(r"(?<![\w*-])[\w-]+\*[\w*-]*\.\w+", text):
            if [each for each in self._inputs.values() if fnmatchcase(each, found[0])] == [given]:
                yield Spot(*found.span(), _constant(name))
        telling = bool(re.search(r"\d", stem)) and not stem.isdigit()
        for found in re.finditer(rf"{_whole(stem)}(?=([\w-]*\.\w+)?)", text):
            derived = found[1] and not prose and stem + found[1] not in self._known.said
            own = found[1] and (
                found[1][0] == "." or not all(map(self._known.is_plain, words_in(stem)))
            )
            if telling or (derived and own):
                yield Spot(*found.span(), _constant(name, "stem"))

    def _folder_spots(self, text: str, name: str, given: str, prose: bool) -> Iterator[Spot]:
        """Its name may be an everyday word, which is then the folder only in a path."""
        for found in re.finditer(rf"(?<![\w-]){_whole(given)}(?![\w-]|\.\w)", text):
            before, after = text[max(found.start() - 9, 0) : found.start()], text[found.end() :][:8]
            if before.endswith("/") and not re.search(r"(Desktop|\.|\}|\$\w+)[\"']?/$", before):
                continue
            sure = before.endswith("/") or after.startswith("/") or not given.isalpha()
            if sure or (prose and re.search(r"folder \W?\|| \W?\|\W? folder", f"{before}|{after}")):
                yield Spot(*found.span(), _constant(name))
            elif not prose:
                yield Spot(
                    *found.span(),
                    _constant(name),
                    lambda x: x.role in ("path", "written") and bool(MARK.fullmatch(x.text)),
                )

    def _period_spots(
        self, text: str, *, stated: bool = False, prose: bool = False
    ) -> Iterator[Spot]:
        found = list(mentions(text, self._known.today))
        yearless = {
            text[x.start : x.end] for x in found if not re.search(r"\d{4}", text[x.start : x.end])
        }
        for mention in found:
            spelt = text[mention.start : mention.end]
            if len(yearless) > 3 and spelt in yearless:  # All the quarters, or months, in a list.
                continue
            if stated and AN_EXAMPLE.search(text[max(mention.start - 40, 0) : mention.start]):
                continue
            if make := self._period_slot(mention, spelt, stated, prose):
                like_a_cell = re.fullmatch(r"[A-Z]+\d+", spelt)
                yield Spot(
                    mention.start, mention.end, make, _is_no_cell if like_a_cell else _is_text
                )

    def _period_slot(
        self, mention: Mention, spelt: str, stated: bool, prose: bool
    ) -> Callable[[], str] | None:
        known, today = self._known, self._known.today
        readings = [x for x in mention.readings if x in self._periods or x.ago(today) is not None]
        readings = readings or list(mention.readings)
        if spelt in self._periods:
            return _constant(self._periods[spelt])
        if len(readings) > 1:
            return (lambda: slot(self._add(spelt, "date", Value()))) if stated else None
        period, form = readings[0], mention.readings[readings[0]]
        if period in self._periods:
            return _constant(self._periods[period], form)
        if period.unit == "year" and not (stated and abs(period.start.year - today.year) < 2):
            return None
        named = (n for n, x in self._inputs.items() if only_period(x, period.unit, today) == period)
        input, ago = next(named, None), period.ago(today)
        in_data = any(Period.around(period.unit, x.start) == period for x in known.periods)
        if (
            not stated
            and (input or in_data)
            and not re.search(RELATIVE.format(period.unit), known.said)
        ):
            ago = None  # It may have come from the data, which next time need not be of that age.
        if not (stated or input or ago is not None) or (prose and ago is None and not input):
            return None
        value = Value(unit=period.unit, ago=ago, input=input)
        return lambda: slot(self._add(period, period.unit, value), form)

    def _value_spots(self, text: str, values: Mapping[str, str]) -> Iterator[Spot]:
        for value in values:
            if FIGURE.fullmatch(value):
                spelt = "|".join(map(re.escape, {value, value.replace(",", "")}))
                for found in re.finditer(rf"(?<![\w.])(?<!\d[,-])(?:{spelt})(?!\w|[.,-]\d)", text):
                    yield Spot(
                        *found.span(),
                        self._value_slot(value, ""),
                        partial(self._is_the_number, value),
                        True,
                    )
                continue
            optional = self._stated[value] != "password"
            for form, spelt in ("upper", value.upper()), ("lower", value.lower()), ("", value):
                for found in re.finditer(_whole(spelt), text) if spelt != value or not form else ():
                    yield Spot(*found.span(), self._value_slot(value, form), _is_text, optional)

    def _is_the_number(self, value: str, literal: Literal) -> bool:
        if literal.role in ("count", "entered") and figures_in(value)[0] in self._known.counts:
            return False  # It may as well be how many there were.
        alone = literal.bare or bool(re.fullmatch(rf"-?{MARK.pattern}", literal.text))
        return literal.role not in ("layout", "setting", "column", "row", "name") and (
            alone or not re.search(r"[\\{%]zqx|xqz[}]", literal.text)
        )

    def _value_slot(self, value: str, form: str) -> Callable[[], str]:
        return lambda: slot(self._name(value), form)

    def _name(self, value: str) -> str:
        wish = self._stated[value]
        default = value.replace(",", "") if FIGURE.fullmatch(value) else value
        made = Value(default=None if wish == "password" else default)
        return self._names.setdefault(value, self._names.get(value) or self._free(wish, made))

    def _add(self, period: Period | str, wish: str, value: Value) -> str:
        if period not in self._periods:
            self._periods[period] = self._free(wish, value)
        return self._periods[period]

    def _free(self, wish: str, value: Value) -> str:
        name = free_name(wish, {*self._taken, *self.values})
        self.values[name] = value
        return name


def free_name(wish: str, taken: set[str]) -> str:
    base = "_".join(re.findall(r"[a-z]+", wish.lower())[:3]) or "value"
    names = (f"{base}_{number}" if number > 1 else base for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def _is_text(literal: Literal) -> bool:
    return not literal.bare and literal.role != "setting"


def _is_no_cell(literal: Literal) -> bool:
    return (
        _is_text(literal) and literal.role not in ("layout", "pattern") and "=" not in literal.text
    )


def _can_be_filled(text: str, spot: Spot, read: code.Reader) -> bool:
    with suppress(code.Unsafe):
        return code.insert(_marked(text, [spot]), [text[spot.start : spot.end]], read) != ""
    return False


def _apart(spots: Sequence[Spot], text: str) -> list[Spot]:
    """Of those that overlap, the first and longest. None is within a placeholder."""
    secrets = (found for found in SECRET.finditer(text) if found["name"].isupper())
    taken = [found.span() for found in (*SLOT.finditer(text), *secrets)]
    kept: list[Spot] = []
    for spot in sorted(spots, key=lambda spot: (spot.start, -spot.end)):
        free = not any(start < spot.end and spot.start < end for start, end in taken)
        if free and (not kept or spot.start >= kept[-1].end):
            kept.append(spot)
    return kept


def _joined(text: str, spots: Sequence[Spot], parts: Sequence[str]) -> str:
    ends = [0, *(spot.end for spot in spots)]
    pieces = (text[end : spot.start] + x for end, spot, x in zip(ends, spots, parts, strict=False))
    return "".join(pieces) + text[ends[-1] :]


def _marked(text: str, spots: Sequence[Spot]) -> str:
    return _joined(text, spots, [code.mark(number) for number in range(len(spots))])


def _replaced(text: str, spots: Sequence[Spot]) -> str:
    spots = _apart(spots, text)
    return _joined(text, spots, [spot.slot() for spot in spots])
