"""Notes each action's bearings from what has been read anyway. No model is shown them."""

from contextlib import suppress
from dataclasses import dataclass, field

from longdesk.core.bearings import Aim, Bearings, Place
from longdesk.core.errors import ToolError
from longdesk.executors.gui.front import Front, Scene
from longdesk.executors.gui.outcomes import Outcomes, Trace
from longdesk.vm.computer.controls.names import plain
from longdesk.vm.computer.controls.surface import Control, View
from longdesk.vm.computer.desktop import Point

MOST_FIELDS = 100


def place_of(scene: Scene) -> Place:
    view = scene.view
    app = scene.window.app if scene.window else ""
    fields = _fields(view) if view.address or view.asks else ()
    return Place(app=app, title=view.title, address=view.address, dialog=view.asks, fields=fields)


def _fields(view: View) -> tuple[str, ...]:
    """A list's rows have boxes to tick, which come and go with the data."""
    fields = (c for c in view.fields if c.name)
    fixed = (c.name for c in fields if not (c.within and c.role in ("checkbox", "radio")))
    return tuple(dict.fromkeys(fixed))[:MOST_FIELDS]


def has_new_message(before: View, after: View) -> bool:
    """One that is shown again in the same words is another control."""
    return not set(after.messages) <= set(before.messages)


def objection(before: View, after: View) -> str:
    return Outcomes([], before).later(Trace([], before), after)


def _aim(control: Control, view: View, spot: tuple[float, float] | None = None) -> Aim:
    alike = view.by_name.get(plain(control.name), ())
    twins = sum((c.role, c.name) == (control.role, control.name) for c in alike)
    within = control.within if twins > 1 else ""
    return Aim(role=control.role, name=control.name, within=within, spot=spot)


@dataclass
class Noted:
    before: Scene
    aims: list[Aim] = field(default_factory=list)

    def bearings(self, after: Scene) -> Bearings:
        return Bearings(
            before=place_of(self.before),
            aims=tuple(self.aims),
            after=place_of(after),
            message=has_new_message(self.before.view, after.view),
            objects=bool(objection(self.before.view, after.view)),
        )


class Logbook:
    def __init__(self, front: Front) -> None:
        self._front = front
        self._noted: list[Noted] = []

    def begin(self) -> None:
        self._noted.append(Noted(self._front.glance()))

    def aimed(self, control: Control, scene: Scene) -> None:
        """The scene may be a later one, if the control had to be waited for."""
        noted = self._noted[-1]
        if not noted.aims:
            noted.before = scene
        noted.aims.append(_aim(control, scene.view))

    def pointed(self, point: Point) -> None:
        noted = self._noted[-1]
        noted.before, aim = self._front.look(), Aim()
        with suppress(ToolError):
            aim = _under(point, noted.before)
        noted.aims.append(aim)

    def take(self) -> list[Bearings]:
        """Of the actions since the last time. Each ended where the next began."""
        noted, self._noted = self._noted, []
        ends = [*(each.before for each in noted[1:]), self._front.glance()] if noted else []
        return [each.bearings(end) for each, end in zip(noted, ends, strict=True)]

    def drop(self) -> None:
        self._noted = []


def _under(point: Point, scene: Scene) -> Aim:
    if not (scene.surface and (hit := scene.surface.at(point))):
        return Aim()
    control, box = hit
    left, top, width, height = box or (0, 0, 0, 0)
    # A label counts as its field, and lies outside it.
    if not (0 <= point[0] - left < width and 0 <= point[1] - top < height):
        return _aim(control, scene.view)
    spot = round((point[0] - left) / width, 2), round((point[1] - top) / height, 2)
    return _aim(control, scene.view, spot)
