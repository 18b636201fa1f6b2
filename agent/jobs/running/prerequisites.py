"""Why a task cannot run, found before a model is called."""

from collections.abc import Iterator
from typing import Any

from longdesk.agent.jobs import builtin
from longdesk.agent.jobs.osworld import classes
from longdesk.agent.jobs.osworld.commands import PACKAGE, WHEEL
from longdesk.agent.jobs.osworld.needs import ACCOUNTS, INTERNET, ROOT, kinds_of, needs_of
from longdesk.agent.jobs.running.job import JobSettings
from longdesk.agent.jobs.running.suites import Needs, suite_of
from longdesk.agent.jobs.tasks.downloads import missing_files
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError
from longdesk.agent.jobs.tasks.loading import ListedTask
from longdesk.agent.jobs.tasks.task import Task
from longdesk.agent.settings import RunOptions


def needs(task: Task, settings: JobSettings) -> Needs:
    found = needs_of(task, settings.cache / task.id)
    return Needs(
        programs=frozenset(found - {ROOT, INTERNET}),
        root=ROOT in found or classes.mentions(task, r"\bsudo\b"),
        network=INTERNET in found or bool(classes.services(task)),
        obstacles=tuple(_obstacles(task, settings, kinds_of(task))),
        profile="osworld" if task.from_osworld else "",
    )


def unmet(entry: ListedTask, settings: JobSettings, vocabulary: Any) -> list[str]:
    """What stops it on any machine. `vocabulary` is upstream's, if it is known."""
    if (task := entry.task) is None:
        return [entry.problem]
    needed = suite_of(task).needs(task, settings)
    found = list(needed.obstacles)
    if needed.network and not settings.options.get("network"):
        found.append("needs the internet (--network)")
    if vocabulary and settings.scored_upstream(task):
        found += _unknown_words(task, vocabulary)
    return found


def unmet_on(options: RunOptions, needed: Needs, absent: set[str], *, root: bool) -> list[str]:
    """What stops it on one machine, which lacks what is `absent`."""
    found, missing = [], sorted(needed.programs & absent)
    if needed.root and not root:
        found.append(f"needs root, which {options.machine} does not give")
    installs = any(need.startswith((PACKAGE, WHEEL)) for need in missing)
    if missing and not (installs and root and options.network):
        remedy = " (--network lets a machine with root install it)" if installs else ""
        found.append(f"needs {', '.join(missing)}, which {options.machine} lacks{remedy}")
    return found


def _obstacles(task: Task, settings: JobSettings, kinds: set[str]) -> list[str]:
    found = list(_unmet_files(task, settings))
    if kinds & ACCOUNTS and settings.checkout is None:
        found.append("needs a Google account, set up in an OSWorld checkout (--osworld)")
    if any(it.get("type") == "vm_file" and "://" in str(it.get("path")) for it in task.getters):
        found.append("can never score: it looks on the guest for a file that is a web address")
    found += classes.obstacles(task, settings.checkout, settings.extras.get("assets", ""))
    if classes.mentions(task, classes.ASKS_A_MODEL) and (problem := settings.judge().problem()):
        found.append(f"needs a judge model: {problem}")
    if not settings.scored_upstream(task):
        lacks = builtin.unsupported(task)
        found += (
            [f"the built-in scorer lacks {', '.join(lacks)}"] if lacks else builtin.problems(task)
        )
        return found
    if "compare_image_text" in _metrics(task) and not settings.own_python:
        found.append("needs easyocr, in an environment of your own (--evaluator-python)")
    return found


def _unknown_words(task: Task, vocabulary: Any) -> Iterator[str]:
    used = {
        "step": {step.type for step in task.steps},
        "getter": {str(getter.get("type")) for getter in task.getters},
        "metric": set(_metrics(task)),
    }
    for kind, names in used.items():
        for name in sorted(names - set(vocabulary[kind])):
            yield f"the evaluators have no {kind} {name}"


def _metrics(task: Task) -> list[str]:
    return task.evaluator.metrics if task.evaluator and not task.infeasible else []


def _unmet_files(task: Task, settings: JobSettings) -> Iterator[str]:
    cache = settings.cache / task.id
    try:
        missing = missing_files(task, cache)
    except EvaluatorError as error:
        yield str(error)
        return
    if missing and not settings.download:
        yield f"the cache lacks {', '.join(missing)} in {cache}"
