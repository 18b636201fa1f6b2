"""Types on a VNC server. What it cannot be known to take is refused before any key is pressed."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from longdesk.vm.guest.desktop.events import KeysymKeyboard
from longdesk.vm.guest.desktop.frames import differs
from longdesk.vm.guest.desktop.portable import Manner
from longdesk.vm.guest.desktop.x11.keymap import UNICODE_KEYSYMS, keysym
from longdesk.vm.guest.operations import Pace, Refusal
from longdesk.vm.machines.vnc.layouts import LAYOUTS, strokes
from longdesk.vm.machines.vnc.remote import REQUEST, TEXT, Remote

CAPS_LIGHT = 4
SHIFTS = {"Shift_L", "Shift_R"}
QEMU_KEY_S = 0.012
"""QEMU passes on an event every 10 ms, and drops those that its queue has no room for."""
ANSWER_S, PASTE_S = 1.5, 10.0


class VncKeyboard(KeysymKeyboard):
    def __init__(self, remote: Remote, layout: str) -> None:
        """`layout` is empty, `any` to send every character as it is, or the far keyboard's."""
        super().__init__()
        self._remote, self._layout = remote, layout
        self._name_of_layout = layout if layout in LAYOUTS else "us"
        self._strokes = strokes(self._name_of_layout)
        self._takes_input: bool | None = None

    @property
    def _by_position(self) -> bool:
        return self._layout in LAYOUTS if self._layout else self._remote.is_qemu

    def require_input(self, pace: Pace) -> None:
        """A view-only server drops input without a word. But then no lock's light changes."""
        remote, lights = self._remote, self._remote.lights
        if self._takes_input is None and not (lights is None or remote.is_qemu):
            self.tap("Num_Lock")
            self._takes_input = self._await(lambda: remote.lights != lights, ANSWER_S, pace)
            self.tap("Num_Lock")
        if self._takes_input is False:
            raise Refusal("The VNC server is view-only: it takes no keys or clicks.")

    @contextmanager
    def ready(self, names: list[str], pace: Pace) -> Iterator[None]:
        self.require_input(pace)
        self._require_keys("".join(name for name in names if len(name) == 1))
        with super().ready(names, pace):
            yield

    def tap(self, *chord: str) -> None:
        """A server lifts Shift if that is how it gets the character that it is sent."""
        shifted = dict(zip(*LAYOUTS[self._name_of_layout][:2], strict=True))
        super().tap(
            *(
                shifted.get(name, name) if SHIFTS & {*chord} and name != " " else name
                for name in chord
            )
        )

    def lone_key(self, name: str, down: bool, pace: Pace) -> None:
        if len(name) == 1 and not name.isascii():
            self.type(name * down, pace, Manner(private=True, at_once=False, after_text=False))
            return
        for shift in SHIFTS if down and len(name) == 1 and self._by_position else ():
            self.key(shift, down=False)  # A person's own layout may need it, and the far one not.
        self.key(name, down)

    def flush(self) -> None:
        self._remote.catch_up()

    def type(self, text: str, pace: Pace, manner: Manner) -> None:
        remote = self._remote
        # An X server has only a few spare keys for new characters, and then drops them.
        pastes = remote.has_clipboard and not (remote.is_qemu or self._layout)
        self._require_keys("" if pastes else text)
        unlock = ["Caps_Lock"] * bool(self._by_position and (remote.lights or 0) & CAPS_LIGHT)
        self.tap(*unlock)
        try:
            for part in filter(None, re.split(r"([\t\n])", text)):
                if pastes and not part.isascii():
                    self._paste(part, pace)
                else:
                    super().type(part, pace, manner)
        finally:
            self.tap(*unlock)

    def _require_keys(self, text: str) -> None:
        """No message shows the text, which may be a secret."""
        if self._layout in LAYOUTS and not self._remote.takes_key_codes:
            raise Refusal("This VNC server takes no key codes: leave keyboard= out of its address.")
        for place, character in enumerate(text * (self._layout != "any"), 1):
            if character not in self._strokes and character not in "\t\n":
                raise Refusal(
                    f"Nothing was typed. This screen takes only the keys of a keyboard with the "
                    f"{self._name_of_layout.upper()} layout, and character {place} has none."
                )

    def _send(self, symbol: int, down: bool) -> None:
        """Shift goes with a capital or a symbol, as from a viewer: some servers do not add it."""
        character = "" if 0xFF < symbol < UNICODE_KEYSYMS else chr(symbol % UNICODE_KEYSYMS)
        code, modifier = self._strokes.get(character, (0, None))
        events = [(symbol, code, down)]
        if down and modifier and modifier[0] not in map(keysym, self._held):
            events = [(*modifier, True), *events, (*modifier, False)]
        remote = self._remote
        for symbol, code, down in events:
            if code and self._by_position and remote.takes_key_codes:
                remote.send("BBHII", 255, 0, down, symbol, code)
            else:
                remote.send("B?2xI", 4, down, symbol)
            if remote.is_qemu:
                time.sleep(QEMU_KEY_S)
                if down and symbol == keysym("Caps_Lock"):  # Not every guest sets the light.
                    remote.lights = (remote.lights or 0) ^ CAPS_LIGHT

    def _paste(self, text: str, pace: Pace) -> None:
        """What was on the clipboard is put back."""
        remote = self._remote
        if remote.far_text is True:
            remote.tell_clipboard(REQUEST | TEXT)
            self._await(lambda: remote.far_text is not True, ANSWER_S, pace)
        earlier = remote.far_text if isinstance(remote.far_text, bytes) else remote.offered
        before = remote.frame()
        remote.offer(text.encode())
        try:
            self.tap("Shift_L", "Insert")
            if not self._await(lambda: remote.taken, PASTE_S, pace):
                raise Refusal(
                    "Text beyond ASCII is pasted with Shift+Insert, and nothing there took it. "
                    "Look at what has been entered so far."
                )
            # It may be a clipboard manager that has asked, and the app still to come.
            self._await(lambda: differs(before, remote.frame()), ANSWER_S, pace)
            pace.pause(0.1)
            self.flush()
        finally:
            remote.offer(earlier)

    def _await(self, condition: Callable[[], object], limit: float, pace: Pace) -> bool:
        def holds() -> object:
            self.flush()
            return condition()

        return pace.until(holds, limit) or bool(holds())
