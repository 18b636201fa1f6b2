"""What a task in OSWorld's format takes from its guest, as far as reading it can tell."""

import ast
import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from longdesk.agent.jobs.osworld.commands import FLAG, ORDER, SCHEMA, WEB_ADDRESS, Reading
from longdesk.agent.jobs.osworld.lacking import MAX_SCRIPT, left_to_the_agent, script_text
from longdesk.agent.jobs.tasks.downloads import cache_name
from longdesk.agent.jobs.tasks.task import Task

ROOT, INTERNET = "root access", "the internet"
ACCOUNTS = {"googledrive", "login", "googledrive_file"}
CONTROLLER = re.compile(r"controller\._?(execute|launch)(_setup)?$")
ONLINE = {
    *ACCOUNTS,
    *"gotoRecreationPage_and_get_html_content info_from_website number_of_search_results".split(),
    *"page_info pdf_from_url update_browse_history".split(),
}
APPS = {
    "chrome": "google-chrome",
    **{name: name for name in ("gimp", "thunderbird", "vlc")},
    **dict.fromkeys(("vs_code", "vscode"), "code"),
    **dict.fromkeys(("libreoffice_calc", "calc", ".xlsx", ".xls", ".ods"), "localc"),
    **dict.fromkeys(("libreoffice_impress", ".pptx", ".odp"), "loimpress"),
    **dict.fromkeys(("libreoffice_writer", "writer", ".docx", ".odt"), "lowriter"),
}
"""By a task's name for each, and by the files that it opens."""
CALLED_BY = {
    "default_video_player": ("xdg-mime", "vlc", "totem"),
    "vm_terminal_output": ("gnome-terminal",),
    "vm_wallpaper": ("gsettings", f"{SCHEMA}org.gnome.desktop.background"),
}
"""What upstream's getters use on the guest, beyond Python."""
OF_THE_WORK = {
    **dict.fromkeys("36037439 48d05431 68a25bd4 6f4073b8 7ff48d5b 873cafdd".split(), (INTERNET,)),
    **dict.fromkeys("a82b78bb c7c1e4c3 deec51c9 f8369178".split(), (INTERNET,)),
    **dict.fromkeys(("94d95f96", "e1fc0df3"), (INTERNET, ROOT)),
    "480bcfea": (f"{FLAG}chrome-refresh-2023",),  # A later Chrome drops it from its settings.
    "48c46dc7": (INTERNET, "/usr/share/applications/org.gnome.Nautilus.desktop"),
    "5812b315": (ROOT,),
    "b337d106": ("vim",),
    "b6781586": (ROOT,),
}
"""Model-labelled: what doing an OSWorld task takes and no step shows, by the start of its id."""


def needs_of(task: Task, cache: Path) -> set[str]:
    """Scripts that the task downloads are read once they are in its cache folder."""
    scripts, extra = _cached_scripts(task, cache), task.model_extra or {}
    setting_up = _of_commands([step.parameters for step in task.config], scripts)
    later = [step.parameters for step in task.steps[len(task.config) :]]
    scoring = _of_commands([*later, *task.getters, *_class_commands(task)], scripts)
    found = setting_up | {it for it in scoring if not left_to_the_agent(it, task.instruction)}
    written = json.dumps(task.as_written())
    found -= set(re.findall(r"local/bin/([\w.+-]+)", written))  # The task puts these there.
    if not task.from_osworld:
        found.discard(f"{ORDER}en_US")
    found |= {*_strings(extra.get("requires")), *_apps(task), *_of_the_work(task)}
    found |= {need for kind in kinds_of(task) for need in CALLED_BY.get(kind, ())}
    opened = [s.parameters for s in task.config if s.type in ("chrome_open_tabs", "launch")]
    if task.proxy or kinds_of(task) & ONLINE or WEB_ADDRESS.search(json.dumps(opened)):
        found.add(INTERNET)
    return found - {"python"}  # longdesk brings that name along


def kinds_of(task: Task) -> set[str]:
    return {step.type for step in task.steps} | {str(it.get("type")) for it in task.getters}


def _of_commands(parameters: Iterable[dict[str, Any]], scripts: dict[str, str]) -> set[str]:
    found: set[str] = set()
    for each in parameters:
        if command := each.get("command"):
            words = command if isinstance(command, str) else _strings(command)
            reading = Reading(words, bool(each.get("shell")), scripts)
            found |= reading.needs | ({ROOT} if reading.root else set())
            found |= {INTERNET} if reading.network else set()
    return found | ({f"{ORDER}en_US"} if found & {"ls", "sort"} else set())


def _class_commands(task: Task) -> Iterator[dict[str, Any]]:
    """Those that it writes out in a call to the set-up controller, or as a step's `command`."""
    for node in ast.walk(ast.parse(task.file.read_bytes())) if task.is_class else ():
        given: dict[Any, ast.expr] = {}
        if isinstance(node, ast.Dict):
            pairs = zip(node.keys, node.values, strict=True)
            given = {getattr(key, "value", None): value for key, value in pairs}
        elif isinstance(node, ast.Call) and CONTROLLER.search(ast.unparse(node.func)):
            given = dict(zip(["command"], node.args, strict=False))
            given |= {keyword.arg: keyword.value for keyword in node.keywords}
        with suppress(ValueError, TypeError):
            yield {
                key: ast.literal_eval(given[key]) for key in ("command", "shell") if key in given
            }


def _apps(task: Task) -> Iterator[str]:
    names = _strings((task.model_extra or {}).get("related_apps"))
    opened = (str(step.parameters.get("path")) for step in task.steps if step.type == "open")
    for name in (*names, *(posixpath.splitext(path)[1] for path in opened)):
        yield from filter(None, [APPS.get(name.lower().replace(" ", "_"))])
    if any(str(step.parameters.get("window_name")).endswith(" - gedit") for step in task.steps):
        yield "gedit"


def _of_the_work(task: Task) -> Iterator[str]:
    if task.from_osworld:
        yield from OF_THE_WORK.get(task.id.partition("-")[0], ())
        if WEB_ADDRESS.search(task.instruction):
            yield INTERNET


def _cached_scripts(task: Task, cache: Path) -> dict[str, str]:
    scripts: dict[str, str] = {}
    listed = (step.parameters.get("files") for step in task.steps if step.type == "download")
    for file in (file for files in listed if isinstance(files, list) for file in files):
        url, path = (
            str(file.get(key)) if isinstance(file, dict) else "" for key in ("url", "path")
        )
        if (copy := cache / cache_name(url, path)).is_file() and copy.stat().st_size <= MAX_SCRIPT:
            scripts |= script_text(path, copy.read_bytes())
    return scripts


def _strings(value: Any) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value]) if item]
