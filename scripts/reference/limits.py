"""The constants that a `#:` comment marks as of use to a reader."""

from itertools import groupby

from scripts.reference.markdown import Blocks, code, prose, table
from scripts.reference.notes import Constant, marked_constants
from scripts.reference.settings import is_variable

TIMES = {"day": 86_400, "hour": 3600, "minute": 60}
SIZES = {"GiB": 2**30, "GB": 10**9, "MiB": 2**20, "MB": 10**6, "KiB": 2**10}


def page() -> Blocks:
    yield "These are fixed in the code. The limits that you can change are [settings](settings.md)."
    limits = sorted((it for it in marked_constants() if not is_variable(it)), key=_part)
    for part, constants in groupby(limits, _part):
        yield f"## {part}"
        yield table(["Meaning", "Value", "In the code"], map(_row, constants))


def _part(constant: Constant) -> str:
    return "/".join(constant.file.parent.parts[:2])


def _row(constant: Constant) -> list[str]:
    link = f"[{code(constant.name)}](../../{constant.file.as_posix()})"
    return [prose(constant.note), _in_words(constant.name, constant.value), link]


def _in_words(name: str, value: object) -> str:
    if isinstance(value, set | frozenset):
        return code(*sorted(value))
    if isinstance(value, tuple | list | dict):
        return code(*value)
    if not isinstance(value, int | float):
        return code(value)
    if name.endswith("_S"):
        unit = next((it for it, size in TIMES.items() if value and not value % size), "second")
        count = value / TIMES.get(unit, 1)
        return f"{count:g} {unit}{'s' * (count != 1)}"
    if "BYTES" in name:
        unit = next((it for it, size in SIZES.items() if value and not value % size), "bytes")
        return f"{int(value) // SIZES.get(unit, 1):,} {unit}"
    return f"{value:,}"
