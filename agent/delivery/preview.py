"""An application's changes in words."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from longdesk.agent.delivery.applications import ApplyResult
from longdesk.agent.delivery.plan import Change, Remark
from longdesk.core.text import quoted

HARM_FIRST = ("delete", "edit", "move", "create")


def preview(result: ApplyResult, most: int) -> Iterator[str]:
    """At most so many lines of each kind, so that a thousand moves cannot hide one deletion."""
    for action in HARM_FIRST:
        changes = [change for change in result.changes if change.action == action]
        yield from (f"  {action:7}{_paths(change)}" for change in changes[:most])
        if len(changes) > most:
            yield f"  {action:7}and {len(changes) - most:,} more"
    yield from _remarks("Not applied:", result.left_out, most)
    yield from _remarks("Conflicts:", result.conflicts, most)
    counts: Counter[str] = Counter(change.action for change in result.changes)
    counted = [f"{counts[action]:,} to {action}" for action in HARM_FIRST if counts[action]]
    yield f"In all: {', '.join(counted) or 'nothing to change'}."


def _remarks(title: str, remarks: Sequence[Remark], most: int) -> Iterator[str]:
    if remarks:
        yield title
    yield from (f"  {quoted(each.path)}: {quoted(each.reason)}" for each in remarks[:most])
    if len(remarks) > most:
        yield f"  and {len(remarks) - most:,} more"


def _paths(change: Change) -> str:
    folder = (change.before if change.action == "delete" else change.after).kind == "folder"
    paths = filter(None, (change.old_path, change.path + os.sep * folder))
    return " -> ".join(map(quoted, paths))
