"""Finds each task the fastest machine that has what it needs, unless the user named one."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from typing import Any

from longdesk.agent.jobs.osworld.lacking import lacking
from longdesk.agent.jobs.running import prerequisites
from longdesk.agent.jobs.running.job import JobSettings
from longdesk.agent.jobs.running.machines import fresh_machine, scratch_folder
from longdesk.agent.jobs.running.suites import Needs
from longdesk.agent.loop.control import Operator
from longdesk.agent.settings import RunOptions
from longdesk.core.errors import MachineError, UsageError
from longdesk.vm.machines import parse_machine

FASTEST_FIRST = ("sandbox", "container", "qemu")
Place = tuple[str, list[str]]
"""A machine, and why the task cannot run even there."""


def options_on(spec: str, needs: Iterable[Needs], settings: JobSettings) -> dict[str, Any]:
    """A container has root only on request. A profile's has, as its tasks were written for sudo."""
    rooted = any(it.profile or (it.root and not settings.machine_named) for it in needs)
    granted = rooted and parse_machine(spec).kind == "container"
    return {"machine": spec} | ({"root": True} if granted else {})


class Placement:
    def __init__(self, settings: JobSettings, operator: Operator, *, here: bool = True) -> None:
        """For jobs that are not to run `here` no machine is started, so only root decides."""
        self.settings, self._here = settings, here
        self.notes: list[str] = []
        # An image takes minutes and gigabytes, so only one that the user named is offered.
        declining = replace(operator, confirm=lambda question: False)
        self._operator = operator if settings.machine_named else declining

    def place(self, needs: Mapping[str, Needs], hopeless: Set[str]) -> dict[str, Place]:
        """No further machine is started for `hopeless` tasks, which something else stops."""
        named = self.settings.machine_named
        places: dict[str, Place] = {}
        left, errors = dict(needs), []
        for kind in [self.settings.run_options.machine] if named else FASTEST_FIRST:
            for profile in {each.profile for each in left.values()}:
                spec = f"{kind}:@{profile}" if profile and parse_machine(kind).plain else kind
                group = {name: each for name, each in left.items() if each.profile == profile}
                try:
                    places |= self._try(spec, group)
                except (UsageError, MachineError) as error:
                    errors.append(error)
                    self.notes.append(f"{spec} was not tried. {error}")
            settled = hopeless | {name for name, (_, lacks) in places.items() if not lacks}
            left = {name: it for name, it in left.items() if name not in places.keys() & settled}
        if needs.keys() - places.keys():
            raise errors[0]
        if not named:  # What only the first machine lacks is not why these cannot run.
            places |= {name: (places[name][0], []) for name in hopeless}
        return places

    def _try(self, spec: str, group: Mapping[str, Needs]) -> dict[str, Place]:
        stated = {"locale": "en_US"} if any(each.profile for each in group.values()) else {}
        asked = options_on(spec, group.values(), self.settings)
        options, absent = RunOptions.model_validate(stated | self.settings.options | asked), set()
        programs = {program for each in group.values() for program in each.programs}
        with (
            scratch_folder() as scratch,
            fresh_machine(options, scratch, self._operator) as machine,
        ):
            if self._here:
                machine.check()
                absent = lacking(machine.start(), programs) if programs else set()
            root = machine.abilities.root
        return {
            name: (spec, prerequisites.unmet_on(options, each, absent, root=root))
            for name, each in group.items()
        }
