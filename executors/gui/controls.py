"""Acting on controls by their names."""

import re
from typing import Any

from longdesk.core.errors import ToolError
from longdesk.core.secrets.sites import Bound
from longdesk.core.text import in_quotes
from longdesk.executors.gui import params
from longdesk.executors.gui.actions import Action
from longdesk.executors.gui.changes import Changes
from longdesk.executors.gui.front import Front, Scene
from longdesk.executors.gui.listing import Listing, successors
from longdesk.executors.gui.logbook import Logbook
from longdesk.executors.gui.targets import Target
from longdesk.executors.gui.words import NothingDone, Value, Words
from longdesk.vm.computer.controls.names import plain
from longdesk.vm.computer.controls.surface import Control, Surface, View

CLICK = 'Click a control, also one out of view. "OK" or "Cancel" answers a page\'s confirm.'
FILL = "Fill in fields, in order, and read each back."
MENU = 'Choose from the menus, as in "File > Save As".'


def surface_of(scene: Scene) -> Surface:
    if scene.surface is None:
        raise NothingDone(scene.problem)
    return scene.surface


def _for(control: Control, value: str) -> str:
    is_its_label = control.role == "radio" and plain(value) == plain(control.name) != "false"
    return "true" if is_its_label else value


class Controls:
    def __init__(self, front: Front, listing: Listing, changes: Changes, logbook: Logbook) -> None:
        self._logbook = logbook
        self._front, self._listing, self._changes = front, listing, changes

    def actions(self) -> list[Action[Any]]:
        return [
            Action("click", CLICK, params.OneControl, self._click, "names"),
            Action("fill", FILL, params.Fill, self._fill, "names"),
            Action("menu", MENU, params.Menu, self._menu, "names"),
        ]

    def _find(self, target: Target) -> tuple[Surface, Control]:
        scene = self._front.wait_for(lambda scene: target.referred or target.among(scene.view))
        surface, control = surface_of(scene), target.one(scene.view)
        self._logbook.aimed(control, scene)
        return surface, control

    def _click(self, click: params.OneControl, words: Words) -> None:
        surface, control = self._find(Target(click.target, words, self._listing))
        surface.click(control)

    def _menu(self, menu: params.Menu, words: Words) -> None:
        path = [
            words.name(entry.strip()) for entry in re.split(r"\s*>\s+|\s+>|(?<=\w)>", menu.path)
        ]
        surface_of(self._front.wait_for(lambda scene: scene.surface)).menu([*filter(None, path)])

    def _fill(self, fill: params.Fill, words: Words) -> str:
        targets = [Target(f.target, words, self._listing, words.name(f.value)) for f in fill.fields]
        values = [words.value(field.value) for field in fill.fields]
        view = self._front.look().view
        for target in targets:  # One that is missing may yet appear, once another is filled.
            if target.referred or len(target.among(view)) > 1:
                target.one(view)
        filled: dict[str, tuple[Control, str]] = {}
        differing = []
        ahead: list[Control] = []
        for count, (target, (value, private)) in enumerate(zip(targets, values, strict=True)):
            try:
                ahead = ahead or self._fill_ahead(targets[count:], values[count:])
                control = ahead.pop(0) if ahead else self._fill_one(target, value, private)
                before, view = view, self._front.look().view
                # Filling in a field leads nowhere, so what is drawn anew is still the same form.
                self._listing.pass_on(redrawn := successors(before, view))
                control = redrawn.get(control.id, control)
                read = self._read(control, target, view)
            except ToolError as error:
                if not count:
                    raise
                raise ToolError(f"Filled the first {count}, and stopped. {error}") from error
            filled[control.id] = control, read
            unshown = control.role in ("radio", "password") or isinstance(value, Bound)
            if read != target.value and not unshown:
                differing.append(f"{in_quotes(control.name)} as {in_quotes(read, 100)}")
        self._check_still_filled(filled)
        return f"Filled and read back{', ' + '; '.join(differing) if differing else ''}."

    def _fill_one(self, target: Target, value: str | Bound, private: bool) -> Control:
        surface, control = self._find(target)
        try:
            if isinstance(value, Bound):
                self._front.entrust(value, control)
            else:
                surface.fill(control, _for(control, value), private=private)
        finally:
            self._front.acted()
        return control

    def _fill_ahead(self, targets: list[Target], values: list[Value]) -> list[Control]:
        """The next fields that are already there, as far as the surface can do them in one go."""
        scene, fields = self._front.look(), []
        for target, (value, private) in zip(targets, values, strict=True):
            if private or isinstance(value, Bound) or len(found := target.among(scene.view)) != 1:
                break
            fields.append((found[0], _for(found[0], value)))
        if (
            len(fields) < 2
            or not scene.surface
            or (done := scene.surface.fill_ahead(fields)) is None
        ):
            return []
        self._front.acted()
        for control, _ in fields[:done]:
            self._logbook.aimed(control, scene)
        return [control for control, _ in fields[:done]]

    def _read(self, control: Control, target: Target, view: View) -> str:
        now = view.by_id.get(control.id)
        read = now.value if now else target.value or ""
        self._changes.filled(control, read)
        return read

    def _check_still_filled(self, filled: dict[str, tuple[Control, str]]) -> None:
        """An app may clear one field when another changes."""
        view = self._front.look().view
        for id, (_, read) in filled.items():
            if (now := view.by_id.get(id)) and now.value != read:
                raise ToolError(
                    f"All were filled, but then {in_quotes(now.name)} went from "
                    f"{in_quotes(read)} to {in_quotes(now.value)}. Fill it last."
                )
