"""What a system that is not ours has, asked over SSH: its name, and which display to drive."""

import logging
from dataclasses import dataclass

import paramiko
from pydantic import BaseModel, ValidationError

from longdesk.core.errors import MachineError, UsageError
from longdesk.vm.link import bundle, ssh
from longdesk.vm.machines.unconfined import NO_DISPLAY, WAYLAND

TIMEOUT_S = 30
XWAYLAND = "On Wayland an X display shows only some windows. Leave ?display out."
UNATTENDED = "Its Wayland desktop shares the screen only if someone there consents. Log in to X11."
SSH_FAULTS = (OSError, EOFError, paramiko.SSHException)

# Without a handler, paramiko's thread prints the traceback of each error that it also raises.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


class Display(BaseModel):
    managed: bool = False
    environment: dict[str, str]
    way: str = ""
    """How a Wayland compositor is driven."""


class Findings(BaseModel):
    system: str
    wayland: bool
    displays: dict[str, Display]
    compositors: dict[str, Display]


@dataclass(frozen=True)
class Survey:
    system: str
    environment: dict[str, str]
    why_no_screen: str = ""
    wayland: str = ""
    """How its compositor is driven, if that is the desktop: wlroots or portal."""


def survey(
    transport: paramiko.Transport,
    bundle_folder: str,
    wanted: str,
    name: str,
    attended: bool = False,
) -> Survey:
    """`wanted` is the display in the address. Someone must attend to a portal's dialog."""
    output = ssh.run_python(
        transport, TIMEOUT_S, bundle.starter("discovery"), bundle_folder, wanted
    )
    try:
        found = Findings.model_validate_json(output.strip().rpartition("\n")[2])
    except ValidationError as error:
        raise MachineError(f"{name} gave an account of itself that makes no sense.") from error
    system = "".join(filter(str.isprintable, found.system))[:80]
    managed = {display: each for display, each in found.displays.items() if each.managed}
    compositors = {n: c for n, c in found.compositors.items() if attended or c.way != "portal"}
    choices = managed or compositors or found.displays
    if len(choices) > 1:
        raise UsageError(
            f"{name} has several desktops ({', '.join(sorted(choices))}). "
            f"Choose one by ending the address in ?display={min(choices)}"
        )
    # On Wayland, a stray X server without a window manager is not the user's desktop.
    if choices and (managed or compositors or wanted or not found.wayland):
        [chosen] = choices.values()
        return Survey(system, chosen.environment, wayland=chosen.way)
    if wanted not in ("", "none"):
        cause = "Is it running, and may this user open it?"
        if found.wayland:
            cause = XWAYLAND if wanted.startswith(":") else f"{cause} {WAYLAND}"
        raise UsageError(f"The display {wanted} on {name} cannot be driven. {cause}")
    why = "Its screen is not used." if wanted else WAYLAND if found.wayland else NO_DISPLAY
    why = UNATTENDED if found.compositors else why
    return Survey(system, {"DISPLAY": ""}, why)
