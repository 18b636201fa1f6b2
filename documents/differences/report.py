"""Fits findings into a room: every headline first, and then as many details as fit."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import accumulate, groupby, islice

from longdesk.core.secrets import Secrets
from longdesk.documents.document import some_of
from longdesk.documents.excerpt import shortened, visible
from longdesk.documents.looks import ON, Change

EXAMPLES = 4
"""Of each finding, once they cannot all be shown whole."""
MAX_DETAIL = 240
MAX_HEADLINE = 400


class Rank(IntEnum):
    """What is most likely damage stands first."""

    LOST = 0
    CHANGED = 1
    ADDED = 2
    FORMATTING = 3
    RESULTS = 4


@dataclass(frozen=True)
class Finding:
    rank: Rank
    where: str
    what: str
    size: int = 1
    details: Iterable[str] = ()
    """Read once, and only as far as there is room."""

    @property
    def headline(self) -> str:
        return f"{self.where} {self.what}".strip()


def restyled(found: Iterable[Change]) -> str:
    def one(name: str, was: str, now: str) -> str:
        if {was, now} == {ON, ""}:
            return f"{name} {'on' if now else 'off'}"
        if "(" in was + now and len(was + now) > 60 and name != "number format":
            return f"{name} {'changed' if was and now else 'set' if now else 'removed'}"
        return f"{name} {was or 'none'} → {now or 'none'}" if was else f"{name} {now}"

    return ", ".join(one(*change) for change in found)


def report(findings: Iterable[Finding], room: int, secrets: Secrets) -> list[str]:
    ordered = sorted(findings, key=lambda finding: (finding.rank, finding.size))
    details: list[list[str]] = []
    left = room
    for finding in ordered:
        details.append([])
        left -= len(finding.headline) + 3
        for detail in finding.details:
            details[-1].append(detail)
            left -= len(detail) + 2
            if left < 0 and len(details[-1]) > EXAMPLES:
                break
    if left >= 0:
        lines = [
            visible(secrets.hide(_line(finding.headline, each)))
            for finding, each in zip(ordered, details, strict=True)
        ]
        if _size(lines) <= room:
            return lines
    ordered = [replace(one, details=each) for one, each in zip(ordered, details, strict=True)]
    return _abridged(ordered, room, secrets)


def _line(headline: str, details: Sequence[str]) -> str:
    return f"- {headline}{': ' * bool(details)}{'; '.join(details)}"


def _size(lines: Iterable[str]) -> int:
    return sum(len(line) + 1 for line in lines)


def _abridged(findings: list[Finding], room: int, secrets: Secrets) -> list[str]:
    def headlines(found: list[Finding], width: int) -> list[str]:
        return [shortened(secrets.hide(each.headline), width) for each in found]

    def fits(found: list[Finding], width: int) -> bool:
        return _size(headlines(found, width)) + 5 * len(found) <= room

    if not fits(findings, MAX_HEADLINE):
        findings = list(_merged(findings))
    width = next((width for width in (MAX_HEADLINE, 200) if fits(findings, width)), 100)
    heads, closing = headlines(findings, width), []
    if not fits(findings, width):
        used = accumulate(len(head) + 6 for head in heads)
        kept = max(1, sum(size <= room - 100 for size in used))
        kinds = ", ".join(dict.fromkeys(each.rank.name.lower() for each in findings[kept:]))
        closing = [f"[{len(findings) - kept:,} more findings have no room here: {kinds}]"]
        findings, heads = findings[:kept], heads[:kept]
    left = room - _size(heads + closing) - 5 * len(heads)
    offered = [list(islice(finding.details, EXAMPLES + 1)) for finding in findings]
    shown: list[list[str]] = [[] for _ in findings]
    for turn in range(EXAMPLES):
        for each, chosen in zip(offered, shown, strict=True):
            if len(chosen) == turn < len(each) and left > 40:
                chosen.append(shortened(secrets.hide(each[turn]), min(MAX_DETAIL, left - 2)))
                left -= len(chosen[-1]) + 2
    return [
        _line(head, chosen + ["…"] * (len(chosen) < len(each)))
        for head, chosen, each in zip(heads, shown, offered, strict=True)
    ] + closing


def _merged(findings: list[Finding]) -> Iterator[Finding]:
    """The same thing in many places is one finding, so that a rare thing keeps its line."""
    merged = []
    by_kind = sorted(findings, key=lambda finding: (finding.rank, finding.what))
    for (rank, what), group in groupby(by_kind, lambda finding: (finding.rank, finding.what)):
        same = list(group)
        where = some_of([finding.where for finding in same], 5)
        details = (detail for finding in same for detail in islice(finding.details, 1))
        size = sum(finding.size for finding in same)
        merged.append(same[0] if len(same) == 1 else Finding(rank, where, what, size, details))
    # Ranks take turns, so that a flood in one does not push out the others.
    merged.sort(key=lambda finding: (finding.rank, finding.size))
    turns = [
        (turn, finding)
        for _, group in groupby(merged, lambda finding: finding.rank)
        for turn, finding in enumerate(group)
    ]
    return (finding for _, finding in sorted(turns, key=lambda each: each[0] // 3))
