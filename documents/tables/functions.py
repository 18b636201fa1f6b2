"""Arithmetic as a spreadsheet does it: to 15 digits, and with an error wherever one goes in.

`round` takes halves away from zero, and computing with text gives #VALUE!. `median`, `REGEXP`,
`number(x, ',')` and `date_of(x, 'dmy')` are added to SQLite's own.
"""

import math
import operator
import re
import sqlite3
import statistics
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache, partial
from typing import Any

from longdesk.core.errors import ToolError
from longdesk.documents.tables import spelling
from longdesk.documents.tables.columns import NO_VALUE
from longdesk.documents.tables.grid import FAULT, Cell, text_of
from longdesk.documents.tables.statement import OPERATIONS, tokens_of

NOT_A_NUMBER = "#VALUE!"
PLAIN_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", re.A)
BILLION = 10**9
NUMBERS = (int, float)
EXACT = Context(prec=400, rounding=ROUND_HALF_UP)
CHANGING = {"random", "randomblob"}
CLOCKS = {"current_date", "current_time", "current_timestamp"}
CLOCK_WORDS = {"now", "localtime", "utc"}
DATE_FUNCTIONS = "date time datetime julianday unixepoch strftime timediff".split()
UNREPEATABLE = "A query must give the same answer each time, so it cannot use random() or the clock"


def keep_repeatable(sql: str) -> None:
    tokens = tokens_of(sql)
    for token, following in zip(tokens, [*tokens[1:], *tokens[:1]], strict=True):
        called = following.word == "(" and token.name.lower() in CHANGING | CLOCKS
        if called or token.word in CLOCKS:
            raise ToolError(f"{UNREPEATABLE}: write the date itself")


def shown(value: Cell) -> Cell:
    if type(value) is not float:
        return value
    if not value.is_integer():
        value = float(f"{value:.15g}")
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _add(a: Any, b: Any) -> Any:
    """Without the noise that piles up over many terms, or is left when two close ones cancel."""
    total = a + b
    if type(total) is int or not total or not math.isfinite(total) or total.is_integer():
        return total
    larger = max(abs(a), abs(b))
    if abs(total) < larger:
        return round(total, 14 - math.floor(math.log10(larger)))
    return float(_exact_sum([a, b]))


def _rounded(value: Any, places: Any = 0) -> Any:
    if not math.isfinite(value):
        return value
    step = Decimal(1).scaleb(-max(min(int(places), 30), -30))
    return shown(float(EXACT.quantize(Decimal(text_of(value)), step)))


def _remainder(a: Any, b: Any) -> Any:
    if not b or not math.isfinite(a):
        return None
    rest = EXACT.remainder(Decimal(text_of(a)), Decimal(text_of(b)))
    return int(rest) if rest == int(rest) else float(rest)


ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": _add,
    "-": lambda a, b: _add(a, -b),
    "*": operator.mul,
    "/": lambda a, b: a / b if b else None,
    "%": _remainder,
}


class Functions:
    """Installs them on a connection."""

    def __init__(self, db: sqlite3.Connection, undecided: set[str]) -> None:
        self.undecided = undecided
        self.refusal = ""
        """Why a function gave up, which SQLite does not pass on."""
        self._plain = sqlite3.connect(":memory:")
        define = partial(db.create_function, deterministic=True)
        self._operations = {sign: self._binary(each) for sign, each in ARITHMETIC.items()}
        for sign, operation in self._operations.items():
            define(OPERATIONS[sign], 2, operation)
        define("_in_turn", -1, self._in_turn)
        define("round", 2, self._binary(_rounded))
        define("round", 1, partial(self._binary(_rounded), b=0))
        define("abs", 1, partial(self._binary(lambda a, _: abs(a)), b=0))
        define("_shown", 1, shown)
        define("lower", 1, lambda text: None if text is None else text_of(text).lower())
        define("upper", 1, lambda text: None if text is None else text_of(text).upper())
        define("regexp", 2, self._matches)
        define("number", 2, _number)
        define("date_of", 2, _date)
        for name in DATE_FUNCTIONS:
            define(name, -1, lru_cache(maxsize=8192, typed=True)(partial(self._dated, name)))
        for name, of in AGGREGATES.items():
            db.create_aggregate(name, 1, partial(_Aggregate, self.number, of))
        for place, name in enumerate(("_whole", "_billionths", "_fault")):
            define(name, 1, partial(self._part, place))
        define("_assembled", -1, _assembled)

    def number(self, value: Cell) -> Cell:
        """A number, nothing, or an error."""
        if value is None or type(value) in NUMBERS:
            return value
        if type(value) is not str or value in self.undecided:
            return NOT_A_NUMBER
        if PLAIN_NUMBER.fullmatch(value):
            return int(value) if value.isdigit() and len(value) < 19 else float(value)
        if not value or NO_VALUE.fullmatch(value):
            return None
        return value if FAULT.fullmatch(value) else NOT_A_NUMBER

    def _binary(self, operation: Callable[[Any, Any], Any]) -> Callable[..., Cell]:
        def apply(a: Cell, b: Cell) -> Cell:
            if type(a) not in NUMBERS or type(b) not in NUMBERS:
                a, b = self.number(a), self.number(b)
                if type(a) is str or type(b) is str:
                    return a if type(a) is str else b
                if a is None or b is None:
                    return None
            return _fitted(operation(a, b))

        return apply

    def _in_turn(self, signs: str, value: Cell, *operands: Cell) -> Cell:
        for sign, operand in zip(signs, operands, strict=True):
            value = self._operations[sign](value, operand)
        return value

    def _part(self, place: int, value: Cell) -> Cell:
        """An amount as two whole numbers, which add up with no loss; or else an error."""
        value = self.number(value)
        if value is None or type(value) is str:
            return (None, None, value)[place]
        whole, rest = divmod(Decimal(repr(value)), 1) if abs(value) < 2**53 else (value, 0)
        return (float(whole), float(rest * BILLION), None)[place]

    def _matches(self, pattern: Cell, value: Cell) -> bool | None:
        try:
            return None if value is None else bool(re.search(text_of(pattern), text_of(value)))
        except re.error as error:
            self.refusal = f"The regular expression is wrong: {error}"
            raise

    def _dated(self, name: str, *arguments: Cell) -> Cell:
        moment = arguments[name == "strftime" :]
        words = {each.strip().lower() for each in moment if type(each) is str}
        if not moment or words & CLOCK_WORDS or str(moment[0]).lower().startswith("subsec"):
            self.refusal = f"{UNREPEATABLE}: write the date itself"
            raise ToolError(self.refusal)
        if type(moment[0]) is str and FAULT.fullmatch(moment[0]):
            return moment[0]
        marks = ",".join("?" * len(arguments))
        return self._plain.execute(f"SELECT {name}({marks})", arguments).fetchone()[0]


def _fitted(number: Any) -> Any:
    return float(number) if type(number) is int and abs(number) >= 2**63 else number


def _number(value: Cell, mark: Cell) -> Cell:
    if type(value) is not str:
        return value
    found = spelling.number(value.strip())
    return found.by_mark.get(mark, NOT_A_NUMBER) if found else NOT_A_NUMBER


def _date(value: Cell, order: Cell) -> Cell:
    if value is None:
        return None
    return spelling.date(text_of(value).strip()).get(text_of(order)[:1].lower(), NOT_A_NUMBER)


def _assembled(whole: Cell, billionths: Cell, fault: Cell, count: int = 1) -> Cell:
    if fault is not None or whole is None:
        return fault
    return shown(float((Decimal(whole) + Decimal(billionths) / BILLION) / count))


def _exact_sum(numbers: list[Any]) -> Decimal:
    return sum(map(Decimal, map(repr, numbers)), Decimal())


AGGREGATES: dict[str, Callable[[list[Any]], Any]] = {
    "_sum": lambda each: float(_exact_sum(each)) if float in map(type, each) else sum(each),
    "_mean": lambda each: float(_exact_sum(each) / len(each)),
    "median": statistics.median,
}


class _Aggregate:
    def __init__(self, number: Callable[[Cell], Cell], of: Callable[[list[Any]], Any]) -> None:
        self.number, self.of = number, of
        self.values: list[Cell] = []
        self.step = self.values.append

    def finalize(self) -> Cell:
        numbers = [each for each in map(self.number, self.values) if each is not None]
        error = next((each for each in numbers if type(each) is str), None)
        return error or (_fitted(shown(self.of(numbers))) if numbers else None)
