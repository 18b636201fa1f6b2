"""What a task class needs, as far as its text shows. It is only ever run confined."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from longdesk.agent.jobs.tasks.task import Task

SERVICES = {
    "website": ("WEBSITE_HOST_SUFFIX",),
    "gitlab": ("GITLAB_URL", "GITLAB_PRIVATE_TOKEN"),
    "moodle": ("MOODLE_API_URL", "MOODLE_API_KEY"),
}
"""Upstream's controllers, and the variables by which each finds the user's own installation."""
ASKS_A_MODEL = r"""_with_llm\b|\bmodel_client\b|\bOpenAI\(|["']type["']: *["']llm["']"""


def mentions(task: Task, pattern: str) -> bool:
    return task.is_class and bool(re.search(pattern.encode(), task.file.read_bytes()))


def services(task: Task) -> list[str]:
    """The variables of those that it uses."""
    used = {it for it in SERVICES if mentions(task, rf"controllers(\.| import .*\b){it}\b")}
    used |= {"website"} if mentions(task, "open_tabs_with_state") else set()
    return [variable for name in sorted(used) for variable in SERVICES[name]]


def service_variables(task: Task) -> dict[str, str]:
    """The websites' host is no secret, and one of upstream's set-up steps reads it."""
    names = [*SERVICES["website"], *services(task)]
    return {name: os.environ[name] for name in names if name in os.environ}


def obstacles(task: Task, checkout: Path | None, assets: str) -> Iterator[str]:
    if (platform := (task.model_extra or {}).get("platform", "linux")) != "linux" and task.is_class:
        yield f"was written for {platform}"
    if checkout is None and mentions(task, r"(?m)^from desktop_env\.(task_base|file_source) "):
        yield "needs an OSWorld 2.0 checkout (--osworld)"
    if mentions(task, r"\basset\(") and not (assets and Path(assets).is_dir()):
        yield "needs your copy of OSWorld 2.0's assets (--set assets=DIR)"
    if unset := [name for name in services(task) if not os.environ.get(name)]:
        yield f"needs {' and '.join(unset)} to be set"
