"""Checks a whole batch against a machine and the evaluators."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from longdesk.agent.jobs.osworld import environment
from longdesk.agent.jobs.osworld.confined import EvaluatorProcess, UpstreamCode
from longdesk.agent.jobs.running import prerequisites
from longdesk.agent.jobs.running.job import JobSettings
from longdesk.agent.jobs.running.machines import fresh_machine, scratch_folder
from longdesk.agent.jobs.running.suites import Suite
from longdesk.agent.jobs.tasks.loading import ListedTask
from longdesk.agent.loop.control import Operator

IMPORT_LIMIT_S = 600


class Checked(BaseModel):
    domain: str
    id: str
    obstacles: list[str]
    machine: str = ""
    """Where it is to run, if not on the batch's machine."""


class CheckReport(BaseModel):
    machine: str
    can_run: int
    cannot_run: int
    notes: list[str]
    tasks: list[Checked]


def check_tasks(
    suite: Suite, entries: Sequence[ListedTask], settings: JobSettings, operator: Operator
) -> CheckReport:
    """Starts the machine once, to see which programs it has. Installs and downloads nothing."""
    options = settings.run_options
    needs = {entry.name: suite.needs(entry.task, settings) for entry in entries if entry.task}
    root, absent = True, set()
    if not suite.own_machines:
        with scratch_folder() as scratch, fresh_machine(options, scratch, operator) as machine:
            machine.check()
            root = machine.abilities.root
            if needed := {program for each in needs.values() for program in each.programs}:
                absent = prerequisites.absent_programs(machine.start(), needed)
    vocabulary = None
    if needs_upstream(entries, settings) and (settings.own_python or environment.is_installed()):
        vocabulary = upstream_vocabulary(settings.upstream_code(), operator)
    checked, able = [], []
    for entry in entries:
        found = prerequisites.unmet(entry, settings, vocabulary, root=root)
        if entry.task:
            found += prerequisites.unmet_programs(needs[entry.name], absent)
            able += [] if found else [entry.task]
        checked.append(Checked(domain=entry.domain, id=entry.id, obstacles=found))
    return CheckReport(
        machine=options.machine,
        can_run=len(able),
        cannot_run=len(checked) - len(able),
        notes=suite.downloads(able, settings),
        tasks=checked,
    )


def assess(
    suite: Suite,
    entries: Sequence[ListedTask],
    settings: JobSettings,
    operator: Operator,
    *,
    here: bool,
) -> list[Checked]:
    """What a batch obeys. If its jobs are to run `here`, what they all need is made ready."""
    options, root, vocabulary = settings.run_options, True, None
    if not suite.own_machines:
        with scratch_folder() as scratch, fresh_machine(options, scratch, operator) as machine:
            root = machine.abilities.root
            if here:
                machine.check()

    def unmet(entry: ListedTask) -> list[str]:
        unchecked = entry.task and not settings.checked
        return [] if unchecked else prerequisites.unmet(entry, settings, vocabulary, root=root)

    if here and needs_upstream([entry for entry in entries if not unmet(entry)], settings):
        vocabulary = upstream_vocabulary(settings.upstream_code(operator.notify), operator)
    return [Checked(domain=it.domain, id=it.id, obstacles=unmet(it)) for it in entries]


def needs_upstream(entries: Sequence[ListedTask], settings: JobSettings) -> bool:
    return any(entry.task and settings.scored_upstream(entry.task) for entry in entries)


def upstream_vocabulary(code: UpstreamCode, operator: Operator) -> Any:
    """The names of its steps, getters and metrics. Raises if it cannot even be imported."""
    with scratch_folder() as scratch:
        (work := scratch / "work").mkdir()
        process = EvaluatorProcess(code, work, scratch / "log", network=False)
        try:
            return process.call("vocabulary", seconds=IMPORT_LIMIT_S, check=operator.check_stop)
        finally:
            process.close()
