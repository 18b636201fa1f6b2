"""Checks a whole batch against the evaluators, and finds each task a machine."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from longdesk.agent.jobs.osworld import environment
from longdesk.agent.jobs.osworld.confined import EvaluatorProcess, UpstreamCode
from longdesk.agent.jobs.running import prerequisites
from longdesk.agent.jobs.running.job import JobSettings
from longdesk.agent.jobs.running.machines import scratch_folder
from longdesk.agent.jobs.running.placing import Placement
from longdesk.agent.jobs.running.suites import Suite
from longdesk.agent.jobs.tasks.loading import ListedTask
from longdesk.agent.loop.control import Operator

IMPORT_LIMIT_S = 600


class Checked(BaseModel):
    domain: str
    id: str
    obstacles: list[str]
    machine: str = ""
    """Where it is to run, unless its suite brings the machine."""


class CheckReport(BaseModel):
    machine: str
    machines: dict[str, int]
    """How many of the tasks that can run each would get."""
    can_run: int
    cannot_run: int
    notes: list[str]
    tasks: list[Checked]


def check_tasks(
    suite: Suite, entries: Sequence[ListedTask], settings: JobSettings, operator: Operator
) -> CheckReport:
    """Starts each machine at most once, to see what it has. Installs and downloads nothing."""
    vocabulary = None
    if needs_upstream(entries, settings) and (settings.own_python or environment.is_installed()):
        vocabulary = upstream_vocabulary(settings.upstream_code(), operator)
    placement = Placement(settings, operator)
    checked = _placed(suite, entries, placement, vocabulary)
    able = [(it.task, c) for it, c in zip(entries, checked, strict=True) if not c.obstacles]
    return CheckReport(
        machine=settings.run_options.machine if settings.machine_named else "",
        machines=Counter(each.machine for _, each in able if each.machine),
        can_run=len(able),
        cannot_run=len(checked) - len(able),
        notes=placement.notes + suite.downloads([task for task, _ in able if task], settings),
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
    forced, vocabulary = not settings.checked, None
    hopeful = [it for it in entries if forced or not prerequisites.unmet(it, settings, None)]
    if here and needs_upstream(hopeful, settings):
        vocabulary = upstream_vocabulary(settings.upstream_code(operator.notify), operator)
    placement = Placement(settings, operator, here=here)
    checked = _placed(suite, entries, placement, vocabulary)
    for note in placement.notes:
        operator.notify(note)
    for entry, each in zip(entries, checked, strict=True):
        each.obstacles = [] if forced and entry.task else each.obstacles
    return checked


def _placed(
    suite: Suite, entries: Sequence[ListedTask], placement: Placement, vocabulary: Any
) -> list[Checked]:
    settings = placement.settings
    found = {it.name: prerequisites.unmet(it, settings, vocabulary) for it in entries}
    tasks = {it.name: it.task for it in entries if it.task and not suite.own_machines}
    needs = {name: suite.needs(task, settings) for name, task in tasks.items()}
    hopeless = {name for name in needs if found[name] and settings.checked}
    places = placement.place(needs, hopeless)
    checked = []
    for entry in entries:
        machine, lacks = places.get(entry.name, ("", []))
        obstacles = found[entry.name] + lacks
        checked.append(
            Checked(domain=entry.domain, id=entry.id, obstacles=obstacles, machine=machine)
        )
    return checked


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
