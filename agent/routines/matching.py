"""Which of this run's inputs takes the place of each of the routine's."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath
from typing import TypeVar

from longdesk.agent.delivery.inputs import named_inputs
from longdesk.agent.routines.routine import Input
from longdesk.agent.routines.survey import MOST_FILES, contents, files_in, suffix_of
from longdesk.core.errors import UsageError
from longdesk.core.secrets import Secrets
from longdesk.core.text import one_line

AnyPath = TypeVar("AnyPath", bound=PurePath)

Columns = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Offered:
    name: str
    """On the desktop."""
    kind: str
    suffixes: tuple[str, ...]
    columns: Columns


def offered(paths: Sequence[Path], secrets: Secrets) -> list[Offered]:
    named = named_inputs(paths)
    files = {name: files_in(path) if path.is_dir() else [path] for name, path in named.items()}
    sample = [file for each in files.values() for file in sampled(each)]
    read = dict(zip(sample, contents(sample, secrets, whole=False), strict=True))
    return [
        Offered(
            name,
            "folder" if path.is_dir() else "file",
            tuple(sorted({suffix_of(file.name) for file in files[name]})),
            tuple({tuple(t): 0 for file in sampled(files[name]) for t in read[file].columns}),
        )
        for name, path in named.items()
    ]


def sampled(files: Sequence[AnyPath]) -> list[AnyPath]:
    """Of a large folder, some of each format."""
    by_suffix: dict[str, list[AnyPath]] = {}
    for file in files:
        by_suffix.setdefault(suffix_of(file.name), []).append(file)
    return [file for each in by_suffix.values() for file in each[:MOST_FILES]]


def described(name: str, wanted: Input) -> str:
    formats = " or ".join(filter(None, wanted.suffixes))
    if wanted.kind == "folder":
        what = f"a folder of {formats} files" if formats else "a folder"
    else:
        what = f"one or more {formats} files" if wanted.many else f"a {formats} file"
    tables = "; ".join(", ".join(table) for table in wanted.columns)
    return " ".join(f"{name}, {what}{f' with the columns {tables}' * bool(tables)}".split())


def match(wanted: Mapping[str, Input], given: Sequence[Offered]) -> dict[str, list[Offered]]:
    """By kind, format and columns, then by a lasting part of the name, and last by order."""
    needs = "; ".join(one_line(described(*each), 200) for each in wanted.items()) or "no input"
    matched: dict[str, list[Offered]] = {}
    left = list(given)
    for fits in (_is_the_same, _has_its_columns, _has_its_format, _is_its_kind):
        for _ in range(2):  # One that is settled can settle another.
            for name in [name for name in wanted if name not in matched]:
                found = [each for each in left if fits(wanted[name], each)]
                rivals = [
                    other
                    for other in wanted
                    if other not in matched and any(fits(wanted[other], each) for each in found)
                ]
                if chosen := _choose(name, rivals, found, wanted):
                    matched[name], left = chosen, [each for each in left if each not in chosen]
    for name in [name for name in matched if wanted[name].many]:
        more = [each for each in left if _has_its_format(wanted[name], each)]
        matched[name], left = matched[name] + more, [each for each in left if each not in more]
    missing, names = [name for name in wanted if name not in matched], _listed(left)
    if missing and left:
        raise UsageError(
            f"It is doubtful which of {names} stands for {' and which for '.join(missing)}. "
            f"The routine takes, in this order: {needs}."
        )
    if missing or left:
        problem = f"No --input stands for {', '.join(missing)}" if missing else ""
        raise UsageError(f"{problem or f'There is no use for {names}'}. The routine takes {needs}.")
    return {name: matched[name] for name in wanted}


def _listed(inputs: Sequence[Offered]) -> str:
    return ", ".join(repr(each.name) for each in inputs[:8])


def _choose(
    name: str, rivals: list[str], found: list[Offered], wanted: Mapping[str, Input]
) -> list[Offered]:
    if not found or (rivals == [name] and (len(found) == 1 or wanted[name].many)):
        return found
    hints = {other: set(_words(wanted[other].hint)) for other in rivals}

    def named_for(each: Offered) -> list[str]:
        words, shared = (
            set(_words(PurePosixPath(each.name).stem)),
            set.intersection(*hints.values()),
        )
        return [o for o in rivals if (hints[o] - (shared if len(rivals) > 1 else set())) & words]

    if len(own := [each for each in found if named_for(each) == [name]]) == 1:
        return own
    alike = len({(wanted[each].suffixes, wanted[each].columns) for each in rivals}) == 1
    if alike and len(found) == len(rivals) and not any(map(named_for, found)):
        return [found[rivals.index(name)]]
    return []


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", name.casefold())


def _is_its_kind(wanted: Input, given: Offered) -> bool:
    return wanted.kind == given.kind


def _has_its_format(wanted: Input, given: Offered) -> bool:
    shared = not wanted.suffixes or not set(wanted.suffixes).isdisjoint(given.suffixes)
    return _is_its_kind(wanted, given) and shared


def _has_its_columns(wanted: Input, given: Offered) -> bool:
    """Most of them."""
    old, new = ({name for table in each.columns for name in table} for each in (wanted, given))
    return _is_its_kind(wanted, given) and len(old & new) * 2 > len(old)


def _is_the_same(wanted: Input, given: Offered) -> bool:
    return _has_its_format(wanted, given) and not any(differences(wanted, given, ordered=True))


def differences(wanted: Input, given: Offered, *, ordered: bool) -> Iterator[str]:
    """What the steps were not made for."""
    if wanted.suffixes and (others := sorted(set(given.suffixes) - set(wanted.suffixes))):
        yield f"{given.name} has another format ({', '.join(others)})"
    if not wanted.columns:
        return
    old, new = ([name for table in each.columns for name in table] for each in (wanted, given))
    for what, names in ("lacks the", set(old) - set(new)), ("has the new", set(new) - set(old)):
        if names:
            yield f"{given.name} {what} columns {one_line(', '.join(sorted(names)), 300)}"
    if set(old) == set(new) and ordered and set(wanted.columns) != set(given.columns):
        yield f"{given.name} has its columns in another order"
