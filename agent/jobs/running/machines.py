"""Throwaway machines and folders for jobs."""

import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from longdesk.agent.loop.control import Operator
from longdesk.agent.runner import machine_settings
from longdesk.agent.runs.drafts import draft_folder, sweep
from longdesk.agent.settings import RunOptions, state_home
from longdesk.core.errors import UsageError
from longdesk.vm.machines import KINDS, open_machine, parse_machine
from longdesk.vm.machines.machine import Machine


@contextmanager
def fresh_machine(options: RunOptions, scratch: Path, operator: Operator) -> Iterator[Machine]:
    """Not yet started. Nothing of it outlives the block."""
    twin = parse_machine(options.machine).throwaway_twin()
    spec = twin.text if twin else options.machine
    machine = open_machine(spec, machine_settings(options, scratch / "machine", operator))
    if twin is None:  # Only now, so that an unknown kind gets its own error.
        specs = (parse_machine(kind + rest) for kind in KINDS for rest in ("", ":osworld", ":NAME"))
        *others, last = (each.text for it in specs if (each := it.throwaway_twin()))
        raise UsageError(
            f"Each job needs a fresh machine that cannot see the answers, and {options.machine} "
            f"is not one. Use {', '.join(others)} or {last}."
        )
    try:
        yield machine
    finally:
        machine.discard()


def scratch_folder() -> AbstractContextManager[Path]:
    place = state_home() / "scratch"
    for folder in (place.parent, place):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    sweep(place, "job-")
    return draft_folder(place / f"job-{secrets.token_hex(4)}")
