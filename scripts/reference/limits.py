"""The constants that a `#:` comment marks as of use to a reader."""

from scripts.reference.markdown import Blocks, code, prose, table
from scripts.reference.notes import Constant, marked_constants
from scripts.reference.settings import is_variable

TIMES = {"day": 86_400, "hour": 3600, "minute": 60}
SIZES = {"GiB": 2**30, "GB": 10**9, "MiB": 2**20, "MB": 10**6, "KiB": 2**10}
SUBJECTS = {
    "Runs": ("agent", "core"),
    "Models": ("agent/backends",),
    "Machines": ("vm",),
    "The roles' tools": ("executors", "auditors"),
    "Reading files": ("documents", "core/query.py"),
    "The daemon and the dashboard": ("agent/daemon",),
    "Routines, schedules and notices": ("agent/routines", "agent/loop/replay", "agent/notices"),
    "Jobs": ("agent/jobs",),
}
"""A constant goes under the longest path that holds its file."""


def page() -> Blocks:
    yield "These are fixed in the code. The limits that you can change are [settings](settings.md)."
    limits = [it for it in marked_constants() if not is_variable(it)]
    for subject in SUBJECTS:
        yield f"## {subject}"
        rows = (_row(it) for it in limits if _subject(it) == subject)
        yield table(["Meaning", "Value", "In the code"], rows)


def _subject(constant: Constant) -> str:
    by_path = {path: subject for subject, paths in SUBJECTS.items() for path in paths}
    return by_path[max(filter(constant.file.is_relative_to, by_path), key=len)]


def _row(constant: Constant) -> list[str]:
    link = f"[{code(constant.name)}](../../{constant.file.as_posix()})"
    return [prose(constant.note), _in_words(constant), link]


def _in_words(constant: Constant) -> str:
    name, value = constant.name, constant.value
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
    if "BYTES" in name or constant.note.startswith("Bytes"):
        unit = next((it for it, size in SIZES.items() if value and not value % size), "bytes")
        return f"{int(value) // SIZES.get(unit, 1):,} {unit}"
    return f"{value:,}"
