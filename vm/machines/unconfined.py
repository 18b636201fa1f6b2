"""What `ssh://` and `local` share: they are someone's real computer, and not ours."""

import threading
from contextlib import suppress

from longdesk.core.errors import MachineError, ToolError
from longdesk.vm.link import Link
from longdesk.vm.machines.machine import Abilities, MachineSettings

ABILITIES = Abilities(confined=False, checkpoints=False)
NO_DISPLAY = "No X display was found."
ADVICE = (
    " Leave alone every file, window and process that the task does not name. Find out which apps "
    "are installed before relying on one."
)
WAYLAND = (
    "The Wayland desktop offers neither the wlroots protocols nor a portal for remote control. "
    "Install pipewire, and xdg-desktop-portal-gnome on GNOME or xdg-desktop-portal-kde on KDE, "
    "and log in again."
)
ASKING = (
    "Waiting for the desktop to share its screen. In its dialog, allow remote interaction, choose "
    "the monitors and press Share. To stop the run later, end the sharing in its top bar or tray."
)
STOP_GESTURES = {
    "wlroots": "press Ctrl-C here, or run `longdesk stop last`, which a key can be bound to",
    "portal": "end the screen sharing in the desktop's top bar or tray, or press Ctrl-C here",
}
"""Wayland shows no program the keys that are meant for another."""
SHARING = "desktop.wayland.session."
UNASKED_S, CONSENT_S, WATCH_S = 2.0, 400, 30


def describe(what: str, why_no_screen: str = "", wayland: str = "") -> str:
    """What the roles are told about it."""
    screen = f" It has no screen to use, so only the cli executor can work. {why_no_screen}"
    blanks = " On its Wayland desktop, a screenshot is all grey while any window shows a secret."
    return (
        f"{what}. Its files, programs, logins and network are real, and nothing can be rolled "
        f"back.{ADVICE}" + (screen if why_no_screen else blanks if wayland else "")
    )


def share_screen(link: Link, settings: MachineSettings) -> None:
    """Waits for consent to the portal, and stops the run when that is taken back."""

    def watch() -> None:
        with suppress(MachineError, ToolError), link.unwatched():
            while not link.call(SHARING + "sharing_ends", seconds=WATCH_S).value:
                pass
            settings.notify("Screen sharing has been ended on the desktop, so the run stops.")
            settings.request_stop()

    notice = threading.Timer(UNASKED_S, settings.notify, [ASKING])
    notice.start()
    try:
        with link.watch(settings.check_stop):
            link.call(SHARING + "share", timeout=CONSENT_S)
    except ToolError as error:
        raise MachineError(str(error)) from error
    finally:
        notice.cancel()
    threading.Thread(target=watch, daemon=True).start()
