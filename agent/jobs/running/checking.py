"""Checks a whole batch against a machine and the evaluators."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from longdesk.agent.jobs.osworld import environment
from longdesk.agent.jobs.osworld.confined import EvaluatorProcess, UpstreamCode
from longdesk.agent.jobs.running import prerequisites
from longdesk.agent.jobs.running.job import JobSettings
from longdesk.agent.jobs.running.machines import fresh_machine, scratch_folder
from longdesk.agent.jobs.tasks.downloads import missing_files
from longdesk.agent.jobs.tasks.loading import ListedTask
from longdesk.agent.loop.control import Operator

IMPORT_LIMIT_S = 600


class Checked(BaseModel):
    domain: str
    id: str
    obstacles: list[str]


class CheckReport(BaseModel):
    machine: str
    can_run: int
    cannot_run: int
    notes: list[str]
    tasks: list[Checked]


def check_tasks(
    entries: Sequence[ListedTask], settings: JobSettings, operator: Operator
) -> CheckReport:
    """Starts the machine once, to see which programs it has. Installs and downloads nothing."""
    options = settings.run_options
    tasks = [entry.task for entry in entries if entry.task]
    with scratch_folder() as scratch, fresh_machine(options, scratch, operator) as machine:
        machine.check()
        needed = {program for task in tasks for program in prerequisites.programs_needed(task)}
        absent = prerequisites.absent_programs(machine.start(), needed) if needed else set()
    notes, vocabulary = [], None
    if needs_upstream(entries, settings):
        if settings.own_python or environment.is_installed():
            vocabulary = upstream_vocabulary(settings.upstream_code(), operator)
        else:
            notes.append("The first run will install OSWorld's evaluators, about 1.3 GB.")
    checked, downloads = [], 0
    for entry in entries:
        found = prerequisites.unmet(entry, settings, vocabulary, root=machine.abilities.root)
        if task := entry.task:
            found += prerequisites.unmet_programs(task, absent)
            downloads += 0 if found else len(missing_files(task, settings.cache / task.id))
        checked.append(Checked(domain=entry.domain, id=entry.id, obstacles=found))
    if downloads:
        notes.append(f"Files that a run will download to {settings.cache}: {downloads}.")
    blocked = sum(bool(task.obstacles) for task in checked)
    return CheckReport(
        machine=options.machine,
        can_run=len(checked) - blocked,
        cannot_run=blocked,
        notes=notes,
        tasks=checked,
    )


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
