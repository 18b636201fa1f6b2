"""Dates and times as HTML writes them, whatever the locale shows.

Such as 2027-03-04, 14:30, 2027-03-04T14:30, 2027-03 or 2027-W09.
"""

import re
from datetime import date, time

FORM = re.compile(
    r"(?:(?P<year>\d{4})-(?:W(?P<week>\d\d)|(?P<month>\d\d)(?:-(?P<day>\d\d))?))?(?:^|$|[T ])"
    r"(?:(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.(?P<millisecond>\d{3}))?)?)?"
)
FORMS = "a real date or time, as in 2027-03-04, 14:30, 2027-03-04T14:30, 2027-03 or 2027-W09"


def read(text: str) -> dict[str, int] | None:
    """Its parts, by the names of a field's segments. None if there is no such date or time."""
    if not (match := FORM.fullmatch(text)):
        return None
    found = {key: int(part) for key, part in match.groupdict().items() if part}
    try:
        date(*(found.get(key, 1) for key in ("year", "month", "day")))
        time(found.get("hour", 0), found.get("minute", 0), found.get("second", 0))
    except ValueError:
        return None
    return found


def same(shown: str, wanted: dict[str, int]) -> bool:
    held = read(shown) or {}
    return bool(held) == bool(wanted) and all(
        held.get(key, 0) == wanted.get(key, 0) for key in {*held, *wanted}
    )
