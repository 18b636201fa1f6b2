"""What a system that is not ours has, asked over SSH: its name, and which display to drive."""

import logging
from dataclasses import dataclass

import paramiko
from pydantic import BaseModel, ValidationError

from longdesk.core.errors import MachineError, UsageError
from longdesk.vm.link import bundle, ssh
from longdesk.vm.machines.unconfined import NO_DISPLAY, WAYLAND

TIMEOUT_S = 30
SSH_FAULTS = (OSError, EOFError, paramiko.SSHException)

# Without a handler, paramiko's thread prints the traceback of each error that it also raises.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


class Display(BaseModel):
    managed: bool
    environment: dict[str, str]


class Findings(BaseModel):
    system: str
    wayland: bool
    displays: dict[str, Display]


@dataclass(frozen=True)
class Survey:
    system: str
    environment: dict[str, str]
    why_no_screen: str = ""


def survey(transport: paramiko.Transport, bundle_folder: str, wanted: str, name: str) -> Survey:
    """`wanted` is the display in the address."""
    output = ssh.run_python(
        transport, TIMEOUT_S, bundle.starter("discovery"), bundle_folder, wanted
    )
    try:
        found = Findings.model_validate_json(output.strip().rpartition("\n")[2])
    except ValidationError as error:
        raise MachineError(f"{name} gave an account of itself that makes no sense.") from error
    system = "".join(filter(str.isprintable, found.system))[:80]
    managed = {display: each for display, each in found.displays.items() if each.managed}
    choices = managed or found.displays
    if len(choices) > 1:
        raise UsageError(
            f"{name} has several desktops ({', '.join(sorted(choices))}). "
            f"Choose one by ending the address in ?display={min(choices)}"
        )
    # On Wayland, a stray X server without a window manager is not the user's desktop.
    if choices and (managed or wanted or not found.wayland):
        return Survey(system, next(iter(choices.values())).environment)
    if wanted.startswith(":"):
        cause = WAYLAND if found.wayland else "Is it running, and may this user open it?"
        raise UsageError(f"The display {wanted} on {name} cannot be driven. {cause}")
    why = "Its screen is not used." if wanted else WAYLAND if found.wayland else NO_DISPLAY
    return Survey(system, {"DISPLAY": ""}, why)
