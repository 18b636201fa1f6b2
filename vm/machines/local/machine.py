"""The user's own desktop as a machine. The guest program is a child process, with no SSH."""

import os
import platform
import sys
from contextlib import ExitStack

from longdesk.core.errors import UsageError
from longdesk.vm.computer import Computer
from longdesk.vm.guest import discovery, environments
from longdesk.vm.link import Link
from longdesk.vm.machines import unconfined
from longdesk.vm.machines.guest_process import ordinary_variables, start_guest
from longdesk.vm.machines.local import permissions
from longdesk.vm.machines.local.stop_keys import GESTURE, StopKeys
from longdesk.vm.machines.machine import Machine, MachineSettings

BARE = "Apps are worked by pointer and keys, and LibreOffice cannot be scripted"
ON_X11 = {"XDG_SESSION_TYPE": "x11", "GDK_BACKEND": "x11", "QT_QPA_PLATFORM": "xcb"}


class LocalMachine(Machine):
    abilities = unconfined.ABILITIES

    def __init__(self, argument: str, settings: MachineSettings) -> None:
        super().__init__(argument, settings)
        self.description = unconfined.describe(_what_it_is())
        self._confirmed = False
        self._why_no_screen = self._wayland = ""
        self._computer: Computer | None = None
        self._held = ExitStack()

    def check(self) -> None:
        self._wayland = _wayland()
        why = self._why_no_screen = "" if self._wayland else _why_no_screen()
        self.description = unconfined.describe(_what_it_is(), why, self._wayland)
        if self._confirmed:
            return
        permissions.require()
        for name in permissions.closed_folders():
            self.settings.notify(f"macOS keeps ~/{name} closed, so the run cannot see into it.")
        if why:
            self.settings.notify(f"{why} The run has only the shell.")
        uses = (
            "run commands" if why else "use your mouse and keyboard, see your screen, run commands"
        )
        stop = "press Ctrl-C" if why else unconfined.STOP_GESTURES.get(self._wayland, GESTURE)
        self._confirmed = self.settings.confirm(
            f"A model will {uses} and change files on this computer, as you. Nothing is confined "
            f"and nothing can be rolled back. To stop it at any time, {stop}. Go on?"
        )
        if not self._confirmed:
            raise UsageError("--machine local needs your yes. Run it from a terminal and confirm.")

    def start(self) -> Computer:
        if self._computer is None:
            self.check()
            has_screen = not self._why_no_screen
            environment = ordinary_variables()
            if not has_screen:
                environment.pop("DISPLAY", None)
            if self._wayland:
                environment |= discovery.wayland_variables(os.environ)
            elif has_screen and discovery.on_wayland(os.environ):
                # The user has named a real X server, and apps would open on Wayland instead.
                environment |= ON_X11
            link = Link(lambda: start_guest(environment, self.settings.folder / "guest.log"))
            with ExitStack() as held:
                held.callback(link.close, quit_guest=True)
                if self._wayland == "portal":
                    unconfined.share_screen(link, self.settings)
                elif has_screen and not self._wayland:
                    held.callback(StopKeys(self.settings.request_stop).close)
                self._computer = Computer(link, has_screen=has_screen)
                self._held = held.pop_all()
        return self._computer

    def stop(self) -> None:
        self._computer = None
        self._held.close()


def _what_it_is() -> str:
    if sys.platform == "win32":
        is_own = environments.powershell().endswith("powershell.exe")
        shell = "Windows PowerShell 5.1, with no && or ||" if is_own else "PowerShell 7"
        return f"The user's own Windows computer. The shell is {shell}. {BARE}"
    if sys.platform == "darwin":
        return (
            f"The user's own Mac, with macOS {platform.mac_ver()[0]}. Shortcuts use cmd, not ctrl. "
            f"The shell is bash, perhaps 3.2, with BSD's sed, date, find and stat. {BARE}"
        )
    return f"The user's own {platform.system()} computer"


def _wayland() -> str:
    """How the compositor is driven, unless the user has named a real X server."""
    if platform.system() != "Linux" or not os.environ.get("WAYLAND_DISPLAY"):
        return ""
    display = os.environ.get("DISPLAY")
    on_x = display and discovery.examine(display) in ("managed", "bare")
    return "" if on_x else discovery.examine_wayland(os.environ)


def _why_no_screen() -> str:
    if platform.system() != "Linux":
        return ""
    display = os.environ.get("DISPLAY")
    if not display:
        return unconfined.WAYLAND if discovery.on_wayland(os.environ) else unconfined.NO_DISPLAY
    state = discovery.examine(display)
    if state == "unreachable":
        raise UsageError(
            f"The display {display} cannot be opened. Set DISPLAY and XAUTHORITY to your "
            "desktop's, or unset DISPLAY to work in the shell alone."
        )
    return unconfined.WAYLAND if state == "wayland" else ""
