"""Uses controls without the pointer, since Wayland does not say where their window is."""

from collections.abc import Callable

from longdesk.core.errors import ToolError
from longdesk.vm.computer.controls.native import lists
from longdesk.vm.computer.controls.native.pointing import Pointing
from longdesk.vm.computer.controls.native.tree import Part, Tree
from longdesk.vm.computer.windows import Box
from longdesk.vm.guest.desktop.elements.kinds import State

NO_WAY = "It cannot be used by name on this desktop. Use the screenshot."
ENTERED = ("text", "password text", "spin button", "slider", "paragraph")
PRESSED = ("push button", "toggle button", "check box", "radio button", "switch")
ARRIVAL_S = 1.0


class Direct(Pointing):
    """A key is better than an app's own action: GTK answers nothing while that shows a dialog."""

    def click(self, part: Part) -> None:
        tree = self.eyes.look().tree
        in_popup = bool(tree.popup_of(part))
        swallowed = tree.grabbed and not (in_popup or part.inside("menu bar"))
        if swallowed or (tree.popover and tree.popover not in part.above() and not in_popup):
            raise ToolError(f"It is covered by {tree.obstacle()}.")
        if not (tree.window.active or tree.popups):
            raise ToolError("Its window is not in front. Use focus_window.")
        if not self._use(part, in_popup):
            raise ToolError(NO_WAY)

    def choose(self, entry: Part, read: Callable[[], Tree] | None = None) -> None:
        self.click(entry)

    def reach(self, key: str, read: Callable[[], Tree] | None = None) -> Box:
        raise ToolError(NO_WAY)

    def _use(self, part: Part, in_popup: bool) -> bool:
        if part.role in ENTERED:
            return part.has(State.FOCUSED) or self._ask(part, "focus")
        if part.role == "menu":
            return self._ask(part, "select") or self._ask(part, "act")
        if lists.is_menu_entry(part) or (in_popup and part.role in lists.CELLS):
            return self._by_key(part, "select", State.SELECTED, "Return")
        if part.role in PRESSED and not part.inside("tool bar"):
            return self._by_key(part, "focus", State.FOCUSED, "space")
        if part.role in ("page tab", *lists.CELLS) and (lists.words(part) or part.children):
            return self._ask(part, "select") or self._ask(part, "focus")
        return self._ask(part, "act")

    def _by_key(self, part: Part, way: str, state: int, key: str) -> bool:
        def arrived() -> bool:
            self.rest()
            now = self.eyes.look(afresh=True).tree.by_id.get(part.id)
            return bool(now and now.has(state))

        if not (self._ask(part, way) and self.until(arrived, ARRIVAL_S)):
            return self._ask(part, "act")
        self.press(key)
        return True

    def _ask(self, part: Part, way: str) -> bool:
        reply = self._link.call("desktop.elements.using.use", key=part.id, way=way)
        return reply.parsed(bool, "controls")
