"""What `ssh://` and `local` share: they are someone's real computer, and not ours."""

from longdesk.vm.machines.machine import Abilities

ABILITIES = Abilities(confined=False, checkpoints=False)
NO_DISPLAY = "No X display was found."
WAYLAND = (
    "The desktop runs on Wayland, whose screen and input cannot be driven. To use the screen, log "
    'in to an X11 session ("on Xorg" at the login screen).'
)


def describe(what: str, why_no_screen: str = "") -> str:
    """What the roles are told about it."""
    screen = f" It has no screen to use, so only the cli executor can work. {why_no_screen}"
    return (
        f"{what}. Its files, programs, logins and network are real, and nothing can be rolled "
        "back. Leave alone every file, window and process that the task does not name. Find out "
        "which apps are installed before relying on one." + (screen if why_no_screen else "")
    )
