"""Menus and lists that a page draws itself, and whose entries exist only once they are open."""

import time
from collections.abc import Callable, Iterable, Sequence

from longdesk.core.errors import ToolError
from longdesk.core.text import first_of, in_quotes
from longdesk.vm.computer.controls.names import named
from longdesk.vm.computer.controls.surface import FIELDS, PRESSED, Control
from longdesk.vm.computer.controls.web.page import Page

APPEAR_S = 1.5
"""Pages open menus and ask for hints on timers, which cannot be seen from outside."""
HOVER_S = 0.5
LISTED = 30


def listing(names: Iterable[str]) -> str:
    return first_of([in_quotes(name, 10_000) for name in dict.fromkeys(names)], LISTED) or "none"


def matching(wanted: str, among: Iterable[Control]) -> list[Control]:
    """Plain words count only where nothing that is made for clicking has the name."""
    alike = named(wanted, (one for one in among if one.role not in FIELDS), lambda one: one.name)
    return [one for one in alike if one.role in PRESSED or "clickable" in one.states] or alike


def await_new(
    page: Page,
    before: Sequence[Control],
    enough: Callable[[list[Control]], object],
    limit: float = APPEAR_S,
) -> list[Control]:
    """The controls that have appeared, once they are `enough` or the page has stood still."""
    known = {(one.id, one.name) for one in before}
    started = changed = time.monotonic()
    last = before
    while True:
        controls, now = page.view().controls, time.monotonic()
        new = [one for one in controls if (one.id, one.name) not in known]
        changed, last = changed if controls is last else now, controls
        if enough(new) or max(now - changed, (now - started) / 4) > limit * page.slowness:
            return new
        time.sleep(0.02)


def _open(page: Page, entry: Control, wanted: str) -> list[Control]:
    """Points first, since a click on an entry that opens under the pointer may follow a link."""
    before = page.view().controls
    if "expanded" in entry.states:
        return list(before[before.index(entry) + 1 :] if entry in before else before)
    page.act("acting.hover", entry)
    patience = 0 if entry.role == "button" else HOVER_S

    def is_open(new: list[Control]) -> bool:
        return bool(matching(wanted, new)) or any(one.role in PRESSED for one in new)

    if not is_open(new := await_new(page, before, is_open, patience)):
        page.act("acting.click", entry)
        new = await_new(page, before, lambda new: matching(wanted, new))
    # A menu that was open already shows nothing new.
    return new or [one for one in page.view().controls if one.role == "item"]


def follow(page: Page, path: Sequence[str]) -> None:
    offered = list(page.view().controls)
    opened: list[Control] = []
    for depth, name in enumerate(path):
        found = matching(name, offered)
        found = [one for one in found if one.role == "item"] or found
        if len(found) != 1 or "disabled" in found[0].states:
            _close(page, opened)
            trouble = (
                "is missing" if not found else "is there twice" if found[1:] else "is disabled"
            )
            entries = [one for one in offered if one.role in PRESSED or "clickable" in one.states]
            names = listing(one.name for one in entries or offered)
            raise ToolError(f"The entry {in_quotes(name)} {trouble}. The entries there: {names}.")
        if depth == len(path) - 1:
            page.act("acting.click", found[0])
        else:
            offered = _open(page, found[0], path[depth + 1])
            opened += [found[0], *offered[:1]]


def _close(page: Page, opened: list[Control]) -> None:
    """`opened` has each entry that was opened, and then the first that it showed."""
    for _ in opened[::2]:
        if len(opened) < 2 or all(one.id != opened[1].id for one in page.view().controls):
            return
        page.act("acting.escape", opened[0])
    if opened[1:] and any(one.id == opened[1].id for one in page.view().controls):
        page.act("acting.click", opened[0])
