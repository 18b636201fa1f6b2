"""Says what has changed on the desktop since the executor was last told."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from longdesk.core.text import first_of, in_quotes
from longdesk.executors.gui.front import Scene
from longdesk.executors.gui.listing import Listing, says_something, successors
from longdesk.vm.computer.controls.surface import Control, View

MOST_VIEWS = 8
MOST_NAMED = 4
POPUP = 6
"""The last new controls of a page, which is where most pages put a dialog and its buttons."""
IN_ROW = " | "
"""Stands between the words of a row or card by which a control is placed."""
MENU = 20
"""So few new controls are listed whole, since a menu may share entries with the one before it."""
ROOM, ROOM_BESIDE_PICTURE = 1800, 700
"""In characters. A screenshot costs as much as 5,000 of them."""
CROWD = 120
"""So many new controls are shown better by a picture than by the first of them."""


@dataclass(frozen=True)
class News:
    text: str
    changed: bool
    """Also true of values that `fill` has already reported, and that the text leaves out."""
    crowded: bool
    unforeseen: bool
    """A dialog waits, or the app has refused something."""


def difference(before: View, after: View) -> tuple[list[Control], list[Control]]:
    """What is new or changed, and what is gone. One drawn again as it was is neither."""
    if before.controls is after.controls:
        return [], []
    old, new = before.by_id, after.by_id
    came = [control for control in after.controls if old.get(control.id) != control]
    left = [control for control in before.controls if new.get(control.id) != control]
    ids = {control.id for control in came}
    gone = [control for control in _without_twins(left, came) if control.id not in ids]
    fresh = _without_twins(came, left)
    is_menu = gone and len(came) <= MENU and any(control.id not in old for control in fresh)
    return came if is_menu else fresh, gone


def _without_twins(controls: Sequence[Control], others: Sequence[Control]) -> list[Control]:
    twins, rest = Counter(other[1:] for other in others), []
    for control in controls:
        twins[control[1:]] -= 1
        if twins[control[1:]] < 0:
            rest.append(control)
    return rest


class Changes:
    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self._last = Scene(View("", "", ()))
        self._seen = self._last.view
        self._told: dict[str, View] = {}
        self._drawn_anew = ""
        """The page of which that has been said."""
        self._filled: dict[str, str] = {}
        self._messages: dict[str, Control] = {}
        """Those that showed at any time in this turn, which a later action may have cleared."""

    def notice(self, scene: Scene) -> None:
        self._messages |= {message.name: message for message in scene.view.messages}
        # A bare "Delete" that is drawn anew may be another record's. One in a row names its own.
        redrawn, self._seen = successors(self._seen, scene.view), scene.view
        self._listing.pass_on({id: it for id, it in redrawn.items() if IN_ROW in it.within})

    def filled(self, control: Control, value: str) -> None:
        self._filled[control.id] = value

    def tell(self, scene: Scene, room: int = ROOM) -> News:
        last, view = self._last, scene.view
        same_window = last.window and scene.window and last.window.id == scene.window.id
        # A new page mostly repeats the last one's menus, which need not be listed again.
        before = self._told.get(view.key) or (last.view if same_window else View("", "", ()))
        came, gone = difference(before, view)
        untold = [
            control for control in came if self._is_news(control, before.by_id.get(control.id))
        ]
        if crowded := len(untold) > CROWD:
            room = min(room, ROOM_BESIDE_PICTURE)
        passed = self._passed(last.view, view)
        lines = [*self._windows(scene), *(f"Meanwhile: {self._listing.line(c)}" for c in passed)]
        lines += self._heading(scene, before)
        same_page = (view.key, view.address) == (before.key, before.address)
        lines += self._listing.lines(untold, view, room - sum(map(len, lines)), POPUP * same_page)
        if same_page:
            lines += self._gone(gone)
        elif view.key == before.key and not (came or gone or view.drawn):
            lines.append("Only the address has changed. If more should have, F5 loads it anew.")
        lines += self._lapsed(before, view, came, gone)
        if not view.complete and view.key not in self._told:
            lines.append("[it has more controls than could be read]")
        refused = any("invalid" in control.states for control in (*came, *passed))
        self._remember(scene)
        return News(
            "\n".join(lines) if room else "", bool(lines or came), crowded, refused or view.asks
        )

    def _is_news(self, control: Control, earlier: Control | None) -> bool:
        if earlier is None:
            return says_something(control)
        if self._filled.get(control.id) == control.value and earlier.states == control.states:
            return False
        moved_only = earlier._replace(within=control.within) == control
        return not moved_only and (says_something(control) or says_something(earlier))

    def _passed(self, *shown: View) -> list[Control]:
        known = {c.name for view in shown for c in view.messages}
        return [c for name, c in self._messages.items() if name not in known][-MOST_NAMED:]

    def _windows(self, scene: Scene) -> Iterator[str]:
        """Apart from the one in front, of which the heading speaks."""
        if not self._told:
            return
        old, new = ({each.id: each for each in s.windows} for s in (self._last, scene))
        for word, these, those in ("Closed", old, new), ("Also opened", new, old):
            titles = [w.title for id, w in these.items() if id not in those and w != scene.window]
            if titles:
                yield f"{word}: {', '.join(map(in_quotes, titles[:MOST_NAMED]))}."

    def _heading(self, scene: Scene, before: View) -> Iterator[str]:
        view, last = scene.view, self._last.view
        if (view.key, view.title, view.address) == (last.key, last.title, last.address):
            return
        kind = "Dialog" if view.asks else "Page" if view.address else "Window"
        at = f" at {in_quotes(view.address, 150)}" if view.address else ""
        back = " again" if view.key in self._told and view.key != last.key else ""
        heading = f"{kind} {in_quotes(view.title)}{at}{back}:" if scene.window else ""
        yield f"{heading} {scene.problem}".strip()

    def _gone(self, gone: Sequence[Control]) -> Iterator[str]:
        if names := [
            in_quotes(control.name, 40)
            for control in gone
            if control.name and says_something(control)
        ]:
            yield f"Gone: {first_of(names, MOST_NAMED)}."

    def _lapsed(
        self, before: View, view: View, came: Sequence[Control], gone: Sequence[Control]
    ) -> Iterator[str]:
        if before.key != view.key:
            if len(came) < len(view.controls):
                yield "The rest is as on the last page, by name."
            return
        known = {control.id for control in (*view.controls, *gone)}
        referred = [c.id in known for c in before.controls if self._listing.has_reference(c)]
        if referred.count(False) > referred.count(True) and view.key != self._drawn_anew:
            self._drawn_anew = view.key
            yield "It was drawn anew, so use names rather than earlier references."

    def _remember(self, scene: Scene) -> None:
        self._told.pop(scene.view.key, None)
        self._told = dict([*self._told.items(), (scene.view.key, scene.view)][-MOST_VIEWS:])
        self._last, self._filled, self._messages = scene, {}, {}
