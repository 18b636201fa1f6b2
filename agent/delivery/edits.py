"""Finds the files that the user has edited since the run last had them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from longdesk.agent.delivery.applications import left_by_applying
from longdesk.agent.delivery.entries import MISSING, Entry, entry_at
from longdesk.agent.delivery.inputs import Given, Inputs
from longdesk.agent.delivery.originals import Originals
from longdesk.agent.delivery.receipts import Receipts
from longdesk.core.files import any_length


class Edit(NamedTuple):
    path: str
    """On the guest."""
    replaces: str
    """The digest of the version that the user began from."""
    file: Path
    is_original: bool
    """Otherwise it is in the outputs."""


def find_edits(
    run_folder: Path, given: Sequence[Given], receipts: Receipts, outputs: Path
) -> Iterator[Edit]:
    """An original that the run has changed too is no edit but a conflict, which is `apply`'s."""
    inputs, applied = Inputs(given), left_by_applying(run_folder)
    originals = {each.copy: Originals(each, receipts) for each in given if each.origin}
    for path in dict.fromkeys([*receipts, *(x for each in given for x in each.guest_paths())]):
        holder, receipt = inputs.holding(path), receipts.get(path)
        as_given = holder.entry(path) if holder else MISSING
        if (ours := receipt.entry if receipt else as_given).kind != "file":
            continue
        copy = Path(any_length(outputs), receipt.place) if receipt and receipt.place else None
        in_outputs = _content(copy) if copy else ""
        if holder and holder.origin:
            original = Path(originals[holder.copy].place(path))
            known = max(
                (as_given, holder.manifest.packed_ns),
                applied.get(str(original), (MISSING, 0)),
                key=lambda each: each[1],
            )
            in_step = known[0].kind == "file" and known[0].content in (ours.content, in_outputs)
            if in_step and _content(original, known) not in ("", known[0].content, ours.content):
                yield Edit(path, ours.content, original, True)
                continue
        if copy and receipt and in_outputs not in ("", ours.content, receipt.replaces):
            yield Edit(path, ours.content, copy, False)


def _content(file: Path, *likely: tuple[Entry, int]) -> str:
    """Empty unless it is a file that can be read."""
    with suppress(OSError):
        if (found := entry_at(str(file), likely)).kind == "file":
            return found.content
    return ""
