"""Gives a started VM what differs from run to run, so that no image or stored VM need change."""

from pathlib import Path

from longdesk.core.errors import MachineError
from longdesk.vm.guest.doorway.kernel import ONLY_REFUSALS
from longdesk.vm.machines.localisation import TRUST, Localisation
from longdesk.vm.machines.qemu.guests import Guest

SCRIPTS = Path(__file__).parent / "each_start"


def localise(guest: Guest, local: Localisation) -> dict[str, str]:
    """Returns the variables for its programs. A user's own image keeps its locale, failing ours."""
    ours = bool(guest.config.profile)
    variables = (local.environment if ours or local.compiled else {}) | (TRUST if ours else {})
    script, archive = local.for_root(variables)
    try:
        guest.as_root(*script, stdin=archive)
    except MachineError:
        if ours:
            raise
        guest.progress.notify(
            "The VM keeps its own locale: changing it needs sudo with no password."
        )
        return {"TZ": local.zone}
    return variables


def share_loopback(guest: Guest, ports: list[int]) -> None:
    guest.as_root((SCRIPTS / "loopback").read_text(), ONLY_REFUSALS.hex(), *map(str, ports))
