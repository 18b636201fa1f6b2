"""The ways in which people write a number or a date, and what each could mean."""

import datetime
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from longdesk.documents.tables.grid import Cell

CURRENCY = (
    r"(?:US|CA|AU|NZ|HK|[ACRS])?\$|[€£¥₹₩₽₺₪฿₫₴₦₱]|Fr\.|kr\.?"
    r"|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR"
)
NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?P<currency>{CURRENCY})? ?(?P<inner>[-(])?"
    r"(?P<digits>\d[\d.,' ]*?|[.,]\d+)(?P<exponent>[eE][-+]?\d{1,3})?(?P<after>-)?(?P<shut>\))?"
    rf"(?: ?(?P<symbol>%|{CURRENCY})| (?P<unit>[^\W\d_]{{1,3}}\d?|°[CF]))?(?P<close>\))?",
    re.A,
)
DIGITS = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?P<by>[{other}' ])(?:\d{{2,3}}(?P=by))*\d{{3}})(?:\{mark}\d+)?"
    )
    for mark, other in (".,", ",.")
}
MOST_DIGITS = 18
MONTHS = {
    name: number
    for number, names in enumerate(
        (
            "january januar janvier janv enero ene gennaio gen januari janeiro janner",
            "february februar fevrier fevr fev febrero febbraio februari fevereiro",
            "march marz maerz mrz mars marzo maart mrt marco",
            "april avril avr abril abr aprile",
            "may mai mayo maggio mag mei maio",
            "june juni juin junio giugno giu junho",
            "july juli juillet juil julio luglio lug julho",
            "august aout agosto ago augustus",
            "september sept septembre septiembre settembre set setembro",
            "october oktober okt octobre octubre ottobre ott outubro out",
            "november novembre noviembre novembro",
            "december dezember dez decembre diciembre dic dicembre dezembro",
        ),
        1,
    )
    for name in (*names.split(), names[:3])
}
DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    r"(?P<a>\d{1,4}|[a-z]{3,10})(?:st|nd|rd|th|er)?(?P<by>[-/.]|\.? (?:of |de )?|年)"
    r"(?P<b>\d{1,2}|[a-z]{3,10})(?:st|nd|rd|th)?(?P<then>[-/.]|[.,]? (?:de )?|月)(?P<c>\d{1,4})日?"
    r"(?:(?:t|,? (?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?P<part>\.\d+)?)?"
    r" ?(?P<half>[ap]m)?)?",
    re.A,
)
#: In `for_each`, `{Due:iso}` enters 2026-12-03 or 1234.5. `dmy`, `mdy`, `point` and `comma` do the
#: same, and say how to read the cell. `text` enters it as written. A plain `{Due}` is refused if it
#: can be read in two ways.
FORMS = {"iso": "", "text": "", "dmy": "d", "mdy": "m", "point": ".", "comma": ","}
PLAIN = str.maketrans("−–’", "--'")


class Number(NamedTuple):
    by_mark: dict[str, int | float]
    """Its value if the decimal mark is a point, and if it is a comma: whichever fit."""
    unit: str


def number(text: str) -> Number | None:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(PLAIN)
    if not (found := NUMBER.fullmatch(text)):
        return None
    opened = bool(found["open"]) + (found["inner"] == "(")
    minuses = (found["sign"] == "-") + (found["inner"] == "-") + bool(found["after"]) + opened
    digits = found["digits"]
    if opened != bool(found["shut"]) + bool(found["close"]) or minuses > 1 or is_code(digits):
        return None
    if found["sign"] == "+" and len(digits) > 7 and not re.search("[.,]", digits):
        return None  # a telephone number
    if found["exponent"] and digits.isdigit() and found["exponent"][1].isdigit():
        return None  # as likely a code, such as 12E3
    by_mark: dict[str, int | float] = {}
    for mark, shape in DIGITS.items():
        if fit := shape.fullmatch(digits):
            plain = digits.replace(fit["by"] or " ", "").replace(mark, ".")
            value = float(plain + (found["exponent"] or ""))
            if found["symbol"] == "%":
                value = float(f"{value / 100:.15g}")
            elif plain.isdigit() and not found["exponent"]:
                value = int(plain) if len(plain) <= MOST_DIGITS else value
            by_mark[mark] = -value if minuses else value
    unit = found["currency"] or found["symbol"] or found["unit"] or ""
    return Number(by_mark, unit) if by_mark else None


def is_code(text: str) -> bool:
    """Digits that a number would not keep: with a leading zero, or too many."""
    return text.isdigit() and len(text) > 1 and (text[0] == "0" or len(text) > MOST_DIGITS)


@lru_cache(maxsize=8192)
def date(text: str) -> dict[str, str]:
    """In ISO form, if the day comes first ("d") and if the month does ("m"): whichever fit."""
    if not text.isascii():
        text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    if not (found := DATE.fullmatch(text.lower())):
        return {}
    a, b, c, by = found.group("a", "b", "c", "by")
    if a.isdigit() and b.isdigit() and (" " in by or (by != found["then"] and by != "年")):
        return {}
    if len(a) == 4 and a.isdigit():
        orders = dict.fromkeys("dm", (a, b, c))
    elif not a.isdigit() or not b.isdigit():
        orders = dict.fromkeys("dm", (c, b, a) if a.isdigit() else (c, a, b))
    elif by == ".":
        orders = dict.fromkeys("dm", (c, b, a)) if len(c) == 4 or len(a + b) == 4 else {}
    else:
        orders = {"d": (c, b, a), "m": (c, a, b)} if by == "/" or len(c) == 4 else {}
    return {order: iso for order, parts in orders.items() if (iso := _iso(*parts, found))}


def _iso(year: str, month: str, day: str, time: re.Match[str]) -> str:
    hour = int(time["hour"] or 0)
    if time["half"]:
        hour = hour % 12 + 12 * (time["half"] == "pm")
    century = {2: 1900 if year >= "69" else 2000, 4: 0}.get(len(year))
    if century is None or not day.isdigit():
        return ""
    try:
        moment = datetime.datetime(
            century + int(year),
            int(month) if month.isdigit() else MONTHS.get(month, 0),
            int(day),
            hour,
            int(time["minute"] or 0),
            int(time["second"] or 0),
            int((time["part"] or ".")[1:7].ljust(6, "0")),
        )
    except ValueError:
        return ""
    return moment.isoformat(" ").removesuffix(" 00:00:00") if moment.year > 1500 else ""


def numbers_in(cell: Cell) -> list[int | float]:
    """What a cell could be worth, the likelier first."""
    if type(cell) is str:
        found = number(cell.strip())
        return list(found.by_mark.values()) if found else []
    return [cell] if type(cell) in (int, float) else []


def is_value(cell: Cell) -> bool:
    """A number, a code of digits or a date: anything but words."""
    if type(cell) is not str:
        return cell is not None
    text = cell.strip()
    return text.isdigit() or number(text) is not None or bool(date(text))
