"""Why a task cannot run, found before a model is called.

OSWorld ignores a set-up command that fails, so a missing program would otherwise show only as a 0.
"""

import json
import re
import shlex
from collections.abc import Iterable, Iterator
from typing import Any

from longdesk.agent.jobs import builtin
from longdesk.agent.jobs.osworld import classes
from longdesk.agent.jobs.osworld.actions import GuestActions
from longdesk.agent.jobs.running.job import JobSettings
from longdesk.agent.jobs.running.suites import Needs, suite_of
from longdesk.agent.jobs.tasks.downloads import missing_files
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError
from longdesk.agent.jobs.tasks.loading import ListedTask
from longdesk.agent.jobs.tasks.task import Task
from longdesk.vm.computer import Computer

COMMAND_STEPS = ("execute", "command", "launch")
SUDO = r"\bsudo\b"
ACCOUNTS = {"googledrive", "login", "googledrive_file"}
WEB_GETTERS = {
    "gotoRecreationPage_and_get_html_content",
    "info_from_website",
    "number_of_search_results",
    "page_info",
    "pdf_from_url",
}
FETCHING_STEPS = {"update_browse_history"}
WEB_ADDRESS = re.compile(r"https?://(?!localhost\b|127\.)")
FETCHING_COMMAND = re.compile(
    r"\bpip3? install\b|\b(wget|curl|git clone)\b.*https?://(?!localhost\b|127\.)"
)
APPS = {
    "chrome": "google-chrome",
    "gimp": "gimp",
    "libreoffice_calc": "localc",
    "libreoffice_impress": "loimpress",
    "libreoffice_writer": "lowriter",
    "thunderbird": "thunderbird",
    "vlc": "vlc",
    "vs_code": "code",
    "vscode": "code",
}
# Any other program that an evaluator calls may be one that the agent is meant to install.
DESKTOP_PROGRAMS = re.compile(r"\b(?:gsettings|pactl|timedatectl|xdg-mime)\b")
GETTER_PROGRAMS = {"vm_terminal_output": "gnome-terminal", "vm_wallpaper": "gsettings"}


def needs(task: Task, settings: JobSettings) -> Needs:
    kinds = {step.type for step in task.steps} | _getter_kinds(task)
    commands = [_text(step.parameters.get("command")) for step in task.steps]
    return Needs(
        programs=frozenset(programs_needed(task)),
        root=any(re.search(SUDO, command) for command in commands) or classes.mentions(task, SUDO),
        network=_needs_network(task, kinds, commands) or bool(classes.services(task)),
        obstacles=tuple(_obstacles(task, settings, kinds)),
    )


def unmet(entry: ListedTask, settings: JobSettings, vocabulary: Any, *, root: bool) -> list[str]:
    """What can be told without starting a machine. `vocabulary` is upstream's, if it is known."""
    if (task := entry.task) is None:
        return [entry.problem]
    needed = suite_of(task).needs(task, settings)
    found = list(needed.obstacles)
    if needed.root and not root:
        found.append("needs root, which this machine does not give")
    if needed.network and not settings.options.get("network"):
        found.append("needs the internet (--network)")
    if vocabulary and settings.scored_upstream(task):
        found += _unknown_words(task, vocabulary)
    return found


def _obstacles(task: Task, settings: JobSettings, kinds: set[str]) -> list[str]:
    found = list(_unmet_files(task, settings))
    if kinds & ACCOUNTS and settings.checkout is None:
        found.append("needs a Google account, set up in an OSWorld checkout (--osworld)")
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
        "getter": _getter_kinds(task),
        "metric": set(_metrics(task)),
    }
    for kind, names in used.items():
        for name in sorted(names - set(vocabulary[kind])):
            yield f"the evaluators have no {kind} {name}"


def _metrics(task: Task) -> list[str]:
    return task.evaluator.metrics if task.evaluator and not task.infeasible else []


def programs_needed(task: Task) -> set[str]:
    extra = task.model_extra or {}
    needed = set(_strings(extra.get("requires")))
    apps = (app.lower().replace(" ", "_") for app in _strings(extra.get("related_apps")))
    needed |= {APPS[app] for app in apps if app in APPS}
    needed |= {GETTER_PROGRAMS[kind] for kind in _getter_kinds(task) if kind in GETTER_PROGRAMS}
    for getter in task.getters:
        needed |= set(DESKTOP_PROGRAMS.findall(_text(getter.get("command"))))
    for step in task.config:
        if step.type in COMMAND_STEPS:
            needed |= _first_program(step.parameters.get("command"))
    return needed - {"python"}  # longdesk brings that name along


def absent_programs(computer: Computer, programs: Iterable[str]) -> set[str]:
    if not (names := sorted(programs)):
        return set()
    script = 'for name; do command -v "$name" >/dev/null || echo "$name"; done'
    said = GuestActions(computer).execute(["sh", "-c", script, "sh", *names]).stdout
    return set(said.splitlines()) & set(names)


def unmet_programs(needed: Needs, absent: set[str]) -> list[str]:
    missing = sorted(needed.programs & absent)
    return [f"needs {', '.join(missing)}, which this machine lacks"] if missing else []


def _unmet_files(task: Task, settings: JobSettings) -> Iterator[str]:
    cache = settings.cache / task.id
    try:
        missing = missing_files(task, cache)
    except EvaluatorError as error:
        yield str(error)
        return
    if missing and not settings.download:
        yield f"the cache lacks {', '.join(missing)} in {cache}"


def _needs_network(task: Task, kinds: set[str], commands: list[str]) -> bool:
    opened = [s.parameters for s in task.config if s.type in ("chrome_open_tabs", "launch")]
    return bool(
        task.proxy
        or kinds & (ACCOUNTS | WEB_GETTERS | FETCHING_STEPS)
        or WEB_ADDRESS.search(json.dumps(opened))
        or any(map(FETCHING_COMMAND.search, commands))
    )


def _getter_kinds(task: Task) -> set[str]:
    return {str(getter.get("type")) for getter in task.getters}


def _strings(value: Any) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value]) if item]


def _text(command: Any) -> str:
    return " ".join(_strings(command))


def _first_program(command: Any) -> set[str]:
    """Leaves out scripts that an earlier step may have put there."""
    try:
        words = shlex.split(command) if isinstance(command, str) else _strings(command)
    except ValueError:
        return set()
    if any("=" in word for word in words[:1]) and "\n" in str(command):
        return set()
    program = next((word for word in words if not re.match(r"\w+=", word)), "")
    name = re.fullmatch(r"(?:/usr/bin/|/bin/)?(\w[\w.+-]*)", program)
    return {name[1]} if name else set()
