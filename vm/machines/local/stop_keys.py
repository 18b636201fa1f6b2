"""A stop that needs neither the pointer nor the focus, since a run on `local` takes both."""

import ctypes
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

GESTURE = "hold down both Shift keys"
POLL_S = 0.03
POLLS_HELD = 8
"""Long enough that no typist, and no executor's key press, does it by chance."""
BOTH_SHIFTS = 0x2 | 0x4
"""The left and the right one, among macOS's modifier flags."""

Probe = Callable[[], bool]


@contextmanager
def _both_shift_keys() -> Iterator[Probe]:
    """Asks for the keyboard's state, which no grab or open menu can hide."""
    if sys.platform == "win32":
        yield lambda: all(ctypes.windll.user32.GetAsyncKeyState(k) & 0x8000 for k in (0xA0, 0xA1))
    elif sys.platform == "darwin":
        import Quartz

        hardware = Quartz.kCGEventSourceStateHIDSystemState
        yield lambda: Quartz.CGEventSourceFlagsState(hardware) & BOTH_SHIFTS == BOTH_SHIFTS
    else:
        from Xlib import XK
        from Xlib.display import Display
        from Xlib.error import ConnectionClosedError, DisplayError

        from longdesk.vm.guest.desktop.x11.connection import connecting

        try:
            with connecting():
                display = Display()
        except DisplayError as error:
            raise OSError from error
        codes = [display.keysym_to_keycode(symbol) for symbol in (XK.XK_Shift_L, XK.XK_Shift_R)]

        def probe() -> bool:
            down = int.from_bytes(bytes(display.query_keymap()), "little")
            return all(down >> code & 1 for code in codes)

        with suppress(ConnectionClosedError), closing(display):
            yield probe


class StopKeys:
    def __init__(self, on_stop: Callable[[], None]) -> None:
        self._on_stop = on_stop
        self._closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        held = 0
        try:
            with _both_shift_keys() as are_down:
                while not self._closed.wait(POLL_S):
                    held = held + 1 if are_down() else 0
                    if held == POLLS_HELD:
                        self._on_stop()
        except OSError:
            return  # The display is gone, and with it all that there was to stop.
