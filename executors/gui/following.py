"""Holds a routine's steps to their bearings: finds their controls, and checks before and after."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from longdesk.core.bearings import Aim, Bearings, Place
from longdesk.core.errors import ToolError
from longdesk.core.text import in_quotes
from longdesk.executors.gui.front import Front, Scene
from longdesk.executors.gui.listing import REFERENCE, Listing
from longdesk.executors.gui.logbook import has_new_message, objection, place_of
from longdesk.executors.gui.pixels import CLICKS
from longdesk.executors.gui.targets import Target
from longdesk.executors.gui.tracker import ScreenTracker
from longdesk.executors.gui.words import NothingDone, Words
from longdesk.vm.computer.controls.names import plain
from longdesk.vm.computer.controls.surface import PRESSED, Control, View

Arguments = dict[str, Any]
PATIENCE_S = 10.0
"""For a slow page. Only a replay that is about to be handed over waits it out."""
ANYWHERE = ("open", "focus_window", "close_window", "wait", "for_each")
"""These do not depend on what is in front."""
BLIND = ("type", "key", "hold_key")
"""These go to whatever has the focus, so the order of the fields matters."""
ENTERING = {"fill", *BLIND}
POINTS = {
    **dict.fromkeys([*CLICKS, "mouse_move", "scroll"], ("coordinate",)),
    "left_click_drag": ("start_coordinate", "coordinate"),
}
CLICKED_WHOLE = (PRESSED - {"cell", "row"}) | {"checkbox", "radio", "switch"}


def fits(pattern: str, text: str) -> bool:
    """Without backtracking, since a routine may be a stranger's."""
    first, *rest = pattern.split("*")
    if not rest:
        return text == first
    at = len(first) if text.startswith(first) else -1
    for part in rest[:-1]:
        if at < 0 or (at := text.find(part, at)) < 0:
            return False
        at += len(part)
    return at >= 0 and text[at:].endswith(rest[-1])


def checks_its_place(tool: str, expect: Bearings) -> bool:
    """Whether a step finds out for itself if the one before it has ended in the wrong place."""
    return tool == "wait" or bool(tool and tool not in ANYWHERE and expect.before)


def _unlike(expected: Place, found: Place) -> Iterator[str]:
    title = in_quotes(found.title)
    if found.dialog and not expected.dialog:
        yield f"the dialog {title} has come up"
    elif expected.dialog and not found.dialog:
        yield f"the dialog {in_quotes(expected.title)} has not come up"
    # A page is known by its address, since one browser has several names.
    if expected.app.casefold() not in ("", found.app.casefold()) and not expected.address:
        yield f"{title} is in front, and is no window of {in_quotes(expected.app)}"
    if expected.title and not fits(expected.title, found.title):
        yield f"{title} is in front, where {in_quotes(expected.title)} was expected"
    if expected.address and not fits(expected.address, found.address):
        yield f"the address is {in_quotes(found.address)}, not {in_quotes(expected.address)}"


def _other_fields(expected: Sequence[str], found: Sequence[str], *, ordered: bool) -> Iterator[str]:
    new = [
        name for name in found if not any(fits(_plain_pattern(it), plain(name)) for it in expected)
    ]
    if expected and new:
        yield f"there is a new field, {in_quotes(new[0])}"
    elif expected and ordered:
        pairs = zip(map(_plain_pattern, expected), map(plain, found), strict=False)
        if len(expected) != len(found) or not all(fits(*pair) for pair in pairs):
            yield f"the fields are now {', '.join(map(in_quotes, found[:12]))}, in that order"


def _plain_pattern(pattern: str) -> str:
    """A label's trimmings go, and the stars at its ends stay."""
    core = plain(pattern)
    return "*" * pattern.lstrip().startswith("*") + core + "*" * pattern.rstrip(" :").endswith("*")


def _meant(aim: Aim, view: View) -> list[Control]:
    alike = [c for c in view.controls if c.role == aim.role and plain(c.name) == plain(aim.name)]
    return [c for c in alike if plain(c.within) == plain(aim.within)] if aim.within else alike


def _as_target(aim: Aim, words: Words) -> str:
    if not aim.name:
        raise NothingDone("the control that it was recorded on has no name")
    target = f"{aim.role} {aim.name}" + f" in {aim.within}" * bool(aim.within)
    return target if words.cells is None else re.sub(r"[{}]", r"\g<0>\g<0>", target)


class Follower:
    """Raises `NothingDone` for a surprise before a step, and `ToolError` for one after it."""

    def __init__(self, front: Front, tracker: ScreenTracker, listing: Listing) -> None:
        self._front, self._tracker, self._listing = front, tracker, listing
        self._before: Scene | None = None
        self._tool = ""
        self.patience = PATIENCE_S

    def ready(
        self, tool: str, arguments: Arguments, expect: Bearings, words: Words
    ) -> tuple[str, Arguments] | None:
        """The call that does now what the recorded one meant. None if nothing need be done."""
        self._tracker.settle()
        # A list's own fields come and go with its rows, and matter to no step that only passes.
        in_a_form = ENTERING & {tool, self._tool}
        aims, self._tool = expect.aims, tool
        if tool == "left_click" and not arguments.get("text") and _is_clicked_whole(aims):
            tool, arguments = "click", {}
        arguments = self._by_name(tool, arguments, expect, words)

        def unlike(scene: Scene) -> Iterator[str]:
            if (expected := expect.before) and tool not in ANYWHERE:
                yield from _unlike(expected, found := place_of(scene))
                if in_a_form:
                    yield from _other_fields(expected.fields, found.fields, ordered=tool in BLIND)
            yield from self._lacking(tool, arguments, aims, words, scene.view)

        self._before = scene = self._await(unlike, NothingDone)
        if tool in ("left_mouse_down", "left_mouse_up"):
            raise NothingDone("holding the button is tied to no control")
        if tool not in POINTS:
            return tool, arguments
        try:
            if len(aims) != len(POINTS[tool]):
                raise NothingDone("no control is known to have been under the pointer")
            points = [self._point(aim, scene) for aim in aims]
        except NothingDone:
            if tool in (
                "scroll",
                "mouse_move",
            ):  # A later step that needs it will miss its control.
                return None
            raise
        return tool, arguments | dict(zip(POINTS[tool], points, strict=True))

    def outcome(self, expect: Bearings, *, placed: bool) -> None:
        """`placed` also checks where it ended, which is otherwise left to the next step."""
        assert self._before
        self._tracker.settle()
        before = self._before.view

        def unlike(scene: Scene) -> Iterator[str]:
            if not expect.objects and (said := objection(before, scene.view)):
                raise ToolError(said)
            if placed and expect.after:
                yield from _unlike(expect.after, place_of(scene))
            if expect.message and not has_new_message(before, scene.view):
                yield "the app has not answered with a message, as it did when this was recorded"

        self._await(unlike, ToolError)

    def _await(self, unlike: Callable[[Scene], Iterator[str]], error: type[ToolError]) -> Scene:
        found: list[str | None] = []

        def is_right(scene: Scene) -> bool:
            found.append(next(unlike(scene), None))
            return found[-1] is None

        if self._tool in BLIND and is_right(scene := self._front.glance()):
            return scene
        scene = self._front.wait_for(is_right, self.patience, from_now=True)
        if found[-1] is not None:
            raise error(found[-1])
        return scene

    def _by_name(
        self, tool: str, arguments: Arguments, expect: Bearings, words: Words
    ) -> Arguments:
        """References and windows' ids meant something only in the episode that gave them."""

        def target(given: object, at: int) -> object:
            if given and not REFERENCE.fullmatch(str(given).strip()):
                return given
            return _as_target(expect.aims[at] if at < len(expect.aims) else Aim(), words)

        if tool == "click":
            return {"target": target(arguments.get("target"), 0)}
        if tool == "fill":
            fields = enumerate(arguments["fields"])
            return {"fields": [it | {"target": target(it.get("target"), at)} for at, it in fields]}
        window = str(arguments.get("window") or 0)
        if tool in ("focus_window", "close_window") and window.isdigit():
            return arguments | {"window": self._window(expect.after, tool)}
        return arguments

    def _window(self, place: Place | None, tool: str) -> int:
        windows = self._front.look().windows if place and tool == "focus_window" else ()
        found = [
            window
            for window in windows
            if place and place.app == window.app and fits(f"{place.title}*", window.title)
        ]
        if len(found) != 1:
            raise NothingDone("it is not known which window is meant")
        return found[0].id

    def _lacking(
        self, tool: str, arguments: Arguments, aims: Sequence[Aim], words: Words, view: View
    ) -> Iterator[str]:
        if tool in ("click", "fill"):
            first = arguments["fields"][0] if tool == "fill" else arguments
            value = words.name(str(first.get("value", ""))) if tool == "fill" else None
            target = Target(str(first["target"]), words, self._listing, value)
            found, name = target.among(view), in_quotes(words.name(target.template))
            if len(found) != 1:
                title = in_quotes(view.title)
                yield f"{name} fits {len(found) or 'none'} of the controls in {title}"
            elif tool == "click" and aims and aims[0].role not in ("", found[0].role):
                yield f"{name} is now a {found[0].role}, and was a {aims[0].role}"
        elif tool in POINTS and tool not in ("scroll", "mouse_move"):
            for aim in aims:
                if aim.role and (count := len(_meant(aim, view))) != 1:
                    yield f"{aim.role} {in_quotes(aim.name)} fits {count or 'none'} of the controls"

    def _point(self, aim: Aim, scene: Scene) -> list[int]:
        if not (aim.role and scene.surface):
            raise NothingDone("no control was under the pointer when it was recorded")
        box = None
        with suppress(ToolError, ValueError):
            (box,) = scene.surface.boxes(_meant(aim, scene.view))
        if box is None:
            raise NothingDone(f"the {aim.role} {in_quotes(aim.name)} is out of view")
        (left, top, width, height), (across, down) = box, aim.spot or (0.5, 0.5)
        # Clear of the edges, which a smaller picture's coarser points could cross.
        x = left + min(max(across * width, min(3, width / 2)), max(width - 4, width / 2))
        y = top + min(max(down * height, min(3, height / 2)), max(height - 4, height / 2))
        under = scene.surface.at(point := (int(x), int(y)))
        if under is None or under[0].id != _meant(aim, scene.view)[0].id:
            raise NothingDone(f"the {aim.role} {in_quotes(aim.name)} is covered")
        return list(self._tracker.view.from_screen(point))


def _is_clicked_whole(aims: Sequence[Aim]) -> bool:
    return len(aims) == 1 and aims[0].role in CLICKED_WHOLE and bool(aims[0].name)
